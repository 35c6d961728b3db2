//! Says what a pointer points into.

use std::fmt;

use stockade_image::GuestAddress;
use stockade_image::layout::READ_ONLY_START;

use super::Reader;
use crate::text;

/// What a pointer points into. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Region {
    /// Nothing.
    Null,
    /// A guest function or an import, by name.
    Function(String),
    /// A variable with static storage.
    Global {
        /// As the source spells it.
        name: String,
        /// From its first byte.
        offset: u32,
    },
    /// Constants without a name, such as string literals.
    ConstantData,
    /// Variables without a name.
    StaticData,
    /// Some thread's guest stack.
    Stack,
    /// Some thread's block of thread-locals.
    ThreadLocals,
    /// Memory from `malloc` or `mmap`. It may have been freed.
    Heap,
    /// An object of the host's, by the name of its type.
    Handle(String),
    /// Nothing that the guest can use.
    Invalid,
}

impl fmt::Display for Region {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Function(name) => write!(formatter, "function {name}"),
            Self::Global { name, offset: 0 } => write!(formatter, "global {name}"),
            Self::Global { name, offset } => write!(formatter, "global {name} + {offset}"),
            Self::ConstantData => formatter.write_str("constant data"),
            Self::StaticData => formatter.write_str("static data"),
            Self::Stack => formatter.write_str("stack"),
            Self::ThreadLocals => formatter.write_str("thread-locals"),
            Self::Heap => formatter.write_str("heap"),
            Self::Handle(ty) => write!(formatter, "handle to {}", text::printable_line(ty)),
            Self::Invalid => formatter.write_str("invalid"),
        }
    }
}

impl Reader<'_> {
    /// What `pointer` points into.
    pub fn region(&self, pointer: u64) -> Region {
        let address = GuestAddress::of_pointer(pointer);
        if pointer == 0 {
            Region::Null
        } else if let Some(region) = self.global_at(address).or_else(|| self.memory.region(pointer)) {
            region
        } else if address < READ_ONLY_START {
            self.debug.callee_name(pointer).map_or(Region::Invalid, Region::Function)
        } else if self.memory.read(address, &mut [0]) {
            self.debug.segment_of(address)
        } else {
            Region::Invalid
        }
    }

    fn global_at(&self, address: GuestAddress) -> Option<Region> {
        let symbols = &self.debug.symbols.variables;
        let index = symbols.partition_point(|symbol| symbol.position <= address.0).checked_sub(1)?;
        let symbol = &symbols[index];
        let offset = address.0.checked_sub(symbol.position).filter(|&offset| offset < symbol.size)?;
        let is_literal =
            [".", "__stockade_", "alloc_", "anon."].iter().any(|prefix| symbol.name.starts_with(prefix));
        let variable = self.debug.global(symbol);
        (!is_literal || variable.ty.is_some()).then_some(Region::Global { name: variable.name, offset })
    }
}

impl crate::DebugInfo {
    /// What the image's layout says of an address that is mapped.
    pub(crate) fn segment_of(&self, address: GuestAddress) -> Region {
        match self.layout {
            Some(layout) if address < layout.read_only_end => Region::ConstantData,
            Some(layout) if address < layout.writable_start => Region::Stack,
            Some(layout) if address < layout.heap_start => Region::StaticData,
            _ => Region::Heap,
        }
    }
}
