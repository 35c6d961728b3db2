//! Uses libraries as a host would.

mod bindgen;
mod callbacks;
mod calls;
mod checked;
mod conventions;
mod handles;
mod isolates;
mod libraries;
mod memory;
mod native;
mod objects;
mod packed;
mod reports;
mod snapshots;
mod values;

use stockade::{Cause, Compiler, Context, Error, Isolate, Module, Parameters, Result, ReturnValue, TrapKind};

/// Compiles C.
fn library(source: &str) -> Module {
    library_named("guest.c", source)
}

/// The name tells the language.
fn library_named(name: &str, source: &str) -> Module {
    let compiler = Compiler::new().stream(name, source.as_bytes(), None).unwrap().as_library();
    Module::new(compiler.compile().unwrap_or_else(|error| panic!("{error}"))).unwrap()
}

fn start(module: &Module) -> Isolate {
    Isolate::builder(module).build().unwrap()
}

fn call<A: Parameters, R: ReturnValue>(context: &mut Context, name: &str, arguments: A) -> Result<R> {
    context.export::<A, R>(name).unwrap().call(context, arguments)
}

#[track_caller]
fn fault_of<T: std::fmt::Debug>(outcome: Result<T>) -> TrapKind {
    match &outcome {
        Err(Error::Trap(trap)) if let Cause::Fault(kind) = trap.cause() => *kind,
        _ => panic!("no fault: {outcome:?}"),
    }
}

#[track_caller]
fn assert_fails_with<T>(outcome: Result<T>, words: &str) {
    let message = outcome.map(drop).expect_err(words).to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}
