//! Offers Python's objects to the `stockade` crate, and takes back what the guest wrote to them.

use std::any::Any;
use std::cell::RefCell;

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use pyo3::{ffi, intern};
use stockade::types::Kind;
use stockade::{Change, Element, Error, Offer, Result, Sink, Source, Step, Value, Visit};

use crate::error::Carrying;
use crate::gil::{self, Thread};
use crate::instance::Instance;
use crate::pointer::Pointer;
use crate::structure::Struct;
use crate::{array, host, value, vectorcall};

/// A Python object on its way to the guest.
#[derive(Clone, Copy)]
pub struct Argument<'a, 'py> {
    pub instance: &'a Bound<'py, Instance>,
    pub object: Borrowed<'a, 'py, PyAny>,
    pub scratch: &'a Scratch,
    /// For the last argument of a slow function, after which nothing needs the interpreter's lock.
    pub releases_lock: bool,
}

/// The temporary buffers of a conversion. One that took the address of another would count as the same buffer.
pub type Scratch = RefCell<Vec<Box<dyn Any>>>;

/// What the guest's type can take, where one object could be several things.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Want {
    /// A packed function's argument, or a callback's result.
    Anything,
    Number,
    Float,
    Text,
    /// An array, or a pointer to something that is no struct.
    Elements,
    /// Also a pointer to one.
    Record,
    /// A pointer to what has no layout.
    Opaque,
}

/// A copy that needs no lock.
#[inline]
pub fn to_value(instance: &Bound<'_, Instance>, object: &Bound<'_, PyAny>) -> Result<Value> {
    if object.is_exact_instance_of::<PyInt>()
        && let Ok(integer) = object.extract::<i64>()
    {
        return Ok(integer.into());
    }
    Value::of(&Argument::new(instance, object.as_borrowed(), &Scratch::default()))
}

impl Source for Argument<'_, '_> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        gil::hold();
        self.offer_with_lock(sink)?;
        if self.releases_lock {
            Thread::current().release();
        }
        Ok(())
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        gil::hold();
        let py = self.object.py();
        let follow = |path: &[Step]| path.iter().try_fold(self.object.to_owned(), part).or_carry(py);
        match (path.split_last(), change) {
            (Some((last, rest)), Change::Value(value)) => {
                let (whole, value) = (follow(rest)?, value::to_python(self.instance, &value).or_carry(py)?);
                match last {
                    Step::Index(index) => whole.set_item(index, value),
                    Step::Member(name) => members_of(whole).and_then(|members| members.set_item(name, value)),
                }
                .or_carry(py)
            }
            (_, change) => array::update(&follow(path)?, change),
        }
    }
}

impl<'a, 'py> Argument<'a, 'py> {
    #[inline]
    pub fn new(
        instance: &'a Bound<'py, Instance>,
        object: Borrowed<'a, 'py, PyAny>,
        scratch: &'a Scratch,
    ) -> Self {
        Self { instance, object, scratch, releases_lock: false }
    }

