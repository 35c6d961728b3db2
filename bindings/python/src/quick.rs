//! The short way for the commonest calls: numbers, small structs, strings, bytes, pointers and callbacks.
//!
//! The `stockade` crate says where each number goes. This takes only exact built-in types whose values plainly
//! fit, and leaves all else, each error too, to the general way.

use std::cell::Cell;
use std::mem::MaybeUninit;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyString;
use smol_str::SmolStr;
use stockade::flat::{FlatFunction, Frame, Pointee, Scratch, Shape};
use stockade::types::Kind;
use stockade::{Context, DynamicFunction, Element, Result, ScalarType, Type};

use crate::argument::{self, Argument};
use crate::gil::{self, Locked};
use crate::instance::Instance;
use crate::pointer::Pointer;
use crate::structure::{Members, Struct};
use crate::{value, vectorcall};

const MAX_COPIES: usize = 4;
/// Below what the guest's stack takes for one copy.
const MAX_COPY_SIZE: usize = 8 << 10;

pub struct Quick {
    function: FlatFunction,
    parameters: Box<[Part]>,
    result: Part,
}

/// Offsets are in bytes, in a [`Frame`].
enum Part {
    Void,
    /// `unused` is the number of bits that it leaves in a word.
    Integer {
        offset: usize,
        unused: u32,
        is_signed: bool,
    },
    Bool {
        offset: usize,
    },
    Float {
        offset: usize,
    },
    Double {
        offset: usize,
    },
    Record(Type, Box<[Member]>),
    Pointer(usize, Box<PointerPart>),
}

struct Member {
    name: SmolStr,
    key: Py<PyString>,
    part: Part,
}

struct PointerPart {
    to: Pointee,
    takes_bytes: bool,
    is_function: bool,
    /// The last callable, [`Instance::kept_version`] then, and its function pointer.
    recent: Locked<Cell<(usize, u64, u64)>>,
}

/// Bytes that are yet to go to the guest's stack.
#[derive(Clone, Copy)]
struct Pending {
    offset: usize,
    object: *mut PyObject,
    bytes: *const [u8],
    /// Whether the object is a `bytearray` that gets the guest's writes.
    comes_back: bool,
}

struct Call<'a, 'py> {
    instance: &'a Bound<'py, Instance>,
    frame: &'a mut Frame,
    copies: &'a mut [MaybeUninit<Pending>; MAX_COPIES],
    copy_count: usize,
}

impl Quick {
    pub fn new(py: Python<'_>, function: &DynamicFunction) -> Option<Self> {
        let flat = function.flat()?;
        let shapes = flat.parameters().iter().zip(function.parameters());
        let parameters =
            shapes.map(|(shape, (_, ty))| Part::new(py, shape, ty, false)).collect::<Option<_>>()?;
        let result = Part::new(py, flat.result(), function.result(), true)?;
        Some(Self { function: flat, parameters, result })
    }

    /// A new reference, or null with an exception. `None` if the guest was not called.
    #[inline(always)]
    pub fn call(&self, instance: &Bound<'_, Instance>, arguments: &[*mut PyObject]) -> Option<*mut PyObject> {
        if arguments.len() != self.parameters.len() {
            return None;
        }
        let (mut frame, mut copies) = (Frame::default(), [MaybeUninit::uninit(); _]);
        let mut call = Call { instance, frame: &mut frame, copies: &mut copies, copy_count: 0 };
        for (part, &argument) in self.parameters.iter().zip(arguments) {
            // SAFETY: the caller holds its arguments, and the interpreter's lock.
            unsafe {
                match *part {
                    // A register gets the sign in all its bits.
                    Part::Integer { offset, unused, is_signed } => {
                        call.frame.set_word(offset, integer_of(argument, unused, is_signed)?);
                    }
                    _ => call.put(part, argument)?,
                }
            }
        }
        if call.copy_count > 0 || matches!(self.result, Part::Pointer(..)) {
            return self.call_with_memory(&mut call);
        }
        let py = instance.py();
        if let Err(exception) = instance.get().enter(
            py,
            #[inline(always)]
            |context, _| self.function.call_watched(context, &mut frame),
        ) {
            return Some(vectorcall::restore(exception));
        }
        Some(self.result.get(py, &frame))
    }

