//! Decides which symbols the rest of the image can see, and optimises the whole program.

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;
use stockade_image::{Kind, Recipe};

use crate::link::{Interface, Sysroot};
use crate::llvm::{Linkage, Module, Value};
use crate::prepare::names;
use crate::processor::Processor;

/// Makes private all that neither the sysroot nor the host uses.
pub fn internalise(
    module: &Module,
    recipe: &Recipe,
    sysroot: &Sysroot,
    named_by_assembly: &FxHashSet<String>,
) -> Result<Interface> {
    let offered: Vec<_> = module.symbols().into_iter().filter(|symbol| symbol.is_offered()).collect();
    let mut interface = Interface::default();
    match recipe.kind {
        Kind::Program => interface.main = Some(main_function(&offered, recipe)?),
        Kind::Library => interface.exports = exports(&offered, recipe)?,
    }
    let public: FxHashSet<_> = interface.exports.iter().chain(&interface.main).cloned().collect();
    for symbol in offered {
        let name = symbol.name();
        let is_function = !symbol.aliased_object().is_variable();
        // One copy of an inline function is as good as another, so the sysroot keeps its own.
        if !(is_function && is_inline(symbol)) && sysroot.defers_to_user(&name, is_function) {
            interface.interposed.insert(name.clone());
        }
        let stays = public.contains(&name)
            || interface.interposed.contains(&name)
            || named_by_assembly.contains(&name);
        symbol.set_linkage(if stays { Linkage::LLVMExternalLinkage } else { Linkage::LLVMInternalLinkage });
    }
    for variable in module.variables() {
        let is_internal = variable.linkage() == Linkage::LLVMInternalLinkage;
        if variable.is_thread_local() && is_internal && !variable.name().is_empty() {
            variable.set_linkage(Linkage::LLVMExternalLinkage);
            interface.thread_locals.push(variable.name());
        }
    }
    let declared = module.functions().into_iter().filter(|function| function.is_declaration());
    interface.declared_functions = declared.map(|function| function.name()).collect();
    Ok(interface)
}

pub fn optimise(module: &Module, processor: &Processor, level: u8, is_optimised: bool) -> Result<()> {
    // Linking has already chosen among the copies, and the image's linker drops what is unused.
    [module.functions(), module.variables()].concat().into_iter().for_each(Value::leave_comdat);
    let pipeline = match (level, is_optimised) {
        (0, _) => "default<O0>,lto<O0>,globaldce".to_owned(),
        (_, true) => format!("lto<O{level}>"),
        (_, false) => format!("globaldce,lto-pre-link<O{level}>,lto<O{level}>"),
    };
    processor.machine(level).run_passes(module, &pipeline)
}

fn main_function(offered: &[Value], recipe: &Recipe) -> Result<String> {
    let name = recipe.entry_function.as_deref().unwrap_or("main");
    let symbol = names::escape(name);
    if !offered.iter().any(|offered| offered.name() == symbol && !offered.aliased_object().is_variable()) {
        bail!(
            "undefined symbol `{name}`: a program needs that function; define it, pass --entry-function, or build a --library"
        );
    }
    Ok(symbol)
}

fn exports(offered: &[Value], recipe: &Recipe) -> Result<Vec<String>> {
    let offered = offered.iter().filter(|symbol| !symbol.is_thread_local());
    if recipe.exports.is_empty() {
        return Ok(offered
            .filter(|&&symbol| !symbol.is_hidden() && !is_inline(symbol))
            .map(|symbol| symbol.name())
            .collect());
    }
    let known: FxHashSet<_> = offered.map(|symbol| symbol.name()).collect();
    let check = |name: &String| match names::escape(name) {
        symbol if known.contains(&symbol) => Ok(symbol),
        _ => bail!(
            "cannot export `{name}`: no input defines it, or it is static or thread-local; in C++, declare it extern \"C\""
        ),
    };
    recipe.exports.iter().map(check).collect()
}

fn is_inline(symbol: Value) -> bool {
    matches!(symbol.linkage(), Linkage::LLVMLinkOnceODRLinkage | Linkage::LLVMLinkOnceAnyLinkage)
}