    fn inner<'b>(&'b self, object: &'b Bound<'py, PyAny>) -> Argument<'b, 'py> {
        Argument::new(self.instance, object.as_borrowed(), self.scratch)
    }

    /// The commonest types come first.
    fn offer_with_lock(&self, sink: &mut dyn Sink) -> Result<()> {
        let (object, py) = (&*self.object, self.object.py());
        if let Ok(float) = object.cast_exact::<PyFloat>() {
            put(sink, Offer::Float(float.value()))
        } else if let Ok(truth) = object.cast_exact::<PyBool>() {
            put(sink, Offer::Bool(truth.is_true()))
        } else if object.is_exact_instance_of::<PyInt>() {
            offer_integer(object, sink)
        } else if let Ok(text) = object.cast::<PyString>() {
            offer_text(text, sink)
        } else if let Ok(bytes) = object.cast_exact::<PyBytes>() {
            put(sink, Offer::Buffer { bytes: bytes.as_bytes(), element: Element::BYTE, is_writable: false })
        } else if object.is_none() {
            put(sink, Offer::Null)
        } else if let Ok(pointer) = object.cast_exact::<Pointer>() {
            put(sink, Offer::Pointer(pointer.get().for_use_in(self.instance)?))
        } else {
            let want = Want::of(sink);
            if self.offer_collection(want, sink)? || self.offer_by_protocol(want, sink)? {
                return Ok(());
            }
            match vectorcall::callee_of(object).and_then(|callee| callee.packed_in(self.instance)) {
                Some(function) => put(sink, Offer::Packed(function)),
                None => match &self.instance.get().keep(object).or_carry(py)? {
                    Value::Callback(callback) => put(sink, Offer::Callback(callback)),
                    value => value.offer(&mut Holding(sink)),
                },
            }
        }
    }

    /// A list or a dict for a `void *` is a handle instead.
    fn offer_collection(&self, want: Want, sink: &mut dyn Sink) -> Result<bool> {
        let object = &*self.object;
        if want == Want::Opaque {
            return Ok(false);
        } else if let Ok(dict) = object.cast::<PyDict>() {
            self.offer_members(dict, true, sink)?;
        } else if let Ok(record) = object.cast_exact::<Struct>() {
            let members = &|visit: &mut Visit| {
                (0..)
                    .map_while(|position| record.get().member_at(object.py(), position))
                    .try_for_each(|(name, value)| self.visit(visit, &name, &value))
            };
            put(sink, Offer::Record { members, is_writable: true })?;
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
            self.offer_elements(object.is_instance_of::<PyList>(), sink)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn offer_by_protocol(&self, want: Want, sink: &mut dyn Sink) -> Result<bool> {
        let (object, py) = (&*self.object, self.object.py());
        if object.is_callable() {
            return Ok(false);
        }
        let has = |name| object.hasattr(name).or_carry(py);
        if !matches!(want, Want::Number | Want::Float) && array::offer(object, want, self.scratch, sink)? {
            return Ok(true);
        }
        match want {
            Want::Anything | Want::Number | Want::Float => {
                if let Ok(complex) = object.cast::<PyComplex>() {
                    put(sink, Offer::Complex(complex.real(), complex.imag()))?;
                } else if has(intern!(py, "__index__"))? {
                    offer_integer(object, sink)?;
                } else if let Some(scalar) = array::scalar(object).or_carry(py)? {
                    self.inner(&scalar).offer_with_lock(sink)?;
                } else if (want == Want::Float || object.is_instance_of::<PyFloat>())
                    && has(intern!(py, "__float__"))?
                {
                    put(sink, Offer::Float(object.extract().or_carry(py)?))?;
                } else {
                    return Ok(false);
                }
            }
            Want::Text if has(intern!(py, "__fspath__"))? => {
                let path = object.call_method0(intern!(py, "__fspath__")).or_carry(py)?;
                self.inner(&path).offer_with_lock(sink)?;
            }
            Want::Record if let Ok(mapping) = object.cast::<PyMapping>() => {
                let copy = PyDict::new(py);
                copy.update(mapping).or_carry(py)?;
                self.offer_members(&copy, false, sink)?;
            }
            Want::Record if has(intern!(py, "__dict__"))? && !host::is_handle(object).or_carry(py)? => {
                let members =
                    members_of(object.clone()).and_then(|members| Ok(members.cast_into::<PyDict>()?));
                self.offer_members(&members.or_carry(py)?, true, sink)?;
            }
            Want::Elements | Want::Record | Want::Text if is_sequence(object) => {
                self.offer_elements(false, sink)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn offer_members(&self, dict: &Bound<'py, PyDict>, is_writable: bool, sink: &mut dyn Sink) -> Result<()> {
        let py = dict.py();
        let members = &|visit: &mut Visit| {
            gil::hold();
            let (mut position, mut name, mut value) = (0, std::ptr::null_mut(), std::ptr::null_mut());
            // SAFETY: each step checks the position against the dict as it is then, and gives live objects.
            while unsafe { ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut name, &mut value) } != 0 {
                // SAFETY: as above.
                let [name, value] =
                    [name, value].map(|object| unsafe { Bound::from_borrowed_ptr(py, object) });
                let name = name
                    .cast::<PyString>()
                    .map_err(|_| Error::Signature("a struct's keys must be strings".into()))?;
                self.visit(visit, name.to_str().or_carry(py)?, &value)?;
            }
            Ok(())
        };
        put(sink, Offer::Record { members, is_writable })
    }

    fn offer_elements(&self, is_writable: bool, sink: &mut dyn Sink) -> Result<()> {
        let (object, py) = (&*self.object, self.object.py());
        let element = &|index: usize, sink: &mut dyn Sink| {
            gil::hold();
            // SAFETY: the result is a new reference, or null with an exception.
            let element = unsafe {
                Bound::from_owned_ptr_or_err(py, ffi::PySequence_GetItem(object.as_ptr(), index as isize))
            };
            let element = element.or_carry(py)?;
            // SAFETY: the element is alive.
            if unsafe {
                ffi::Py_REFCNT(element.as_ptr()) == 1 && ffi::PyObject_CheckBuffer(element.as_ptr()) != 0
            } {
                self.scratch.borrow_mut().push(Box::new(element.clone().unbind()));
            }
            self.inner(&element).offer_with_lock(sink)
        };
        put(sink, Offer::List { length: object.len().or_carry(py)?, element, is_writable })
    }

    fn visit(&self, visit: &mut Visit, name: &str, value: &Bound<'py, PyAny>) -> Result<()> {
        let result = visit(name, &self.inner(value));
        gil::hold();
        result
    }
}

impl Want {
    fn of(sink: &dyn Sink) -> Self {
        let Some((debug, ty)) = sink.expected() else { return Self::Anything };
        match *debug[ty].kind() {
            Kind::Float(_) | Kind::Complex(_) => Self::Float,
            Kind::Bool | Kind::Integer { .. } | Kind::Enum(_) | Kind::Void => Self::Number,
            Kind::Array { .. } => Self::Elements,
            Kind::Record(_) => Self::Record,
            Kind::Pointer { target, .. } => match debug[target].kind() {
                Kind::Void | Kind::Opaque | Kind::Function(_) => Self::Opaque,
                Kind::Record(_) => Self::Record,
                _ if debug.is_text(target) => Self::Text,
                _ => Self::Elements,
            },
            Kind::Function(_) | Kind::Opaque => Self::Opaque,
        }
    }
}

/// A sink can run guest code, so the lock must be taken back after it.
#[inline]
pub fn put(sink: &mut dyn Sink, offer: Offer) -> Result<()> {
    let result = sink.put(offer);
    gil::hold();
    result
}

/// [`put`] as a sink.
struct Holding<'a>(&'a mut dyn Sink);

impl Sink for Holding<'_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        put(self.0, offer)
    }
}

