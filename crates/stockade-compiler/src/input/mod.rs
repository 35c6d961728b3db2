//! Reads the inputs and links them into one module, as a native linker would.

mod containers;
mod unit;

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Context, Linkage, Module};
use containers::{Contents, Role};
use unit::Unit;

pub struct Inputs {
    pub files: Vec<Input>,
    /// Whether to optimise modules that `clang -O0` marked as not to be.
    pub overrides_optnone: bool,
}

pub struct Input {
    pub path: PathBuf,
    /// What messages call it.
    pub label: String,
}

pub struct Merged {
    pub module: Module,
    /// Whether every part has been through an optimiser.
    pub is_optimised: bool,
    native_members: Vec<String>,
}

/// Takes from archives what the other inputs and the function `wanted` need, or without one, all.
pub fn merge(inputs: &Inputs, wanted: Option<&str>) -> Result<Merged> {
    let mut contents = Contents::default();
    for Input { path, label } in &inputs.files {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {label}"))?;
        contents.add_file(label, &bytes).with_context(|| label.clone())?;
    }
    let context = Context::new();
    let read =
        |piece: containers::Piece| Unit::read(context, &piece, inputs.overrides_optnone).context(piece.label);
    let mut units = contents.pieces.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    if let Some(wanted) = wanted {
        units = needed_units(units, wanted);
    }
    refuse_duplicates(&units)?;
    let is_optimised = units.iter().all(|unit| unit.is_optimised);
    let module = link_all(context, units)?;
    // The name would make the image depend on where its inputs lay.
    module.set_source_name("guest");
    Ok(Merged { module, is_optimised, native_members: contents.native_members })
}

impl Merged {
    /// Adds to an error of the linker what only the inputs can tell.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match self.native_members.first() {
            Some(member) => anyhow!(
                "{error:#}\n{member} was left out because it holds no bitcode; compile it with `stockade cc`"
            ),
            None => error,
        }
    }
}

/// The order of the archives does not matter, except that the first definition of a symbol wins.
fn needed_units(units: Vec<Unit>, wanted: &str) -> Vec<Unit> {
    let mut offers = FxHashMap::default();
    for (index, unit) in units.iter().enumerate().filter(|(_, unit)| unit.role == Role::ArchiveMember) {
        for symbol in unit.module.symbols().into_iter().filter(|symbol| symbol.is_offered()) {
            offers.entry(symbol.name()).or_insert(index);
        }
    }
    let mut taken: Vec<_> = units.iter().map(|unit| unit.role != Role::ArchiveMember).collect();
    let (mut defined, mut needed) = (FxHashSet::default(), vec![wanted.to_owned()]);
    let mut fresh: Vec<_> = (0..units.len()).filter(|&index| taken[index]).collect();
    loop {
        for symbol in fresh.drain(..).flat_map(|index| units[index].module.symbols()) {
            if symbol.is_offered() {
                defined.insert(symbol.name());
            } else if matches!(
                symbol.linkage(),
                Linkage::LLVMExternalLinkage | Linkage::LLVMAvailableExternallyLinkage
            ) {
                needed.push(symbol.name());
            }
        }
        let Some(name) = needed.pop() else { break };
        if let Some(&index) = offers.get(&name).filter(|&&index| !taken[index] && !defined.contains(&name)) {
            taken[index] = true;
            fresh.push(index);
        }
    }
    units.into_iter().zip(taken).filter_map(|(unit, taken)| taken.then_some(unit)).collect()
}

fn refuse_duplicates(units: &[Unit]) -> Result<()> {
    let mut owners = FxHashMap::default();
    for unit in units {
        let is_strong = |symbol: &crate::llvm::Value| {
            symbol.is_offered() && symbol.linkage() == Linkage::LLVMExternalLinkage
        };
        for name in unit.module.symbols().into_iter().filter(is_strong).map(|symbol| symbol.name()) {
            if let Some(first) = owners.insert(name.clone(), &unit.label) {
                bail!(
                    "`{name}` is defined in both {first} and {}; remove one, or make it static",
                    unit.label
                );
            }
        }
    }
    Ok(())
}

/// Links neighbours in rounds, because each link takes time in the size of its destination.
fn link_all(context: Context, units: Vec<Unit>) -> Result<Module> {
    let mut modules: Vec<_> = units.into_iter().map(|unit| unit.module).collect();
    while modules.len() > 1 {
        let mut rest = std::mem::take(&mut modules).into_iter();
        while let Some(left) = rest.next() {
            rest.next().map_or(Ok(()), |right| left.link(right)).context("the inputs cannot be linked")?;
            modules.push(left);
        }
    }
    Ok(modules.pop().unwrap_or_else(|| context.empty_module()))
}