    #[inline(never)]
    fn call_with_memory(&self, call: &mut Call) -> Option<*mut PyObject> {
        // SAFETY: that many have been written.
        let copies = unsafe { call.copies[..call.copy_count].assume_init_ref() };
        let (instance, frame, py) = (call.instance, &mut *call.frame, call.instance.py());
        let (mut is_called, mut object, mut other) = (false, std::ptr::null_mut(), None);
        let outcome = instance.get().enter(py, |context, _| {
            Scratch::scope(context, |scratch| {
                let mut addresses = [stockade::Pointer::NULL; MAX_COPIES];
                for (copy, address) in copies.iter().zip(&mut addresses) {
                    // SAFETY: the caller holds the object, and a `bytearray` is looked at anew.
                    let Some(room) = scratch.copy(unsafe { &*copy.current_bytes() }) else { return Ok(()) };
                    frame.set_word(copy.offset, room.0);
                    *address = room;
                }
                is_called = true;
                self.function.call_watched(scratch.context, frame)?;
                gil::hold();
                copies
                    .iter()
                    .zip(addresses)
                    .filter(|(copy, _)| copy.comes_back)
                    .try_for_each(|(copy, address)| copy.bring_back(scratch.context, address))?;
                if let Part::Pointer(offset, pointer) = &self.result {
                    let address = stockade::Pointer(frame.word(*offset));
                    match pointer.to.short_text(scratch.context, address, &mut [0; _]) {
                        Some(text) => object = PyString::new(py, text).into_ptr(),
                        None => other = Some(pointer.to.value(scratch.context, address)?),
                    }
                }
                Ok(())
            })
        });
        match (outcome, &other) {
            (Err(exception), _) => Some(vectorcall::restore(exception)),
            (Ok(()), Some(other)) => Some(vectorcall::into_raw(value::to_python(instance, other))),
            (Ok(()), None) => {
                is_called.then(|| if object.is_null() { self.result.get(py, frame) } else { object })
            }
        }
    }
}

impl Part {
    /// An enum that comes back needs its class, which the general way has.
    fn new(py: Python<'_>, shape: &Shape, ty: Type, is_result: bool) -> Option<Self> {
        Some(match *shape {
            _ if is_result && matches!(ty.kind(), Kind::Enum(_)) => return None,
            Shape::Number { offset, ty } => match ty {
                ScalarType::Void => Self::Void,
                ScalarType::Bool => Self::Bool { offset },
                ScalarType::Float => Self::Float { offset },
                ScalarType::Double => Self::Double { offset },
                ScalarType::Integer { bits, is_signed } => {
                    Self::Integer { offset, unused: 64 - u32::from(bits), is_signed }
                }
            },
            Shape::Record(ref shapes) => {
                let member = |(name, shape): &(String, Shape)| {
                    let part =
                        Self::new(py, shape, ty.other(ty.debug_info().member(ty.id(), name)?.ty), is_result)?;
                    Some(Member { name: name.into(), key: PyString::intern(py, name).unbind(), part })
                };
                let members = shapes.iter().map(member).collect::<Option<_>>()?;
                Self::Record(ty, members)
            }
            Shape::Pointer { offset, ref to } => {
                let is_function = matches!(to.target.kind(), Kind::Function(_));
                let (takes_bytes, recent) =
                    (to.is_nullable && to.takes(Element::BYTE), Locked(Cell::default()));
                Self::Pointer(
                    offset,
                    Box::new(PointerPart { to: to.clone(), takes_bytes, is_function, recent }),
                )
            }
        })
    }

    /// A new reference, or null with an exception. A pointer does not come here.
    #[inline(always)]
    fn get(&self, py: Python<'_>, frame: &Frame) -> *mut PyObject {
        let bits = |offset: usize| frame.word(offset) >> (8 * (offset % 8));
        // SAFETY: the thread holds the interpreter's lock.
        unsafe {
            match *self {
                Self::Integer { offset, unused, is_signed: true } => {
                    ffi::PyLong_FromLong((bits(offset) << unused).cast_signed() >> unused)
                }
                Self::Integer { offset, unused, is_signed: false } => {
                    ffi::PyLong_FromUnsignedLong(bits(offset) << unused >> unused)
                }
                Self::Bool { offset } => ffi::PyBool_FromLong((bits(offset) as u8).into()),
                Self::Float { offset } => ffi::PyFloat_FromDouble(f32::from_bits(bits(offset) as u32).into()),
                Self::Double { offset } => ffi::PyFloat_FromDouble(f64::from_bits(bits(offset))),
                Self::Record(ref ty, ref members) => get_record(py, ty, members, frame),
                Self::Void | Self::Pointer(..) => py.None().into_ptr(),
            }
        }
    }
}

