//! Turns an optimised module into confined objects, on all processors.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context as _, Result};
use rustc_hash::FxHashSet;

use crate::llvm::{Context, Linkage, Module, TargetMachine, Value};
use crate::lower::{self, LabelCounts};
use crate::prepare::names::UNNAMED_PREFIX;
use crate::processor::Processor;
use crate::{STACK_SIZE, confine};

/// Each piece reads the whole module again, so small or many pieces do not pay. The number depends on
/// the module alone, so that every machine builds the same image.
const INSTRUCTIONS_PER_PIECE: usize = 8_000;
const MAX_PIECES: usize = 4;

/// Returns confined assembly.
pub fn generate_whole(module: &Module, processor: &Processor, level: u8) -> Result<String> {
    let labels = lower::lower_symbols(module);
    generate(module, processor, level, &labels)
}

/// Returns objects.
pub fn generate_in_pieces(module: &Module, processor: &Processor, level: u8) -> Result<Vec<Vec<u8>>> {
    let sizes: Vec<_> =
        module.defined_functions().into_iter().map(|function| function.instructions().len()).collect();
    let total = sizes.iter().sum::<usize>();
    let count = (total / INSTRUCTIONS_PER_PIECE).min(MAX_PIECES) & !1;
    if count == 0 {
        return Ok(vec![assemble(&generate_whole(module, processor, level)?)?]);
    }
    share_local_symbols(module);
    let labels = lower::lower_symbols(module);
    let owners = assign_pieces(module, &sizes, total.div_ceil(count), &labels);
    let bitcode = module.to_bitcode();
    in_parallel(count, |piece| {
        let module = Context::new().parse(&bitcode, "piece")?;
        keep_only_piece(&module, &owners, piece);
        processor.machine(level).run_passes(&module, "elim-avail-extern,globaldce")?;
        assemble(&generate(&module, processor, level, &labels)?)
    })
}

pub fn assemble(assembly: &str) -> Result<Vec<u8>> {
    let (holder, machine) = (Context::new().empty_module(), TargetMachine::baseline());
    machine.adopt(&holder);
    holder.set_assembly(assembly);
    machine.emit_object(&holder).context("cannot assemble the confined code")
}

fn generate(module: &Module, processor: &Processor, level: u8, labels: &LabelCounts) -> Result<String> {
    let machine = processor.machine(level);
    lower::lower_functions(module, processor, &machine)?;
    let weak_references = lower::bind_locally(module);
    // Only a comment tells a computed goto from an indirect tail call.
    let assembly = machine.emit_assembly(module, !labels.is_empty())?;
    confine::confine(&assembly, labels, &weak_references)
}

/// Names are already unique, and the linker keeps the user's apart from the sysroot's.
fn share_local_symbols(module: &Module) {
    for (index, symbol) in module.symbols().into_iter().enumerate().filter(|(_, symbol)| symbol.is_local()) {
        if symbol.name().is_empty() || symbol.linkage() == Linkage::LLVMPrivateLinkage {
            symbol.set_name(&format!("{UNNAMED_PREFIX}{index}"));
        }
        symbol.set_linkage(Linkage::LLVMExternalLinkage);
    }
}

/// The piece of each function. The first has all data and aliases, and so the functions that those need.
fn assign_pieces(module: &Module, sizes: &[usize], piece_size: usize, labels: &LabelCounts) -> Vec<usize> {
    let aliased: FxHashSet<_> = module.aliases().into_iter().map(Value::aliased_object).collect();
    let is_pinned = |function: &Value| aliased.contains(function) || labels.contains_key(&function.name());
    let functions = module.defined_functions();
    let mut placed: usize =
        functions.iter().zip(sizes).filter(|(function, _)| is_pinned(function)).map(|(_, size)| size).sum();
    let assign = |(function, size)| {
        if is_pinned(function) {
            return 0;
        }
        placed += size;
        (placed - size) / piece_size
    };
    functions.iter().zip(sizes).map(assign).collect()
}

fn keep_only_piece(module: &Module, owners: &[usize], piece: usize) {
    for (function, _) in
        module.defined_functions().into_iter().zip(owners).filter(|&(_, &owner)| owner != piece)
    {
        function.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
    }
    if piece == 0 {
        return;
    }
    for variable in module.variables().into_iter().filter(|variable| !variable.is_declaration()) {
        if variable.linkage() == Linkage::LLVMAppendingLinkage {
            variable.delete_variable();
        } else {
            variable.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
        }
    }
    for alias in module.aliases() {
        alias.replace_uses(alias.operand(0));
        alias.set_linkage(Linkage::LLVMInternalLinkage);
    }
}

fn in_parallel<T: Send>(count: usize, job: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < count);
        indices.map(|index| (index, job(index))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let helpers = (1..std::thread::available_parallelism()?.get().min(count))
            .map(|_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work))
            .collect::<std::io::Result<Vec<_>>>()?;
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        anyhow::Ok(results)
    })?;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
