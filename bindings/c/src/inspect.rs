//! Crash reports, and the same view of a guest that is running.

use stockade::report::{Inspector, ThreadReport};
use stockade::{Module, Pointer, Trap};

use crate::abi::{Out, Text};
use crate::error::{Error, Status, create, free, produce};
use crate::isolate::Isolate;
use crate::value::Value;

fn trap(error: &Error) -> Option<&Trap> {
    if let stockade::Error::Trap(trap) = &error.inner { Some(trap) } else { None }
}

fn describe(thread: &ThreadReport, as_json: bool) -> String {
    if as_json { thread.to_json() } else { thread.to_string() }
}

fn no_thread_local(name: Text) -> stockade::Error {
    stockade::Error::Signature(format!(
        "there is no thread-local {:?} here; check its spelling",
        name.os_str()
    ))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_backtrace(error: Option<&Error>, result: Option<Out<Value>>) -> Status {
    produce(result, || {
        Ok(Value::list(trap(required!(error)).map(Trap::backtrace).unwrap_or_default().to_vec()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_report(
    error: Option<&Error>,
    as_json: bool,
    result: Option<Out<Value>>,
) -> Status {
    let describe =
        |trap: &Trap| if as_json { trap.report().to_json() } else { format!("{trap}\n{}", trap.report()) };
    produce(result, || Ok(trap(required!(error)).map(describe).map(Value::owning).unwrap_or_default()))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_thread_report(
    isolate: Option<&Isolate>,
    as_json: bool,
    result: Option<Out<Value>>,
) -> Status {
    produce(result, || {
        let thread = required!(isolate).enter(|context| Ok(context.thread_report()))?;
        Ok(thread.map(|thread| Value::owning(describe(&thread, as_json))).unwrap_or_default())
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_thread_local(
    isolate: Option<&Isolate>,
    name: Option<Text>,
    result: Option<Out<Pointer>>,
) -> Status {
    produce(result, || {
        let name = required!(name);
        required!(isolate)
            .enter(|context| context.thread_local(name.str()?).ok_or_else(|| no_thread_local(name)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_thread_local_offset(
    module: Option<&Module>,
    name: Option<Text>,
    result: Option<Out<i64>>,
) -> Status {
    produce(result, || {
        let name = required!(name);
        required!(module).thread_local_offset(name.str()?).ok_or_else(|| no_thread_local(name))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_inspector_new(
    isolate: Option<&Isolate>,
    result: Option<Out<Option<Box<Inspector>>>>,
) -> Status {
    create(result, || required!(isolate).enter(|context| Ok(context.inspector())))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_inspector_threads(
    inspector: Option<&Inspector>,
    as_json: bool,
    result: Option<Out<Value>>,
) -> Status {
    produce(result, || {
        Ok(Value::list(required!(inspector).threads().iter().map(|thread| describe(thread, as_json))))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_inspector_free(inspector: Option<Box<Inspector>>) {
    free(inspector);
}