#[inline(never)]
fn get_record(py: Python<'_>, ty: &Type, members: &[Member], frame: &Frame) -> *mut PyObject {
    let mut values = Members::with_capacity(members.len());
    for member in members {
        // SAFETY: the result is a new reference, or null with an exception.
        let Some(value) = (unsafe { Bound::from_owned_ptr_or_opt(py, member.part.get(py, frame)) }) else {
            return std::ptr::null_mut();
        };
        values.push((member.name.clone(), value.unbind()));
    }
    vectorcall::into_raw(Bound::new(py, Struct::of_members(ty, values)).map(Bound::into_any))
}

impl Call<'_, '_> {
    /// # Safety
    /// The thread must hold the interpreter's lock, and `object` must outlive the call unless it is a number.
    unsafe fn put(&mut self, part: &Part, object: *mut PyObject) -> Option<()> {
        // SAFETY: the caller vouches for the object, and no conversion can raise for its exact type.
        let (offset, bits) = unsafe {
            match *part {
                Part::Double { offset } => (offset, float_of(object)?.to_bits()),
                Part::Float { offset } => {
                    (offset, Some(float_of(object)? as f32).filter(|it| it.is_finite())?.to_bits().into())
                }
                Part::Integer { offset, unused, is_signed } => {
                    (offset, integer_of(object, unused, is_signed)? << unused >> unused)
                }
                Part::Bool { offset } if ffi::PyBool_Check(object) != 0 => {
                    (offset, (object == ffi::Py_True()).into())
                }
                Part::Bool { offset } => (offset, integer_of(object, 63, false)?),
                Part::Record(_, ref members) => return self.put_record(members, object),
                Part::Pointer(offset, ref pointer) => return self.put_pointer(offset, pointer, object),
                Part::Void => return None,
            }
        };
        self.frame.set_word(offset, self.frame.word(offset) | bits << (8 * (offset % 8)));
        Some(())
    }

    unsafe fn put_record(&mut self, members: &[Member], object: *mut PyObject) -> Option<()> {
        // SAFETY: each member is used while its container is unchanged, as no Python code runs.
        unsafe {
            let (mut position, mut name, mut value) = (0, std::ptr::null_mut(), std::ptr::null_mut());
            if ffi::PyDict_CheckExact(object) != 0 {
                // The names in source code are interned, and mostly in order.
                let mut members = members.iter();
                while ffi::PyDict_Next(object, &mut position, &mut name, &mut value) != 0 {
                    self.put(&members.find(|member| member.key.as_ptr() == name)?.part, value)?;
                }
                return Some(());
            }
            let record = Borrowed::from_ptr(self.instance.py(), object).cast_exact::<Struct>().ok()?;
            let values = record.get().members();
            (values.len() == members.len()).then_some(())?;
            let mut pairs = members.iter().zip(values.iter());
            pairs.try_for_each(|(member, (name, value))| {
                (member.name == *name).then(|| self.put(&member.part, value.as_ptr()))?
            })
        }
    }

    unsafe fn put_pointer(&mut self, offset: usize, part: &PointerPart, object: *mut PyObject) -> Option<()> {
        // SAFETY: the caller vouches for the object, which keeps its bytes.
        unsafe {
            let (mut start, mut length, mut comes_back) = (std::ptr::null_mut(), 0, false);
            if part.to.is_string && part.takes_bytes && ffi::PyUnicode_CheckExact(object) != 0 {
                start = ffi::PyUnicode_AsUTF8AndSize(object, &mut length).cast_mut();
                if start.is_null() {
                    ffi::PyErr_Clear();
                    return None;
                } else if libc::strnlen(start, MAX_COPY_SIZE) != length as usize {
                    return None;
                }
            } else if part.takes_bytes && ffi::PyBytes_CheckExact(object) != 0 {
                ffi::PyBytes_AsStringAndSize(object, &mut start, &mut length);
            } else if part.takes_bytes && ffi::PyByteArray_CheckExact(object) != 0 {
                (start, length, comes_back) =
                    (std::ptr::null_mut(), ffi::PyByteArray_Size(object), !part.to.is_const);
                let earlier = self.copies[..self.copy_count].assume_init_ref();
                earlier.iter().all(|copy| copy.object != object).then_some(())?;
            } else if part.takes_bytes && ffi::PyMemoryView_Check(object) != 0 {
                let address = self.instance.get().address_inside(start_of_bytes(object)?)?;
                self.frame.set_word(offset, address.into());
                return Some(());
            } else {
                let address = self.address_of(part, Borrowed::from_ptr(self.instance.py(), object))?;
                self.frame.set_word(offset, address);
                return Some(());
            }
            let bytes = std::ptr::slice_from_raw_parts(start.cast(), length as usize);
            (bytes.len() <= MAX_COPY_SIZE).then_some(())?;
            self.copies.get_mut(self.copy_count)?.write(Pending { offset, object, bytes, comes_back });
            self.copy_count += 1;
            Some(())
        }
    }

