//! `stockade.Function`. A PyO3 class would get its arguments in a tuple, which takes as long as a whole call.

use std::ffi::{c_int, c_uint, c_void};
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use pyo3::ffi::{self, PyObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};

use crate::function::Callee;

/// The stable ABI names these from Python 3.12 on, and 3.11 has the same.
const HAS_VECTORCALL: c_uint = 1 << 11;
const COUNT_MASK: usize = usize::MAX >> 1;
unsafe extern "C" {
    fn PyVectorcall_Call(
        function: *mut PyObject,
        arguments: *mut PyObject,
        keywords: *mut PyObject,
    ) -> *mut PyObject;
}

#[repr(C)]
struct Function {
    head: PyObject,
    vectorcall: ffi::vectorcallfunc,
    /// A [`Callee`], never null.
    target: *mut PyObject,
    dict: *mut PyObject,
}

pub fn function_type(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static TYPE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    TYPE.get_or_try_init(py, || make_type(py)).map(|class| class.bind(py))
}

pub fn function(callee: Callee, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let target = Bound::new(py, callee)?;
    // SAFETY: the memory is zeroed and has the type's size, and nothing runs before it is filled in.
    unsafe {
        let object =
            Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(function_type(py)?.as_type_ptr(), 0))?;
        let function = object.as_ptr().cast::<Function>();
        (&raw mut (*function).vectorcall).write(call);
        (*function).target = target.into_ptr();
        Ok(object)
    }
}

pub fn callee_of<'a>(object: &'a Bound<'_, PyAny>) -> Option<&'a Callee> {
    let py = object.py();
    // SAFETY: the object is a function, and holds its target.
    object.is_exact_instance(function_type(py).ok()?).then(|| unsafe { target_of(py, object.as_ptr()) })
}

#[inline]
unsafe fn target_of<'a>(py: Python<'_>, function: *mut PyObject) -> &'a Callee {
    // SAFETY: the caller passes a function that lives for `'a`.
    unsafe {
        &*std::ptr::from_ref(
            Borrowed::from_ptr(py, (*function.cast::<Function>()).target).cast_unchecked::<Callee>().get(),
        )
    }
}

unsafe extern "C" fn call(
    function: *mut PyObject,
    start: *const *mut PyObject,
    count: usize,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the interpreter holds its lock, the function and the arguments.
    unsafe {
        let py = Python::assume_attached();
        let (callee, count) = (target_of(py, function), count & COUNT_MASK);
        let arguments = if count == 0 { &[] } else { std::slice::from_raw_parts(start, count) };
        let result = catch_unwind(AssertUnwindSafe(|| {
            if !names.is_null() {
                return Python::attach_unchecked(|py| {
                    into_raw(call_with_keywords(py, function, start, count, names))
                });
            }
            let in_general = || Python::attach_unchecked(|py| into_raw(callee.call(py, arguments)));
            callee.call_quickly(py, arguments).unwrap_or_else(in_general)
        }));
        result
            .unwrap_or_else(|_| into_raw(Err(PanicException::new_err("Stockade failed; please report this"))))
    }
}

#[inline]
pub fn into_raw(result: PyResult<Bound<'_, PyAny>>) -> *mut PyObject {
    result.map_or_else(restore, Bound::into_ptr)
}

/// Only during a call, which holds the interpreter's lock.
#[cold]
pub fn restore(exception: PyErr) -> *mut PyObject {
    // SAFETY: see above.
    unsafe { Python::attach_unchecked(|py| exception.restore(py)) };
    null_mut()
}

#[cold]
unsafe fn call_with_keywords(
    py: Python<'_>,
    function: *mut PyObject,
    start: *const *mut PyObject,
    count: usize,
    names: *mut PyObject,
) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: the names are a tuple, and their values follow the other arguments.
    unsafe {
        let argument = |position: usize| Bound::from_borrowed_ptr(py, *start.add(position));
        let keywords = PyDict::new(py);
        for (name, position) in
            Bound::from_borrowed_ptr(py, names).cast_into_unchecked::<PyTuple>().iter().zip(count..)
        {
            keywords.set_item(name, argument(position))?;
        }
        let arguments = PyTuple::new(py, (0..count).map(argument))?;
        Bound::from_borrowed_ptr(py, function).call_method(
            "__call_with_keywords__",
            arguments,
            Some(&keywords),
        )
    }
}

unsafe extern "C" fn traverse(object: *mut PyObject, visit: ffi::visitproc, state: *mut c_void) -> c_int {
    // SAFETY: the collector passes a function.
    unsafe {
        let function = object.cast::<Function>();
        let parts = [(*function).target, (*function).dict, ffi::Py_TYPE(object).cast()];
        parts
            .into_iter()
            .filter(|part| !part.is_null())
            .map(|part| visit(part, state))
            .find(|&it| it != 0)
            .unwrap_or(0)
    }
}

unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: the last reference to a function has gone, and it owns these three.
    unsafe {
        ffi::PyObject_GC_UnTrack(object.cast());
        let function = object.cast::<Function>();
        let parts = [(*function).target, (*function).dict, ffi::Py_TYPE(object).cast()];
        ffi::PyObject_GC_Del(object.cast());
        parts.into_iter().for_each(|part| ffi::Py_XDECREF(part));
    }
}

fn make_type(py: Python<'_>) -> PyResult<Py<PyType>> {
    let member = |name: &'static std::ffi::CStr, type_code, offset: usize| ffi::PyMemberDef {
        name: name.as_ptr(),
        type_code,
        offset: offset as isize,
        flags: ffi::Py_READONLY,
        doc: null(),
    };
    let mut members = [
        member(c"__vectorcalloffset__", ffi::Py_T_PYSSIZET, offset_of!(Function, vectorcall)),
        member(c"__dictoffset__", ffi::Py_T_PYSSIZET, offset_of!(Function, dict)),
        member(c"__target__", ffi::Py_T_OBJECT_EX, offset_of!(Function, target)),
        ffi::PyMemberDef::default(),
    ];
    let dict = ffi::PyGetSetDef {
        name: c"__dict__".as_ptr(),
        get: Some(ffi::PyObject_GenericGetDict),
        ..Default::default()
    };
    // The type copies its members, but not these.
    let properties = Box::leak(Box::new([dict, ffi::PyGetSetDef::default()]));
    let mut slots = [
        (ffi::Py_tp_members, members.as_mut_ptr().cast()),
        (ffi::Py_tp_getset, properties.as_mut_ptr().cast()),
        (ffi::Py_tp_call, PyVectorcall_Call as *mut c_void),
        (ffi::Py_tp_traverse, traverse as *mut c_void),
        (ffi::Py_tp_dealloc, deallocate as *mut c_void),
        (0, null_mut()),
    ]
    .map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc });
    let mut specification = ffi::PyType_Spec {
        name: c"stockade.Function".as_ptr(),
        basicsize: size_of::<Function>() as c_int,
        itemsize: 0,
        flags: (ffi::Py_TPFLAGS_HAVE_GC | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION) as c_uint | HAS_VECTORCALL,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: the specification describes `Function`, and the result is a new type or null with an exception.
    unsafe {
        Ok(Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut specification))?
            .cast_into_unchecked()
            .unbind())
    }
}
