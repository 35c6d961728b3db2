//! From the `stockade` crate's errors to exceptions, and back.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use stockade::{Cause, Error, Trap};

use crate::gil::{Foreign, Thread};

/// An exception on its way through the guest.
struct Carried {
    /// Taken out on arrival. A stopped isolate keeps its error, and would keep the traceback's frames.
    exception: Mutex<Option<Foreign>>,
    /// The thread whose call it ends, unless the guest made that thread.
    thread: Option<u64>,
    text: String,
}

impl fmt::Display for Carried {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl fmt::Debug for Carried {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Carried {}

/// Wraps an exception, so that [`raise`] gives the very same one.
#[cold]
pub fn carry(py: Python<'_>, exception: PyErr) -> Error {
    let (text, thread) = (exception.to_string(), Thread::current());
    Error::Callback(Arc::new(Carried {
        exception: Mutex::new(Some(Foreign(exception.into_value(py).into_any()))),
        thread: thread.is_calling().then(|| thread.assign_number()),
        text,
    }))
}

#[cold]
pub fn raise(py: Python<'_>, error: Error) -> PyErr {
    let made = match &error {
        Error::Signature(text) => return PyTypeError::new_err(text.clone()),
        Error::Range(text) => return PyOverflowError::new_err(text.clone()),
        Error::Callback(cause) if let Some(carried) = cause.downcast_ref::<Carried>() => {
            let is_ours = carried.thread.is_none_or(|thread| thread == Thread::current().number());
            let mut kept = carried.exception.lock().unwrap_or_else(PoisonError::into_inner);
            let exception = kept.as_ref().filter(|_| is_ours).map(|exception| exception.0.bind(py).clone());
            // Each call around this one ends with the same error.
            kept.take_if(|_| is_ours && Thread::current().loan.get().is_null());
            drop(kept);
            return exception.map_or_else(|| stopped(py, &carried.text), PyErr::from_value);
        }
        Error::Raised { kind, message } => helper(py, "raised").and_then(|make| make.call1((kind, message))),
        Error::Trap(trap) => of_trap(py, trap),
        Error::Exited(status) => {
            make(py, "Exited", &error).and_then(|it| it.setattr("status", status).map(|()| it))
        }
        Error::Compile(_) => make(py, "CompileError", &error),
        Error::Load(_) => make(py, "LoadError", &error),
        Error::Grant(_) => make(py, "GrantError", &error),
        Error::Memory(_) => make(py, "GuestMemoryError", &error),
        Error::Stopped(_) => make(py, "Stopped", &error),
        _ => make(py, "Error", &error),
    };
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// For a call that comes after the one that failed for `cause`.
pub fn stopped(py: Python<'_>, cause: &str) -> PyErr {
    let text = format!("the library has stopped ({cause}); call stockade.reset(lib) before the next call");
    raise(py, Error::Stopped(text))
}

pub trait Raising<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> Raising<T> for stockade::Result<T> {
    #[inline]
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| raise(py, error))
    }
}

pub trait Carrying<T> {
    fn or_carry(self, py: Python<'_>) -> stockade::Result<T>;
}

impl<T> Carrying<T> for PyResult<T> {
    #[inline]
    fn or_carry(self, py: Python<'_>) -> stockade::Result<T> {
        self.map_err(|exception| carry(py, exception))
    }
}

fn of_trap<'py>(py: Python<'py>, trap: &Trap) -> PyResult<Bound<'py, PyAny>> {
    let class = match trap.cause() {
        Cause::Timeout => "Timeout",
        Cause::Cancelled => "Cancelled",
        _ => "Trap",
    };
    let exception = make(py, class, trap)?;
    exception.setattr("backtrace", trap.backtrace())?;
    exception.setattr("status", trap.status())?;
    let report = crate::report::of_crash(py, trap.report())?;
    // A traceback shows the notes, and `str` stays one line.
    exception.call_method1("add_note", (report.str()?.call_method0("strip")?,))?;
    exception.setattr("report", report)?;
    Ok(exception)
}

fn make<'py>(py: Python<'py>, class: &str, text: &dyn fmt::Display) -> PyResult<Bound<'py, PyAny>> {
    helper(py, class)?.call1((text.to_string(),))
}

fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("stockade._errors")?.getattr(name)
}
