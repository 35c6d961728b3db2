//! Checked mode: makes the guest test each access against the bounds of its object.
//!
//! The work is split around the optimiser. Before it, [`pins`] hides from it the objects whose faulty
//! accesses it could delete. After it, when loops are vectorised and most accesses are gone, [`plan`]
//! picks those that need a test, [`guards`] writes the tests, and [`stack`] and [`globals`] give a tag to
//! each object whose address escapes. `docs/checked-mode.md` explains the scheme.

mod accesses;
mod address;
mod allocation;
mod distances;
mod globals;
mod guards;
mod objects;
mod pins;
mod plan;
mod runtime;
mod stack;

use anyhow::Result;
use stockade_image::abi::CHECKED_ATTRIBUTE;
use stockade_image::{Checks, Recipe};

use crate::link::Interface;
use crate::llvm::{self, Module, Place, TailCall, Value};
use crate::processor::Processor;
use objects::Objects;
use runtime::Runtime;
pub use runtime::is_runtime_function;

/// The attribute by which a function asks for no checks.
const UNCHECKED: &str = "disable_sanitizer_instrumentation";

/// These read a word at a time, and so past the end of a string. They copy it with checked functions.
const OVERREADING_FUNCTIONS: [&str; 3] = ["mbsrtowcs", "memccpy", "strlcpy"];

/// Makes `recipe` checked if some of `module` asks for that, and the reverse, so that a rebuild stays checked.
pub fn agree(module: &Module, recipe: &mut Recipe) {
    let asks = |function: &Value| {
        let attributes = function.attributes(Place::Function).into_iter();
        attributes.filter_map(|attribute| attribute.as_text()).any(|(key, _)| key == CHECKED_ATTRIBUTE)
    };
    let functions = module.defined_functions();
    if recipe.checks != Checks::None {
        let mark = module.context().text_attribute(CHECKED_ATTRIBUTE, "");
        functions.into_iter().for_each(|function| function.add_attribute(Place::Function, mark));
    } else if functions.iter().any(asks) {
        recipe.checks = Checks::Memory;
    }
}

pub fn before_optimising(module: &Module, processor: &Processor, recipe: &Recipe) -> Result<()> {
    // One instruction in place of two would have neither's line.
    llvm::set_options(&[c"--simplifycfg-hoist-common=false", c"--simplifycfg-sink-common=false"]);
    let machine = processor.machine(recipe.optimisation_level);
    machine.run_passes(module, "globaldce")?;
    allocation::hide_allocators(module);
    allocation::note_sites(module, &mut Runtime::new(module));

    let has = |function: Value, keyword| function.attribute(Place::Function, keyword).is_some();
    let functions = module.defined_functions();
    for &function in functions.iter().filter(|&&function| has(function, UNCHECKED)) {
        function.remove_keyword(Place::Function, "alwaysinline");
        function.add_keyword("noinline");
    }
    // With variables in registers, an address shows which pointer it was computed from. But a debugger and
    // the search for leaks look for them in memory.
    let keeps_variables = recipe.optimisation_level == 0
        && (recipe.is_for_debugging || recipe.checks == Checks::MemoryAndLeaks);
    if !keeps_variables {
        let unoptimised: Vec<_> =
            functions.into_iter().filter(|&function| has(function, "optnone")).collect();
        unoptimised.iter().for_each(|function| function.remove_keyword(Place::Function, "optnone"));
        machine.run_passes(module, "function(unreachableblockelim,mem2reg)")?;
        unoptimised.iter().for_each(|function| function.add_keyword("optnone"));
    }
    module
        .defined_functions()
        .into_iter()
        .for_each(|function| distances::compare_by_address(module.data_layout(), function));
    if recipe.optimisation_level > 0 {
        pins::forbid_speculation(module);
        pins::pin(module);
        // A pointer in a local structure shows where it goes only now.
        machine.run_passes(module, "function(sroa)")?;
        pins::pin(module);
    }
    Ok(())
}

pub fn after_optimising(
    module: &Module,
    processor: &Processor,
    recipe: &Recipe,
    interface: &mut Interface,
) -> Result<()> {
    let machine = processor.machine(recipe.optimisation_level);
    machine.run_passes(module, "function(unreachableblockelim)")?;
    let mut runtime = Runtime::new(module);
    pins::remove(module, pins::BOUNDS);
    let mut objects = Objects::of_optimised_program(module);
    for function in module.defined_functions() {
        keep_library_calls(function);
        if function.attribute(Place::Function, UNCHECKED).is_none() {
            stack::copy_escaping_arguments(&objects, function);
            let locals = objects.find_escaping_locals(function);
            guards::write(&mut runtime, &mut objects, function);
            stack::tag(&mut runtime, &mut objects, function, &locals);
        }
    }
    pins::remove(module, pins::LIFETIME);
    allocation::store_sites(module, &runtime);
    globals::tag(&mut runtime, &mut objects, recipe.checks, interface);
    if recipe.is_for_debugging { Ok(()) } else { machine.run_passes(module, "function(early-cse)") }
}

/// Checks only the accesses through pointers that the sysroot is given. Its own objects get no tags.
pub fn instrument_library(module: &Module, processor: &Processor, level: u8) -> Result<()> {
    let (mut runtime, mut objects) = (Runtime::new(module), Objects::of_library(module));
    for function in module.defined_functions() {
        guards::write(&mut runtime, &mut objects, function);
    }
    processor.machine(level).run_passes(module, "function(early-cse)")
}

/// Call before optimising a library, so that they stay apart from their callers.
pub fn exempt_overreading_functions(module: &Module) {
    let functions = OVERREADING_FUNCTIONS.into_iter().filter_map(|name| module.symbol_named(name));
    for function in functions.filter(|function| function.is_function() && !function.is_declaration()) {
        [UNCHECKED, "noinline"].into_iter().for_each(|keyword| function.add_keyword(keyword));
    }
}

/// The sysroot may report a finding, and the caller's frame and line must then be in the backtrace.
fn keep_library_calls(function: Value) {
    for call in function.instructions().into_iter().filter(|call| call.is_function_call()) {
        if call.callee().is_function() && call.callee().is_declaration() {
            call.add_keyword("nomerge");
            if call.tail_call() == TailCall::LLVMTailCallKindTail {
                call.set_tail_call(TailCall::LLVMTailCallKindNone);
            }
        }
    }
}
