//! Globals and thread-locals: the image's symbols, joined with what DWARF says of them.

use stockade_image::{DataSymbol, GuestAddress};

use crate::dwarf::Position;
use crate::{DebugInfo, TypeId, text};

/// Only the variables that the linker dropped share a position in large numbers.
const MAX_CANDIDATES: usize = 256;

/// A variable with static or thread storage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// As the source spells it, with its namespaces. Safe to print.
    pub name: String,
    /// The name that the linker knows.
    pub symbol: String,
    /// `None` without debug information.
    pub ty: Option<TypeId>,
    /// Where it is.
    pub storage: Storage,
    /// In bytes.
    pub size: u32,
    /// Whether it belongs to the C or C++ library.
    pub from_sysroot: bool,
}

/// Where a [`Variable`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// At one address.
    Global(GuestAddress),
    /// This far from each thread's thread pointer, below which it lies.
    ThreadLocal(i64),
}

impl DebugInfo {
    /// The globals in the order of their addresses, and then the thread-locals likewise.
    pub fn variables(&self) -> &[Variable] {
        self.variables.get_or_init(|| {
            let globals = self.symbols.variables.iter().map(|symbol| {
                let storage = Storage::Global(GuestAddress(symbol.position));
                self.describe(symbol, storage, Position::Global(symbol.position.into()))
            });
            let thread_locals = self.symbols.thread_locals.iter().map(|symbol| {
                let offset = i64::from(symbol.position) - i64::from(self.symbols.thread_local_size);
                self.describe(
                    symbol,
                    Storage::ThreadLocal(offset),
                    Position::InThreadBlock(symbol.position.into()),
                )
            });
            globals.chain(thread_locals).collect()
        })
    }

    /// By symbol or by qualified name. The program's own comes before the C library's.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        let matching =
            self.variables().iter().filter(|variable| variable.symbol == name || variable.name == name);
        matching.min_by_key(|variable| (variable.from_sysroot, variable.symbol != name)).cloned()
    }

    fn describe(&self, symbol: &DataSymbol, storage: Storage, position: Position) -> Variable {
        let dwarf = self.dwarf();
        let first = dwarf.index.variables.partition_point(|&(other, _)| other < position);
        let candidates = dwarf.index.variables[first..].iter().take_while(|(other, _)| *other == position);
        let entries = candidates.take(MAX_CANDIDATES).filter_map(|&(_, offset)| dwarf.entry(offset));
        // A dropped thread-local is at offset 0 too, and an empty variable at its neighbour's address.
        let entry = entries
            .filter_map(|entry| {
                Some((entry.symbol().filter(|name| symbol.name.contains(name))?.len(), entry))
            })
            .max_by_key(|(length, _)| *length)
            .map(|(_, entry)| entry);
        let type_entry = entry
            .iter()
            .flat_map(|entry| entry.with_origins())
            .find_map(|entry| entry.reference(gimli::DW_AT_type));
        Variable {
            name: entry
                .and_then(|entry| entry.qualified_name())
                .unwrap_or_else(|| text::demangle(&symbol.name)),
            symbol: symbol.name.clone(),
            ty: type_entry.map(|offset| self.type_at(Some(offset))),
            storage,
            size: symbol.size,
            from_sysroot: symbol.from_sysroot,
        }
    }
}
