//! Makes a debug image, as [`stockade_image::debug_map`] describes it.
//!
//! Only the user's own code is changed. What comes from the headers of a standard library runs at its
//! full speed, and a debugger steps over it.

mod catalogue;
mod frame;
mod statements;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use stockade_image::abi::SERVICE_PREFIX;
use stockade_image::debug_map::{self, DebugMap};

use crate::link::Interface;
use crate::llvm::{Builder, Module, Value};
use crate::prepare::names;
use catalogue::Catalogue;
pub use catalogue::LIBRARY_FOLDERS;

/// The guest's unwinder calls this if the image defines it.
const THROW_HOOK: &str = "__stockade_debug_throw";
/// The guest's start-up calls these before there are thread-locals.
const EARLY_FUNCTIONS: [&str; 2] = ["memcpy", "memset"];

/// The symbols that the added code uses.
struct Runtime {
    armed_statements: Value,
    innermost_frame: Value,
    statement_service: Value,
}

pub fn instrument(module: &Module, interface: &mut Interface) -> Result<DebugMap> {
    let mut catalogue = Catalogue::default();
    let mut functions = module.defined_functions();
    functions.retain(|&function| {
        function.subprogram().is_some()
            && !EARLY_FUNCTIONS.contains(&function.name().as_str())
            && function.instructions().into_iter().any(|at| catalogue.user_location(at).is_some())
    });
    ensure!(
        !functions.is_empty(),
        "there is no debug information to debug with; pass the source, or compile it with -g -O0"
    );
    let mut symbols: FxHashMap<_, _> = functions.iter().map(|&function| (function, Vec::new())).collect();
    for symbol in [&functions[..], &module.aliases()].concat() {
        symbols.entry(symbol.aliased_object()).and_modify(|list| list.push(names::unescape(&symbol.name())));
    }

    let runtime = Runtime::declare(module);
    for &function in &functions {
        catalogue.begin_function(symbols[&function].clone());
        let plan = statements::plan(function, &mut catalogue, |callee| symbols.contains_key(&callee));
        let frame = frame::gather(module.data_layout(), function, &mut catalogue);
        statements::insert(&runtime, frame, plan);
    }
    let map = catalogue.finish(module);
    runtime.define(module, map.statements.len() as u64);
    define_throw_hook(module);
    interface.interposed.insert(THROW_HOOK.into());
    Ok(map)
}

impl Runtime {
    fn declare(module: &Module) -> Self {
        let context = module.context();
        let innermost_frame = module.add_variable(debug_map::INNERMOST_FRAME, context.integer(32));
        innermost_frame.set_initialiser(context.integer(32).zero());
        innermost_frame.make_static_thread_local();
        let signature =
            context.void().function(&[context.pointer(), context.integer(32), context.integer(64)]);
        let service = format!("{SERVICE_PREFIX}{}", debug_map::STATEMENT_SERVICE);
        let statement_service = module.function_named(&service, signature);
        // The block with the call then lies out of the way.
        ["cold", "nounwind"].into_iter().for_each(|keyword| statement_service.add_keyword(keyword));
        Self {
            armed_statements: module.add_variable("", context.integer(8)),
            innermost_frame,
            statement_service,
        }
    }

    fn define(self, module: &Module, statement_count: u64) {
        let bytes = module.context().integer(8).array(statement_count);
        let armed_statements = module.add_variable(debug_map::ARMED_STATEMENTS, bytes);
        armed_statements.set_initialiser(bytes.zero());
        self.armed_statements.replace_uses(armed_statements);
        self.armed_statements.delete_variable();
    }
}

fn define_throw_hook(module: &Module) {
    let void = module.context().void();
    let signature = void.function(&[module.context().pointer()]);
    let hook = module.add_function(THROW_HOOK, signature);
    let service = module.function_named(&format!("{SERVICE_PREFIX}{}", debug_map::THROW_SERVICE), signature);
    let builder = Builder::at_end(hook.append_block());
    // As a jump, so that the hook is in no backtrace.
    builder
        .call(void, service, &hook.parameters())
        .set_tail_call(crate::llvm::TailCall::LLVMTailCallKindMustTail);
    builder.finish(None);
}
