//! Calls into the guest.

use std::cell::Cell;
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, ffi};
use smallvec::SmallVec;
use stockade::{Callback, Context, DynamicFunction, Offer, PackedFunction, Result, Sink, Source, Value};

use crate::argument::{Argument, Scratch};
use crate::gil::{self, Locked, Thread};
use crate::instance::Instance;
use crate::{value, vectorcall};

/// A quick function is timed once in this many calls.
const TIMING_INTERVAL: u32 = 256;
const MAX_NUMBERS: usize = 8;

/// What a `stockade.Function` calls.
#[pyclass(frozen, module = "stockade._native")]
pub struct Callee {
    instance: Py<Instance>,
    target: Target,
    /// Whether it takes and returns only numbers.
    is_scalar: bool,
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

/// An `int` or a `float`, which needs no lock.
#[derive(Clone, Copy)]
enum Number {
    Integer(i64),
    Float(f64),
}

impl Callee {
    pub fn new(instance: &Bound<'_, Instance>, target: Target) -> Self {
        let is_scalar = matches!(&target, Target::Typed(function) if function.scalar_signature().is_some());
        let (untimed_calls, was_slow) = (Locked(Cell::new(0)), Locked(Cell::new(true)));
        Self { instance: instance.clone().unbind(), target, is_scalar, untimed_calls, was_slow }
    }

    pub fn packed_in(&self, instance: &Bound<'_, Instance>) -> Option<&PackedFunction> {
        if let Target::Packed(function) = &self.target {
            self.instance.is(instance).then_some(function)
        } else {
            None
        }
    }

    /// `None` if the call needs [`Callee::call`]. This drops no `Py`, so PyO3 need not know of the lock.
    #[inline(always)]
    pub fn call_with_numbers<'py>(
        &self,
        py: Python<'py>,
        arguments: &[*mut ffi::PyObject],
    ) -> Option<PyResult<Bound<'py, PyAny>>> {
        let Target::Typed(function) = &self.target else { return None };
        let untimed_calls = self.untimed_calls.get().checked_sub(1).filter(|_| self.is_scalar)?;
        let mut numbers = [const { std::mem::MaybeUninit::uninit() }; MAX_NUMBERS];
        let numbers = numbers.get_mut(..arguments.len())?;
        for (number, &argument) in numbers.iter_mut().zip(arguments) {
            // SAFETY: the caller holds its arguments.
            number.write(unsafe { Number::of(argument) }?);
        }
        // SAFETY: the loop has written each.
        let numbers: &[Number] = unsafe { numbers.assume_init_ref() };
        self.untimed_calls.set(untimed_calls);
        let instance = self.instance.bind(py);
        Some(
            match instance.get().enter(
                py,
                #[inline(always)]
                |context, _| function.call(context, numbers),
            ) {
                Ok(result) => value::to_python(instance, &result),
                Err(exception) => Err(exception),
            },
        )
    }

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
        let target = Target::Typed(function.clone().keeping_pointers());
        vectorcall::function(Self::new(self.instance.bind(py), target), py).map(Some)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.instance)
    }
}

impl Number {
    #[inline(always)]
    unsafe fn of(object: *mut ffi::PyObject) -> Option<Self> {
        // SAFETY: the caller passes a live object, and neither conversion can raise for its exact type.
        unsafe {
            if ffi::PyLong_CheckExact(object) != 0 {
                let mut overflow = 0;
                let integer = ffi::PyLong_AsLongAndOverflow(object, &mut overflow);
                (overflow == 0).then_some(Self::Integer(integer))
            } else {
                (ffi::PyFloat_CheckExact(object) != 0).then(|| Self::Float(ffi::PyFloat_AsDouble(object)))
            }
        }
    }
}

impl Source for Number {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.put(match *self {
            Self::Integer(integer) => Offer::Integer(integer.into()),
            Self::Float(float) => Offer::Float(float),
        })
    }

    #[inline]
    fn integer(&self) -> Option<i64> {
        if let Self::Integer(integer) = *self { Some(integer) } else { None }
    }

    #[inline]
    fn float(&self) -> Option<f64> {
        if let Self::Float(float) = *self { Some(float) } else { None }
    }
}
