//! Calls into the guest.

use std::cell::Cell;
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, ffi};
use smallvec::SmallVec;
use stockade::{Callback, Context, DynamicFunction, PackedFunction, Result, Value};

use crate::argument::{Argument, Scratch};
use crate::gil::{self, Locked, Thread};
use crate::instance::Instance;
use crate::quick::Quick;
use crate::{value, vectorcall};

/// A quick function is timed once in this many calls.
const TIMING_INTERVAL: u32 = 256;

/// What a `stockade.Function` calls.
#[pyclass(frozen, module = "stockade._native")]
pub struct Callee {
    instance: Py<Instance>,
    target: Target,
    quick: Option<Quick>,
    /// The calls that keep the interpreter's lock before the next one is timed. Zero while it is slow.
    untimed_calls: Locked<Cell<u32>>,
    was_slow: Locked<Cell<bool>>,
}

pub enum Target {
    Typed(DynamicFunction),
    Packed(PackedFunction),
    /// One of Python's own, which the guest has handed back.
    Host(Callback),
}

impl Callee {
    pub fn new(instance: &Bound<'_, Instance>, target: Target) -> Self {
        let quick =
            if let Target::Typed(function) = &target { Quick::new(instance.py(), function) } else { None };
        let (untimed_calls, was_slow) = (Locked(Cell::new(0)), Locked(Cell::new(true)));
        Self { instance: instance.clone().unbind(), target, quick, untimed_calls, was_slow }
    }

    pub fn packed_in(&self, instance: &Bound<'_, Instance>) -> Option<&PackedFunction> {
        if let Target::Packed(function) = &self.target {
            self.instance.is(instance).then_some(function)
        } else {
            None
        }
    }

    /// A new reference, or null with an exception. `None` if the call needs [`Callee::call`].
    #[inline(always)]
    pub fn call_quickly(
        &self,
        py: Python<'_>,
        arguments: &[*mut ffi::PyObject],
    ) -> Option<*mut ffi::PyObject> {
        let quick = self.quick.as_ref()?;
        self.untimed_calls.set(self.untimed_calls.get().checked_sub(1)?);
        quick.call(self.instance.bind(py), arguments)
    }

    #[inline(never)]
    pub fn call<'py>(&self, py: Python<'py>, objects: &[*mut ffi::PyObject]) -> PyResult<Bound<'py, PyAny>> {
        let instance = self.instance.bind(py);
        instance.get().collect_if_due(py);
        let untimed_calls = self.untimed_calls.get().checked_sub(1);
        self.untimed_calls.set(untimed_calls.unwrap_or(0));
        let (start, is_slow) = (untimed_calls.is_none().then(Instant::now), self.was_slow.get());
        let scratch = Scratch::default();
        let mut arguments = SmallVec::<[Argument; 6]>::new();
        for &object in objects {
            // SAFETY: the caller holds its arguments.
            arguments.push(Argument::new(instance, unsafe { Borrowed::from_ptr(py, object) }, &scratch));
        }
        arguments.last_mut().into_iter().for_each(|last| last.releases_lock = is_slow);
        let mut duration = None;
        let result = instance.get().enter(py, |context, thread| {
            let result = self.call_in(context, thread, is_slow, &mut arguments[..]);
            duration = start.map(|start| start.elapsed());
            result
        });
        if let Some(duration) = duration {
            self.was_slow.set(duration > gil::SLOW || instance.get().always_releases());
            self.untimed_calls.set(if self.was_slow.get() { 0 } else { TIMING_INTERVAL });
        }
        value::to_python(instance, &result?)
    }

    fn call_in(
        &self,
        context: &mut Context,
        thread: &Thread,
        is_slow: bool,
        arguments: &mut [Argument],
    ) -> Result<Value> {
        if is_slow && arguments.is_empty() {
            thread.release();
        }
        match &self.target {
            Target::Typed(function) => function.call(context, arguments),
            Target::Packed(function) => function.call(context, arguments),
            Target::Host(callback) => {
                callback.call(context, &arguments.iter().map(Value::of).collect::<Result<Vec<_>>>()?)
            }
        }
    }
}

#[pymethods]
impl Callee {
    fn declaration(&self) -> String {
        match &self.target {
            Target::Typed(function) => function.to_string(),
            Target::Packed(function) => {
                stockade::text::printable_line(&format!("{}(...)", function.name().unwrap_or("packed")))
            }
            Target::Host(_) => "callback(...)".into(),
        }
    }

    /// Their names, and whether more can follow.
    fn parameters(&self) -> (Vec<Option<&str>>, bool) {
        match &self.target {
            Target::Typed(function) => {
                (function.parameters().map(|(name, _)| name).collect(), function.is_variadic())
            }
            _ => (Vec::new(), true),
        }
    }

    fn keeping_pointers<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Target::Typed(function) = &self.target else { return Ok(None) };
        let callee = Self::new(self.instance.bind(py), Target::Typed(function.clone().keeping_pointers()));
        // The short way reads each string.
        vectorcall::function(Self { quick: None, ..callee }, py).map(Some)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.instance)
    }
}
