//! Reads one module, and makes it fit to link with any other.

use anyhow::{Result, anyhow, bail};

use super::containers::{Piece, Role, is_bitcode};
use crate::llvm::{Context, Linkage, Module, Place, TRIPLE, TargetMachine, Value};

pub struct Unit {
    pub label: String,
    pub module: Module,
    pub role: Role,
    pub is_optimised: bool,
}

impl Unit {
    pub fn read(context: Context, piece: &Piece, overrides_optnone: bool) -> Result<Self> {
        let module = context
            .parse(&piece.bytes, &piece.label)
            .map_err(|error| unreadable(piece, &error.to_string()))?;
        refuse_other_targets(&module.triple())?;
        module.check().map_err(|error| anyhow!("the IR is not valid ({error}); compile it again"))?;
        thread_local!(static MACHINE: TargetMachine = TargetMachine::baseline());
        MACHINE.with(|machine| machine.adopt(&module));
        // The others ask for position-independent code, frame pointers and the like, or clash between compilers.
        let flags = module.retain_flags(|key| matches!(key, "Debug Info Version" | "Dwarf Version"));
        strip_name_markers(&module);
        define_default_versions(&module);
        if piece.role == Role::Library {
            act_as_shared_library(&module);
        }
        let is_optimised = !(overrides_optnone && release_from_optnone(&module))
            && (flags.iter().any(|key| key == "EnableSplitLTOUnit") || shows_optimisation(&module));
        Ok(Self { label: piece.label.clone(), module, role: piece.role, is_optimised })
    }
}

fn unreadable(piece: &Piece, message: &str) -> anyhow::Error {
    let message = message.strip_prefix(&piece.label).unwrap_or(message);
    let reason = message
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches([':', ' '])
        .trim_start_matches("error: ");
    if is_bitcode(&piece.bytes) {
        anyhow!(
            "the bitcode is damaged, or from a newer LLVM than 22 ({reason}); compile it again with clang 14 to 22"
        )
    } else if str::from_utf8(&piece.bytes).is_ok() {
        anyhow!("it is not LLVM 22's IR ({reason}); correct it, or pass source or bitcode")
    } else {
        anyhow!("it is not bitcode, IR, an archive or an image; make bitcode with `clang -c -emit-llvm`")
    }
}

fn refuse_other_targets(triple: &str) -> Result<()> {
    let fits = triple.starts_with("x86_64-") && triple.contains("-linux") && !triple.ends_with("x32");
    if !fits && !triple.is_empty() {
        bail!("the bitcode is for the target {triple}; compile it with --target={TRIPLE}");
    }
    Ok(())
}

/// A leading byte 1 means "use this name as it is", which ELF does anyway.
fn strip_name_markers(module: &Module) {
    let symbols = module.symbols();
    for &symbol in &symbols {
        let Some(name) = symbol.name().strip_prefix('\u{1}').map(str::to_owned) else { continue };
        symbol.set_name(&name);
        if symbol.name() != name
            && let Some(&twin) = symbols.iter().find(|twin| twin.name() == name)
        {
            let (kept, dropped) = if symbol.is_declaration() { (twin, symbol) } else { (symbol, twin) };
            dropped.replace_uses(kept);
            dropped.set_name(&format!("{name}.unused"));
            kept.set_name(&name);
        }
    }
}

/// `.symver NEW, NAME@@VERSION` makes `NEW` what other objects get for `NAME`.
fn define_default_versions(module: &Module) {
    for statement in module.assembly().split(['\n', ';']) {
        if let Some((target, versioned)) =
            statement.trim().strip_prefix(".symver").and_then(|rest| rest.split_once(','))
            && let Some((name, _)) = versioned.trim().split_once("@@")
            && let Some(target) = module.symbol_named(target.trim()).filter(|target| !target.is_declaration())
        {
            let earlier = module.symbol_named(name);
            if earlier.is_none_or(Value::is_declaration) {
                if let Some(declaration) = earlier {
                    declaration.replace_uses(target);
                    declaration.set_name(&format!("{name}.unused"));
                }
                module.add_alias(name, target);
            }
        }
    }
}

fn act_as_shared_library(module: &Module) {
    for symbol in module.symbols().into_iter().filter(|symbol| symbol.is_offered()) {
        if symbol.is_hidden() {
            if symbol.is_function() || symbol.is_variable() {
                symbol.leave_comdat();
            }
            symbol.set_linkage(Linkage::LLVMInternalLinkage);
        } else if symbol.linkage() == Linkage::LLVMExternalLinkage {
            symbol.set_linkage(Linkage::LLVMWeakAnyLinkage);
        }
    }
}

/// `clang -O0` marks every function as not to be optimised or inlined. That holds unless the user gives `-O`.
fn release_from_optnone(module: &Module) -> bool {
    let has = |function: Value, keyword| function.attribute(Place::Function, keyword).is_some();
    let functions = module.defined_functions();
    let marked = functions.iter().filter(|&&function| has(function, "optnone")).count();
    // Functions that the compiler writes itself, such as initialisers, have only `noinline`.
    let whole_module = marked > 0
        && functions.iter().all(|&function| has(function, "noinline") || has(function, "alwaysinline"));
    if whole_module {
        for function in functions {
            function.remove_keyword(Place::Function, "optnone");
            function.remove_keyword(Place::Function, "noinline");
            // Unoptimised code faults on a null access, and must still do so.
            function.add_keyword("null_pointer_is_valid");
        }
    }
    whole_module
}

/// No front end writes `nofree`: the optimiser infers it.
fn shows_optimisation(module: &Module) -> bool {
    let functions = module.defined_functions();
    functions.is_empty()
        || functions.iter().any(|function| function.attribute(Place::Function, "nofree").is_some())
}
