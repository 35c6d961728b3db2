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
    /// Whether it belongs to the language's own library.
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
            let globals = self.symbols.variables.iter().map(|symbol| self.global(symbol));
            globals.chain(self.thread_locals().iter().cloned()).collect()
        })
    }

    /// In the order of their offsets.
    pub fn thread_locals(&self) -> &[Variable] {
        let describe = |symbol: &DataSymbol| {
            let offset = i64::from(symbol.position) - i64::from(self.symbols.thread_local_size);
            self.describe(
                symbol,
                Storage::ThreadLocal(offset),
                Position::InThreadBlock(symbol.position.into()),
            )
        };
        self.thread_locals.get_or_init(|| self.symbols.thread_locals.iter().map(describe).collect())
    }

    /// By symbol, by qualified name, or failing those by the end of one. The program's own comes before
    /// a library's.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        best_match(self.variables(), name).cloned()
    }

    /// Like [`DebugInfo::variable`], among the thread-locals.
    pub fn thread_local(&self, name: &str) -> Option<&Variable> {
        best_match(self.thread_locals(), name)
    }

    pub(crate) fn global(&self, symbol: &DataSymbol) -> Variable {
        let storage = Storage::Global(GuestAddress(symbol.position));
        self.describe(symbol, storage, Position::Global(symbol.position.into()))
    }

    /// The file that declares `variable`, which tells static variables of one name apart.
    pub fn declaring_file(&self, variable: &Variable) -> Option<std::sync::Arc<std::path::Path>> {
        let position = match variable.storage {
            Storage::Global(address) => Position::Global(address.0.into()),
            Storage::ThreadLocal(offset) => {
                Position::InThreadBlock(u64::from(self.symbols.thread_local_size).wrapping_add_signed(offset))
            }
        };
        let entry = self.variable_entry(&variable.symbol, position)?;
        self.dwarf().line_table(entry.unit)?.file(entry.number(gimli::DW_AT_decl_file)?).cloned()
    }

    fn variable_entry(&self, symbol: &str, position: Position) -> Option<crate::dwarf::Entry<'_>> {
        let dwarf = self.dwarf();
        let first = dwarf.index.variables.partition_point(|&(other, _)| other < position);
        let candidates = dwarf.index.variables[first..].iter().take_while(|(other, _)| *other == position);
        let entries = candidates.take(MAX_CANDIDATES).filter_map(|&(_, offset)| dwarf.entry(offset));
        // A dropped thread-local is at offset 0 too, and an empty variable at its neighbour's address.
        entries
            .filter_map(|entry| Some((entry.symbol().filter(|name| symbol.contains(name))?.len(), entry)))
            .max_by_key(|(length, _)| *length)
            .map(|(_, entry)| entry)
    }

    fn describe(&self, symbol: &DataSymbol, storage: Storage, position: Position) -> Variable {
        let entry = self.variable_entry(&symbol.name, position);
        let type_entry = entry
            .iter()
            .flat_map(|entry| entry.with_origins())
            .find_map(|entry| entry.reference(gimli::DW_AT_type));
        let mut name =
            entry.and_then(|entry| entry.qualified_name()).unwrap_or_else(|| text::demangle(&symbol.name));
        // Rust's `thread_local!` hides the storage in a closure inside the constant that the user names.
        if let (Storage::ThreadLocal(_), Some(end)) =
            (storage, name.find("::{constant").or(name.find("::{{constant")))
        {
            name.truncate(end);
        }
        let is_made_by_language = name.trim_start_matches('<').starts_with("std::")
            || ["__tls_guard", "_ZGV"].iter().any(|guard| symbol.name.starts_with(guard));
        Variable {
            from_sysroot: symbol.from_sysroot || is_made_by_language,
            name,
            symbol: symbol.name.clone(),
            ty: type_entry.map(|offset| self.type_at(Some(offset))),
            storage,
            size: symbol.size,
        }
    }
}

fn best_match<'a>(variables: &'a [Variable], name: &str) -> Option<&'a Variable> {
    let matching = variables.iter().filter(|variable| {
        variable.symbol == name
            || variable.name.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
    });
    matching.min_by_key(|variable| (variable.from_sysroot, variable.symbol != name, variable.name != name))
}