fn offer_integer(object: &Bound<'_, PyAny>, sink: &mut dyn Sink) -> Result<()> {
    let py = object.py();
    let offer = match object.extract::<i64>() {
        Ok(integer) => Offer::Integer(integer.into()),
        Err(failure) if !failure.is_instance_of::<PyOverflowError>(py) => return Err(failure).or_carry(py),
        _ if let Ok(integer) = object.extract() => Offer::Integer(integer),
        _ if let Ok(integer) = object.extract() => Offer::Huge(integer),
        _ if Want::of(sink) == Want::Float => Offer::Float(object.extract().or_carry(py)?),
        _ => return Err(Error::Range("an integer of more than 128 bits does not fit".into())),
    };
    put(sink, offer)
}

fn offer_text(text: &Bound<'_, PyString>, sink: &mut dyn Sink) -> Result<()> {
    if let Ok(text) = text.to_str() {
        return put(sink, Offer::Text(text.as_bytes()));
    }
    // This is how Python holds a file's name that is not UTF-8.
    let bytes = text
        .call_method1("encode", ("utf-8", "surrogateescape"))
        .and_then(|bytes| bytes.extract::<Vec<u8>>());
    put(sink, Offer::Text(&bytes.or_carry(text.py())?))
}

fn is_sequence(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: this only looks at the object's type.
    unsafe { ffi::PySequence_Check(object.as_ptr()) != 0 }
}

fn part<'py>(whole: Bound<'py, PyAny>, step: &Step) -> PyResult<Bound<'py, PyAny>> {
    match step {
        Step::Index(index) => whole.get_item(index),
        Step::Member(name) => members_of(whole)?.get_item(name),
    }
}

/// Something that has the members of `record` as its items.
fn members_of(record: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    if record.is_exact_instance_of::<Struct>() || record.cast::<PyMapping>().is_ok() {
        return Ok(record);
    }
    record.getattr(intern!(record.py(), "__dict__"))
}