    fn address_of(&self, part: &PointerPart, object: Borrowed<'_, '_, PyAny>) -> Option<u64> {
        if object.is_none() {
            return part.to.is_nullable.then_some(0);
        } else if let Ok(pointer) = object.cast_exact::<Pointer>() {
            let typed = pointer.get().for_use_in(self.instance).ok()?;
            let fits = *typed.target() == part.to.target || *part.to.target.kind() == Kind::Void;
            return (fits && !typed.is_bit_field()).then(|| typed.address().0);
        }
        let (callable, version, address) = part.recent.get();
        if callable == object.as_ptr().addr() && version == self.instance.get().kept_version() {
            return Some(address);
        }
        (part.is_function && object.is_callable()).then(|| self.function_pointer(part, object))?
    }

    #[inline(never)]
    fn function_pointer(&self, part: &PointerPart, object: Borrowed<'_, '_, PyAny>) -> Option<u64> {
        let make = |py: Python<'_>| {
            let (instance, scratch) = (self.instance.get(), argument::Scratch::default());
            instance.collect_if_due(py);
            // SAFETY: the caller holds the object.
            let argument = Argument::new(
                self.instance,
                unsafe { Borrowed::from_ptr(self.instance.py(), object.as_ptr()) },
                &scratch,
            );
            let address = instance.enter(py, |context, _| part.to.pointer_for(context, &argument)).ok()?.0;
            // Another object could take the address of one that is not kept itself, such as a bound method.
            if instance.keeps_itself(&object) {
                part.recent.set((object.as_ptr().addr(), instance.kept_version(), address));
            }
            Some(address)
        };
        // SAFETY: the thread holds the interpreter's lock.
        unsafe { Python::attach_unchecked(make) }
    }
}

impl Pending {
    /// Python code may have resized a `bytearray`, which is marked by a null start.
    unsafe fn current_bytes(&self) -> *const [u8] {
        if !self.bytes.is_null() {
            return self.bytes;
        }
        // SAFETY: the caller holds the object and the interpreter's lock.
        unsafe {
            let length = self.bytes.len().min(ffi::PyByteArray_Size(self.object) as usize);
            std::ptr::slice_from_raw_parts(ffi::PyByteArray_AsString(self.object).cast(), length)
        }
    }

    fn bring_back(&self, context: &Context, address: stockade::Pointer) -> Result<()> {
        // SAFETY: the call holds the `bytearray` and the interpreter's lock.
        let bytes = unsafe { &mut *self.current_bytes().cast_mut() };
        if bytes.len() != self.bytes.len() {
            return Err(stockade::Error::Range("the buffer changed during the call".into()));
        }
        context.read(address, bytes)
    }
}

/// Where a `memoryview` starts, if it has plain bytes with no gaps.
unsafe fn start_of_bytes(object: *mut PyObject) -> Option<usize> {
    let mut view = ffi::Py_buffer::new();
    // SAFETY: the caller passes a live object. A view that was filled has a format, and is released.
    unsafe {
        if ffi::PyObject_GetBuffer(object, &mut view, ffi::PyBUF_ND | ffi::PyBUF_FORMAT) != 0 {
            ffi::PyErr_Clear();
            return None;
        }
        let start = (std::ffi::CStr::from_ptr(view.format) == c"B" && view.len > 0).then(|| view.buf.addr());
        ffi::PyBuffer_Release(&mut view);
        start
    }
}

#[inline(always)]
unsafe fn integer_of(object: *mut PyObject, unused: u32, is_signed: bool) -> Option<u64> {
    let mut overflow = 0;
    // SAFETY: the caller passes a live object, and an exact `int` raises nothing.
    let integer = unsafe {
        (ffi::PyLong_CheckExact(object) != 0).then(|| ffi::PyLong_AsLongAndOverflow(object, &mut overflow))?
    };
    let fits = if is_signed {
        integer << unused >> unused == integer
    } else {
        integer >= 0 && integer.leading_zeros() >= unused
    };
    (overflow == 0 && fits).then_some(integer.cast_unsigned())
}

#[inline(always)]
unsafe fn float_of(object: *mut PyObject) -> Option<f64> {
    // SAFETY: the caller passes a live object, and an exact `float` raises nothing.
    unsafe {
        if ffi::PyFloat_CheckExact(object) != 0 {
            return Some(ffi::PyFloat_AsDouble(object));
        }
        Some(integer_of(object, 0, true)?.cast_signed() as f64)
    }
}
