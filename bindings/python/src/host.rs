//! Python's functions, objects and files, as a guest calls them.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple, PyType};
use pyo3::{ffi, sync::PyOnceLock};
use smallvec::SmallVec;
use stockade::{Callback, Context, Error, HostObject, Listed, Object, Result, Value};

use crate::error::{Carrying, Raising};
use crate::gil::{self, Foreign};
use crate::instance::Instance;
use crate::run::Loan;
use crate::{argument, profiling, value};

/// The way from inside an isolate back to its [`Instance`], which must not keep that alive.
#[derive(Default)]
pub struct Owner {
    /// Null once it has gone.
    pub instance: AtomicPtr<ffi::PyObject>,
    /// Whether calls never keep the interpreter's lock, as they can wait where no heartbeat reaches them.
    pub always_releases: AtomicBool,
}

/// A Python object that the guest holds.
#[derive(Clone)]
pub struct Hosted {
    pub object: Arc<Foreign>,
    owner: Arc<Owner>,
}

/// What is behind a handle.
pub struct PythonObject {
    pub hosted: Hosted,
    /// Whether the object is a `stockade.Handle`, which guards another.
    pub is_wrapper: bool,
}

impl Hosted {
    pub fn new(owner: &Arc<Owner>, object: &Bound<'_, PyAny>) -> Self {
        Self { object: Arc::new(Foreign(object.clone().unbind())), owner: Arc::clone(owner) }
    }

    /// A callback if the object is callable, and otherwise a handle's object.
    pub fn into_value(self, py: Python<'_>) -> PyResult<Value> {
        static CALLBACK: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        static UNNAMED: String = String::new();
        let object = self.object.0.bind(py).clone();
        if !object.is_callable() {
            return Ok(Value::Object(Object::new(PythonObject {
                hosted: self,
                is_wrapper: is_handle(&object)?,
            })));
        }
        let name = OnceLock::new();
        let mut callback = Callback::new(move |context, arguments| {
            context.profile_as(|| match name.get() {
                Some(known) => known,
                // Not inside `get_or_init`, for which another thread could wait with the interpreter's lock.
                None => self.ask(profiling::name_of).map_or(&UNNAMED, |found| name.get_or_init(|| found)),
            });
            self.serve(context, |instance, function| call(instance, function, arguments))
        });
        if object.is_exact_instance(CALLBACK.import(py, "stockade._values", "Callback")?) {
            if object.getattr("raw")?.is_truthy()? {
                callback = callback.keeping_pointers();
            }
            if let Some(prototype) = object.getattr("prototype")?.extract::<Option<String>>()? {
                callback = callback.with_prototype(&prototype).or_raise(py)?;
            }
        }
        Ok(Value::Callback(callback))
    }

    /// Lets `act` call the library, and converts its result.
    #[inline]
    fn serve(
        &self,
        context: &mut Context,
        act: impl for<'py> FnOnce(&Bound<'py, Instance>, &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
    ) -> Result<Value> {
        let (result, keeps_lock) = Loan::lend(Arc::as_ptr(&self.owner).addr(), context, || {
            gil::call_back(self.owner.always_releases.load(Relaxed), |py| {
                let instance = self.owner.bind(py).ok_or_else(closed)?;
                argument::to_value(&instance, &act(&instance, self.object.0.bind(py)).or_carry(py)?)
            })
        });
        if keeps_lock {
            context.restart_heartbeat();
        }
        result.ok_or_else(closed)?
    }

    /// For what has no error to return. An exception still ends the call.
    fn ask<T>(&self, act: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Option<T> {
        let answer = gil::call_back(true, |py| {
            let instance = self.owner.bind(py)?;
            act(self.object.0.bind(py)).map_err(|exception| instance.get().abort(py, exception)).ok()
        });
        answer.0.flatten()
    }
}

impl Owner {
    fn bind<'py>(&self, py: Python<'py>) -> Option<Bound<'py, Instance>> {
        // SAFETY: the instance clears the pointer, with the lock held, before it is freed.
        unsafe {
            Some(Bound::from_borrowed_ptr_or_opt(py, self.instance.load(Relaxed))?.cast_into_unchecked())
        }
    }
}

pub fn is_handle(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    static HANDLE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    object.is_instance(HANDLE.import(object.py(), "stockade._values", "Handle")?)
}

fn call<'py>(
    instance: &Bound<'py, Instance>,
    function: &Bound<'py, PyAny>,
    arguments: &[Value],
) -> PyResult<Bound<'py, PyAny>> {
    let mut objects = SmallVec::<[_; 4]>::new();
    for argument in arguments {
        objects.push(value::to_python(instance, argument)?);
    }
    function.call1(PyTuple::new(instance.py(), objects)?)
}

fn closed() -> Error {
    Error::Host("the library has been closed".into())
}

/// The guest reaches only what a `stockade.Handle` lists, through that class's private methods.
impl HostObject for PythonObject {
    fn listed(&self, name: &str) -> Option<Listed> {
        let ask =
            || self.hosted.ask(|handle| handle.call_method1("_listed", (name,))?.extract::<Option<String>>());
        match self.is_wrapper.then(ask)???.as_str() {
            "writable" => Some(Listed::Writable),
            "method" => Some(Listed::Method),
            _ => Some(Listed::Readable),
        }
    }

    fn get(&self, context: &mut Context, name: &str) -> Result<Value> {
        self.hosted.serve(context, |_, handle| handle.call_method1("_get", (name,)))
    }

    fn set(&self, context: &mut Context, name: &str, value: Value) -> Result<()> {
        let set = self.hosted.serve(context, |instance, handle| {
            handle.call_method1("_set", (name, value::to_python(instance, &value)?))
        });
        set.map(drop)
    }

    fn invoke(&self, context: &mut Context, name: &str, arguments: &[Value]) -> Result<Value> {
        self.hosted.serve(context, |instance, handle| {
            call(instance, &handle.call_method1("_get", (name,))?, arguments)
        })
    }

    fn length(&self) -> Option<usize> {
        self.is_wrapper.then(|| self.hosted.ask(|handle| handle.call_method0("_length")?.extract()))??
    }

    fn element(&self, context: &mut Context, index: usize) -> Result<Value> {
        self.hosted.serve(context, |_, handle| handle.call_method1("_element", (index,)))
    }

    fn set_element(&self, context: &mut Context, index: usize, value: Value) -> Result<()> {
        let set = self.hosted.serve(context, |instance, handle| {
            handle.call_method1("_set_element", (index, value::to_python(instance, &value)?))
        });
        set.map(drop)
    }
}

impl io::Read for Hosted {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let bytes = self.ask(|file| {
            // `read` would wait for all that was asked.
            let method = if file.hasattr("read1")? { "read1" } else { "read" };
            file.call_method1(method, (into.len(),))?.extract::<Vec<u8>>()
        });
        bytes.ok_or(io::ErrorKind::Other)?.as_slice().read(into)
    }
}

impl io::Write for Hosted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.ask(|file| {
            file.call_method1("write", (PyBytes::new(file.py(), bytes),))?.extract::<Option<usize>>()
        });
        Ok(count.ok_or(io::ErrorKind::Other)?.map_or(bytes.len(), |count| count.min(bytes.len())))
    }

    fn flush(&mut self) -> io::Result<()> {
        let flushed =
            self.ask(|file| file.getattr_opt("flush")?.map_or(Ok(()), |flush| flush.call0().map(drop)));
        Ok(flushed.ok_or(io::ErrorKind::Other)?)
    }
}
