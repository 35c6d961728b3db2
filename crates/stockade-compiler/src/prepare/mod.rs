//! Brings a module from any compiler to one known form, and refuses what cannot be confined.

mod assembly;
mod attributes;
mod ifuncs;
pub mod names;

use anyhow::{Context as _, Result};
use rustc_hash::FxHashSet;

use crate::llvm::Module;
use crate::processor::Processor;

/// Returns the words in inline assembly, which may name symbols that nothing else uses.
pub fn prepare(module: &Module, processor: &Processor) -> Result<FxHashSet<String>> {
    assembly::refuse_file_scope(module)?;
    ifuncs::replace_with_stubs(module);
    let mut words = FxHashSet::default();
    for function in module.functions() {
        function.retain_parameters();
        attributes::rebuild(function, processor)
            .and_then(|()| assembly::vet(module, function, &mut words))
            .with_context(|| names::cannot_confine(&function.name()))?;
    }
    names::make_safe(module);
    Ok(words)
}
