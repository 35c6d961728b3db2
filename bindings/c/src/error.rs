//! Errors, and the guard that keeps panics on this side.

use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use stockade::{Cause, Result};

use crate::abi::{Out, Text, c_string};

/// What a function returns: null, or an error that the receiver owns.
pub type Status = Option<Box<Error>>;

pub struct Error {
    pub inner: stockade::Error,
    message: OnceLock<CString>,
}

#[repr(C)]
pub enum ErrorKind {
    Ok,
    CompileError,
    LoadError,
    GrantError,
    HostError,
    SignatureError,
    RangeError,
    MemoryError,
    CallbackError,
    Raised,
    Exited,
    Stopped,
    Trapped,
    TimedOut,
    Cancelled,
}

impl Error {
    #[cold]
    fn new(inner: stockade::Error) -> Status {
        Some(Box::new(Self { inner, message: OnceLock::new() }))
    }
}

/// Runs the body of an exported function.
#[inline]
pub fn guard(act: impl FnOnce() -> Result<()>) -> Status {
    catching(act).err().and_then(Error::new)
}

/// The same, with a result. After a failure `result` is empty, so that C can always free it.
#[inline]
pub fn produce<T: Default>(result: Option<Out<T>>, act: impl FnOnce() -> Result<T>) -> Status {
    guard(|| deliver(Some(required!(result)), act))
}

/// Like [`produce`], for an object.
pub fn create<T>(result: Option<Out<Option<Box<T>>>>, act: impl FnOnce() -> Result<T>) -> Status {
    produce(result, || act().map(|object| Some(Box::new(object))))
}

/// Like [`produce`], for a result that the caller need not want.
#[inline]
pub fn offer<T: Default>(result: Option<Out<T>>, act: impl FnOnce() -> Result<T>) -> Status {
    deliver(result, act).err().and_then(Error::new)
}

/// What a host's function returned.
#[inline]
pub fn outcome(status: Status) -> Result<()> {
    status.map_or(Ok(()), |error| Err(error.inner))
}

/// The body of each `_free` function.
pub fn free<T>(object: Option<Box<T>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
}

/// Turns a panic into an error.
#[inline]
pub fn catching<T>(act: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(act)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(stockade::Error::Host(format!(
            "Stockade failed ({}); report this as a bug",
            text.unwrap_or("a panic")
        )))
    })
}

#[inline]
fn deliver<T: Default>(result: Option<Out<T>>, act: impl FnOnce() -> Result<T>) -> Result<()> {
    let (value, outcome) = match catching(act) {
        Ok(value) => (value, Ok(())),
        Err(error) => (T::default(), Err(error)),
    };
    if let Some(result) = result {
        result.set(value);
    }
    outcome
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_new(message: Option<Text>) -> Status {
    guard(|| {
        Err(stockade::Error::Callback(
            Box::<dyn std::error::Error + Send + Sync>::from(printable(required!(message))).into(),
        ))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_raise(kind: Option<Text>, message: Option<Text>) -> Status {
    guard(|| {
        Err(stockade::Error::Raised {
            kind: printable(required!(kind)),
            message: printable(required!(message)),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_free(error: Option<Box<Error>>) {
    free(error);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_message(error: Option<&Error>) -> *const c_char {
    error
        .map_or(c"no error", |error| error.message.get_or_init(|| c_string(error.inner.to_string())))
        .as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_status(error: Option<&Error>) -> c_int {
    error.map_or(0, |error| error.inner.status().into())
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_get_kind(error: Option<&Error>) -> ErrorKind {
    use stockade::Error::*;
    match error.map(|error| &error.inner) {
        None => ErrorKind::Ok,
        Some(Compile(_)) => ErrorKind::CompileError,
        Some(Load(_)) => ErrorKind::LoadError,
        Some(Grant(_)) => ErrorKind::GrantError,
        Some(Signature(_)) => ErrorKind::SignatureError,
        Some(Range(_)) => ErrorKind::RangeError,
        Some(Memory(_)) => ErrorKind::MemoryError,
        Some(Callback(_)) => ErrorKind::CallbackError,
        Some(Raised { .. }) => ErrorKind::Raised,
        Some(Exited(_)) => ErrorKind::Exited,
        Some(Stopped(_)) => ErrorKind::Stopped,
        Some(Trap(trap)) => match trap.cause() {
            Cause::Timeout => ErrorKind::TimedOut,
            Cause::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Trapped,
        },
        Some(_) => ErrorKind::HostError,
    }
}

fn printable(text: Text) -> String {
    stockade::text::printable(&String::from_utf8_lossy(text.bytes()))
}

#[test]
fn a_panic_becomes_an_error() {
    let error = guard(|| panic!("index {}", std::hint::black_box(7))).unwrap();
    assert!(error.inner.to_string().contains("(index 7)"));
}
