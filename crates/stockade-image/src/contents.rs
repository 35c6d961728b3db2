//! What an image holds besides its code.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Code, FunctionIndex, GuestAddress, MemoryLayout};

/// A compiled program or library, as stored in a `.stk` file.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// How to build this image again. It comes first, so that any later release can read it.
    pub recipe: Recipe,
    /// The processor that the code was compiled for, by LLVM's name.
    pub processor: String,
    /// The entries of [`crate::processor::FEATURES`] that the code may use without asking.
    pub required_features: Vec<String>,
    /// The machine code.
    pub code: Code,
    /// The initial contents of guest memory.
    pub data: Data,
    /// The guest runtime's ways in, by the name that follows [`crate::abi::ENTRY_PREFIX`].
    pub entries: Vec<(String, FunctionIndex)>,
    /// What a library offers its host, sorted by name.
    pub exports: Vec<Export>,
    /// The types of the exported and imported functions, by name.
    pub signatures: BTreeMap<String, Signature>,
    /// Sorted by function.
    pub exception_tables: Vec<ExceptionTable>,
    /// Names for reports.
    pub symbols: Symbols,
    /// DWARF. Code addresses in it are code offsets plus [`crate::abi::DEBUG_CODE_BASE`].
    pub debug_sections: Vec<DebugSection>,
}

impl Image {
    /// The encoding of all that decides what the image does: everything but the way to build it again.
    /// `code` is the image's, which a loaded module keeps apart.
    ///
    /// # Panics
    /// If a list in the image has more than `u32::MAX` items.
    pub fn behaviour(&self, code: &Code) -> Vec<u8> {
        let Self {
            recipe,
            processor: _,
            required_features,
            code: _,
            data,
            entries,
            exports,
            signatures,
            exception_tables,
            symbols,
            debug_sections,
        } = self;
        let running =
            (crate::FORMAT_VERSION, recipe.kind, required_features, code, data, entries, exception_tables);
        // Names and debug information decide how the host's values are converted.
        borsh::to_vec(&(running, exports, signatures, symbols, debug_sections))
            .expect("every list has a 32-bit length")
    }
}

/// The user's bitcode and the options that turn it into an image.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct Recipe {
    /// Program or library.
    pub kind: Kind,
    /// 0 to 3.
    pub optimisation_level: u8,
    /// Whether to make a debug image; see [`crate::debug_map`].
    pub is_for_debugging: bool,
    /// What the guest checks of itself.
    pub checks: Checks,
    /// The function that runs in place of `main`.
    pub entry_function: Option<String>,
    /// The only symbols to export; empty for all visible ones.
    pub exports: Vec<String>,
    /// The user's inputs, linked into one module.
    pub bitcode: Vec<u8>,
}

/// The bugs that a guest looks for in itself. The sandbox is the same with all of them.
#[derive(
    BorshSerialize, BorshDeserialize, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash,
)]
pub enum Checks {
    /// No checks, at full speed.
    #[default]
    None,
    /// `--checked`: an access outside its object or its lifetime, or a bad `free`, is a trap.
    Memory,
    /// `--leaks`: the same, and unreachable heap blocks are listed on standard error at exit.
    MemoryAndLeaks,
}

impl Checks {
    /// What the two options ask for together.
    pub fn of(checked: bool, leaks: bool) -> Self {
        match (checked, leaks) {
            (_, true) => Self::MemoryAndLeaks,
            (true, false) => Self::Memory,
            (false, false) => Self::None,
        }
    }

    /// The option that asks for this.
    pub fn option(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Memory => Some("--checked"),
            Self::MemoryAndLeaks => Some("--leaks"),
        }
    }
}

/// How an image is used.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Runs from `main` to its exit.
    #[default]
    Program,
    /// Has exports and imports, and no `main`.
    Library,
}

/// The guest's static data. [`Data::layout`] says where it goes.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    /// Constant data.
    pub read_only: Vec<u8>,
    /// Variables with an initial value.
    pub writable: Vec<u8>,
    /// The size of the zeroed variables that follow `writable`.
    pub zeroed_size: u32,
}

impl Data {
    /// The addresses of the data and the main stack, or `None` if they do not fit below 2 GiB.
    pub fn layout(&self) -> Option<MemoryLayout> {
        MemoryLayout::new(
            self.read_only.len() as u64,
            self.writable.len() as u64 + u64::from(self.zeroed_size),
        )
    }
}

/// A function or variable that the host can use.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub struct Export {
    /// The symbol's name.
    pub name: String,
    /// Where it is.
    pub target: ExportTarget,
}

/// Where an export is.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportTarget {
    /// In the code.
    Function(FunctionIndex),
    /// In guest memory.
    Variable {
        /// The first byte.
        address: GuestAddress,
        /// The length in bytes.
        size: u32,
    },
}

/// The type of a function, as far as its calling convention shows it.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The fixed parameters.
    pub parameters: Vec<Scalar>,
    /// `None` for `void`.
    pub result: Option<Scalar>,
    /// Whether more arguments may follow.
    pub is_variadic: bool,
}

/// The type of a parameter or a result in a [`Signature`].
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// Zero or one.
    Bool,
    /// An integer or an enumeration.
    Integer {
        /// 8, 16, 32 or 64.
        bits: u8,
        /// `None` if it is not known.
        is_signed: Option<bool>,
    },
    /// To data or to a function.
    Pointer,
    /// 32 bits.
    Float,
    /// 64 bits.
    Double,
    /// A structure, a vector, or a wider number.
    Other,
}

/// What the guest's unwinder needs to know about a function with landing pads.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExceptionTable {
    /// Whose table this is.
    pub function: FunctionIndex,
    /// The personality routine, as a function pointer.
    pub personality: u32,
    /// The language-specific data area. Its code positions count from the function's start.
    pub address: GuestAddress,
}

/// Symbol names, as the source language mangled them.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    /// One name for each of [`Code::functions`].
    pub functions: Vec<String>,
    /// Where the sysroot's code ends, and the user's starts.
    pub user_code: crate::CodeOffset,
    /// Sorted by address.
    pub variables: Vec<DataSymbol>,
    /// Sorted by offset from the start of a thread's block, which ends at its thread pointer.
    pub thread_locals: Vec<DataSymbol>,
    /// The size of that block.
    pub thread_local_size: u32,
}

/// A named variable.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub struct DataSymbol {
    /// The symbol's name.
    pub name: String,
    /// A guest address, or an offset for a thread-local.
    pub position: u32,
    /// The length in bytes.
    pub size: u32,
    /// Whether it belongs to the sysroot and not to the user's code.
    pub from_sysroot: bool,
}

/// One DWARF section, with its relocations applied.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub struct DebugSection {
    /// Its ELF name, such as `.debug_info`.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}
