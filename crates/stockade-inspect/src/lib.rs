//! Reads an image's debug information: types, signatures, typed values, backtraces and crash reports.
//!
//! DWARF and guest memory are the guest's own data. Whatever they hold, each answer here is bounded, and
//! a part that makes no sense is absent and spoils nothing else.
//!
//! ```
//! use stockade_image::Image;
//! use stockade_inspect::DebugInfo;
//!
//! let image = Image::default();
//! let debug = DebugInfo::new(&image, &image.code);
//! let text = debug.type_named("const char *").unwrap();
//! assert_eq!(debug[text].size, 8);
//! assert_eq!(debug.declare(debug.array_of(text, 3), "words"), "const char *words[3]");
//! ```

#![forbid(unsafe_code)]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod dwarf;
mod functions;
mod macros;
pub mod report;
mod symboliser;
pub mod text;
mod types;
mod values;
mod variables;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;

use stockade_image::{Code, Export, Image, MemoryLayout, Symbols};

pub use functions::Function;
pub use macros::{Constant, tokens};
pub use symboliser::{Frame, Location};
pub use types::{
    BitField, Enum, Enumerator, FloatFormat, Kind, Member, Parameter, Record, Signature, Type, TypeId,
    Variant, Variants,
};
pub use values::{GuestMemory, Place, Radix, Reader, Region, Value};
pub use variables::{Storage, Variable};

/// All that an image says about its source. Each part is read when it is first needed, and then kept.
pub struct DebugInfo {
    sections: dwarf::Sections,
    symbols: Symbols,
    exports: Vec<Export>,
    /// Only its tables, without the instructions.
    code: Code,
    layout: Option<MemoryLayout>,
    dwarf: OnceLock<dwarf::Dwarf>,
    types: types::Table,
    enumerators: OnceLock<BTreeMap<String, (TypeId, i128)>>,
    variables: OnceLock<Vec<Variable>>,
    thread_locals: OnceLock<Vec<Variable>>,
    macros: OnceLock<macros::Table>,
    inlined_calls: Vec<OnceLock<Vec<symboliser::InlinedCall>>>,
}

impl DebugInfo {
    /// Copies what it needs. `code` is the image's, which a loaded module keeps apart.
    pub fn new(image: &Image, code: &Code) -> Self {
        Self {
            sections: dwarf::Sections::new(&image.debug_sections),
            symbols: image.symbols.clone(),
            exports: image.exports.clone(),
            code: Code {
                functions: code.functions.clone(),
                gates: code.gates.clone(),
                function_table: code.function_table.clone(),
                ..Code::default()
            },
            layout: image.data.layout(),
            dwarf: OnceLock::new(),
            types: types::Table::new(),
            enumerators: OnceLock::new(),
            variables: OnceLock::new(),
            thread_locals: OnceLock::new(),
            macros: OnceLock::new(),
            inlined_calls: code.functions.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    fn dwarf(&self) -> &dwarf::Dwarf {
        self.dwarf.get_or_init(|| dwarf::Dwarf::new(&self.sections))
    }
}

impl fmt::Debug for DebugInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("DebugInfo").finish_non_exhaustive()
    }
}
