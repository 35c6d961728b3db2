//! The signatures of exports and imports.

use stockade_image::ExportTarget;

use crate::dwarf::{Entry, Space};
use crate::{DebugInfo, Signature};

/// A function, as its source declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// With its namespaces and classes.
    pub name: String,
    /// A method's first parameter is `this`.
    pub signature: Signature,
}

impl DebugInfo {
    /// The function with this symbol, whether the image defines it or only calls it.
    pub fn function(&self, symbol: &str) -> Option<Function> {
        let dwarf = self.dwarf();
        let export = self.exports.binary_search_by(|export| export.name.as_str().cmp(symbol)).ok();
        let at_address = export.and_then(|position| match self.exports[position].target {
            ExportTarget::Function(index) => {
                self.function_entry(index).filter(|entry| self.has_signature(entry))
            }
            ExportTarget::Variable { .. } => None,
        });
        let by_name = || {
            let entries = dwarf.index.find(Space::Function, symbol).filter_map(|offset| dwarf.entry(offset));
            // A static function of another unit can have the name of an import or an export.
            entries.filter(|entry| self.has_signature(entry)).min_by_key(|entry| {
                (!entry.flag(gimli::DW_AT_external), entry.flag(gimli::DW_AT_declaration))
            })
        };
        let entry = match at_address {
            Some(entry) if entry.symbol().as_deref() == Some(symbol) => entry,
            // An alias has its target's type, except that rustc merges any functions with equal code.
            target => by_name().or(target.filter(|entry| !entry.unit.is_rust))?,
        };
        let described = entry.follow(gimli::DW_AT_abstract_origin).unwrap_or(entry);
        Some(Function { name: described.qualified_name()?, signature: self.read_signature(&described) })
    }

    /// With line tables only, every function would look like `void f(void)`.
    fn has_signature(&self, function: &Entry) -> bool {
        function.with_origins().any(|entry| {
            self.dwarf().index.has_types(entry.unit)
                || !entry.unit.is_rust && entry.flag(gimli::DW_AT_external)
        })
    }
}
