//! The buffer protocol and DLPack, in both directions.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::rc::Rc;

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyMemoryView};
use pyo3::{ffi, intern};
use stockade::{Change, Element, Error, Offer, Result, Sink, Source, TensorLayout};

use crate::argument::{Scratch, Want, put};
use crate::error::Carrying;
use crate::pointer::Allocation;

/// Guest memory, for a `memoryview` to show.
#[pyclass(frozen, module = "stockade._native")]
pub struct GuestBytes {
    buffer: stockade::Buffer,
    _allocation: Option<std::sync::Arc<Allocation>>,
}

#[pymethods]
impl GuestBytes {
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let buffer = &this.get().buffer;
        let (start, length, is_read_only) =
            (buffer.as_ptr().cast(), buffer.len() as isize, !buffer.is_writable());
        // SAFETY: the pages stay mapped while the buffer lives, and the view holds a reference to it.
        match unsafe {
            ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, length, is_read_only.into(), flags)
        } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

pub fn memoryview(
    py: Python<'_>,
    buffer: stockade::Buffer,
    allocation: Option<std::sync::Arc<Allocation>>,
) -> PyResult<Bound<'_, PyMemoryView>> {
    PyMemoryView::from(Bound::new(py, GuestBytes { buffer, _allocation: allocation })?.as_any())
}

/// Returns false if `object` is no array.
pub fn offer(object: &Bound<'_, PyAny>, want: Want, scratch: &Scratch, sink: &mut dyn Sink) -> Result<bool> {
    let offered = with_array(object, |array| {
        // A packed function tells bytes from a tensor of them.
        let is_bytes = object.is_instance_of::<PyByteArray>() || object.is_instance_of::<PyMemoryView>();
        let is_tensor = want == Want::Anything && !(is_bytes && array.shape.len() == 1);
        if is_tensor && array.shape.is_empty() && !object.hasattr("__dlpack__").or_carry(object.py())? {
            return Ok(false);
        }
        let gathered = (!array.is_dense()).then(|| array.gather().map(Rc::new)).transpose()?;
        gathered.iter().for_each(|bytes| scratch.borrow_mut().push(Box::new(Rc::clone(bytes))));
        let bytes = gathered.as_deref().map_or_else(|| array.dense_bytes(), Vec::as_slice);
        let data = Data(Offer::Buffer { bytes, element: array.element, is_writable: array.is_writable });
        if !is_tensor {
            return put(sink, data.0).map(|()| true);
        }
        let shape = array.shape.iter().map(|&length| length as u64).collect();
        let layout = TensorLayout { element: array.element, shape, strides: None };
        put(sink, Offer::Tensor { layout: &layout, data: &data }).map(|()| true)
    });
    Ok(offered? == Some(true))
}

/// Brings the guest's writes back.
pub fn update(object: &Bound<'_, PyAny>, change: Change) -> Result<()> {
    let updated = with_array(object, |array| {
        if !array.is_writable {
            return Err(Error::Signature("it became read-only during the call".into()));
        } else if array.is_dense() {
            // SAFETY: the exporter keeps these bytes, and nothing else runs meanwhile.
            return change.copy_to(unsafe { std::slice::from_raw_parts_mut(array.start(), array.size()) });
        }
        let mut bytes = array.blank()?;
        change.copy_to(&mut bytes)?;
        let mut items = bytes.chunks_exact(array.item_size);
        array.for_each_item(&mut |place| {
            if let Some(item) = items.next() {
                // SAFETY: each place is an item of the array.
                unsafe { place.copy_from(item.as_ptr(), item.len()) };
            }
        });
        Ok(())
    });
    updated?.ok_or_else(|| Error::Signature("it cannot take the guest's writes".into()))
}

/// The Python number for one of NumPy's.
pub fn scalar<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = object.py();
    if !object.getattr_opt(intern!(py, "ndim"))?.map_or(Ok(false), |dimensions| dimensions.eq(0))? {
        return Ok(None);
    }
    // A `long double` is its own item.
    let item = object.call_method0(intern!(py, "item"))?;
    Ok(Some(item).filter(|item| !item.get_type().is(object.get_type())))
}

struct Data<'a>(Offer<'a>);

impl Source for Data<'_> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.put(self.0)
    }
}

/// The memory of a Python object, while its exporter holds it still.
struct Array<'a> {
    data: *mut u8,
    element: Element,
    item_size: usize,
    shape: &'a [isize],
    /// In bytes. Empty for rows with no gaps.
    strides: &'a [isize],
    is_writable: bool,
}

impl Array<'_> {
    fn size(&self) -> usize {
        self.shape.iter().fold(self.item_size, |size, &length| size.saturating_mul(length as usize))
    }

    fn start(&self) -> *mut u8 {
        if self.size() == 0 { std::ptr::dangling_mut() } else { self.data }
    }

    fn is_dense(&self) -> bool {
        let mut dimensions = self.shape.iter().zip(self.strides).rev();
        let step = |size: isize, (&length, &stride): (&isize, &isize)| {
            (length == 1 || stride == size).then(|| size * length)
        };
        self.size() == 0 || dimensions.try_fold(self.item_size as isize, step).is_some()
    }

    fn dense_bytes(&self) -> &[u8] {
        // SAFETY: a dense array has that many bytes.
        unsafe { std::slice::from_raw_parts(self.start(), self.size()) }
    }

    /// With a stride of zero, an array can be of any size.
    fn blank(&self) -> Result<Vec<u8>> {
        let too_large = |_| Error::Range("the array does not fit in a guest's 4 GiB".into());
        u32::try_from(self.size()).map(|size| vec![0; size as usize]).map_err(too_large)
    }

    fn gather(&self) -> Result<Vec<u8>> {
        let mut bytes = self.blank()?;
        let mut items = bytes.chunks_exact_mut(self.item_size);
        self.for_each_item(&mut |place| {
            if let Some(item) = items.next() {
                // SAFETY: each place is an item of the array.
                unsafe { place.copy_to(item.as_mut_ptr(), item.len()) };
            }
        });
        Ok(bytes)
    }

    /// In row-major order.
    fn for_each_item(&self, visit: &mut impl FnMut(*mut u8)) {
        let (Some((&length, shape)), Some((&stride, strides))) =
            (self.shape.split_first(), self.strides.split_first())
        else {
            return visit(self.data);
        };
        for index in 0..length {
            Self { data: self.data.wrapping_offset(index * stride), shape, strides, ..*self }
                .for_each_item(visit);
        }
    }
}

fn with_array<T>(object: &Bound<'_, PyAny>, act: impl FnOnce(&Array) -> Result<T>) -> Result<Option<T>> {
    struct Exported(ffi::Py_buffer);
    impl Drop for Exported {
        fn drop(&mut self) {
            // SAFETY: a view that was never filled has no object, and is left alone.
            unsafe { ffi::PyBuffer_Release(&mut self.0) };
        }
    }

    let py = object.py();
    // SAFETY: this only looks at the object's type.
    if unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } == 0 {
        let Some(export) = object.getattr_opt(intern!(py, "__dlpack__")).or_carry(py)? else {
            return Ok(None);
        };
        return with_dlpack(&export.call0().or_carry(py)?, act).map(Some);
    }
    let mut exported = Exported(ffi::Py_buffer::new());
    // SAFETY: the view stays where it is until it is released, and so do the lists that it points at.
    unsafe {
        if ffi::PyObject_GetBuffer(object.as_ptr(), &mut exported.0, ffi::PyBUF_RECORDS_RO) != 0 {
            return Err(PyErr::fetch(py)).or_carry(py);
        }
        let view = &exported.0;
        let array = Array {
            data: view.buf.cast(),
            element: element_of(view.format, view.itemsize)?,
            item_size: view.itemsize as usize,
            shape: list(view.shape, view.ndim),
            strides: list(view.strides, view.ndim),
            is_writable: view.readonly == 0,
        };
        act(&array).map(Some)
    }
}

/// The start of DLPack's `DLManagedTensor`.
#[repr(C)]
struct DlTensor {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: i32,
    element: Element,
    shape: *const isize,
    strides: *const isize,
    byte_offset: usize,
}

/// The capsule is not consumed, so it frees the tensor itself.
fn with_dlpack<T>(capsule: &Bound<'_, PyAny>, act: impl FnOnce(&Array) -> Result<T>) -> Result<T> {
    const CPU: i32 = 1;
    let py = capsule.py();
    // SAFETY: a capsule of this name holds a tensor, which lives as long as it does.
    unsafe {
        let tensor = ffi::PyCapsule_GetPointer(capsule.as_ptr(), c"dltensor".as_ptr()).cast::<DlTensor>();
        let tensor = tensor.as_ref().ok_or_else(|| PyErr::fetch(py)).or_carry(py)?;
        if tensor.device[0] != CPU {
            return Err(Error::Signature(
                "a guest cannot reach the tensor's device; copy it to the CPU".into(),
            ));
        } else if (usize::from(tensor.element.bits) * usize::from(tensor.element.lanes)) % 8 != 0 {
            return Err(Error::Signature(format!(
                "{} takes no whole bytes; view the tensor as uint8",
                tensor.element
            )));
        }
        let item_size = tensor.element.size();
        let strides: Vec<_> =
            list(tensor.strides, tensor.dimensions).iter().map(|it| it * item_size as isize).collect();
        act(&Array {
            data: tensor.data.cast::<u8>().wrapping_add(tensor.byte_offset),
            element: tensor.element,
            item_size,
            shape: list(tensor.shape, tensor.dimensions),
            strides: &strides,
            is_writable: true,
        })
    }
}

unsafe fn list<'a>(start: *const isize, length: c_int) -> &'a [isize] {
    // SAFETY: the caller vouches for the length.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length as usize) } }
}

/// Reads a format of the `struct` module. Records and strings count as their bytes.
unsafe fn element_of(format: *const c_char, size: isize) -> Result<Element> {
    // SAFETY: the caller passes null or a C string.
    let format = if format.is_null() { b"B" } else { unsafe { CStr::from_ptr(format) }.to_bytes() };
    let refuse =
        |why: &str| Err(Error::Signature(format!("a buffer of format `{}` {why}", format.escape_ascii())));
    // The names of a record's members stand between colons.
    let mut codes = format.split(|&byte| byte == b':').step_by(2).flatten();
    let code = match format
        .strip_prefix(b"@")
        .or(format.strip_prefix(b"="))
        .or(format.strip_prefix(b"<"))
        .unwrap_or(format)
    {
        b"B" | b"c" | b"H" | b"I" | b"L" | b"Q" | b"N" => Element::UNSIGNED,
        b"b" | b"h" | b"i" | b"l" | b"q" | b"n" => Element::SIGNED,
        b"e" | b"f" | b"d" | b"g" => Element::FLOAT,
        b"Zf" | b"Zd" | b"F" | b"D" => Element::COMPLEX,
        b"?" => Element::BOOL,
        _ if codes.clone().any(|code| b"OPzZ&X".contains(code)) => {
            return refuse("holds pointers of the host's");
        }
        _ if codes.any(|code| b">!".contains(code)) => return refuse("is big-endian; convert it first"),
        _ => return Ok(Element::BYTE),
    };
    u8::try_from(8 * size).map_or_else(|_| refuse("has too wide items"), |bits| Ok(Element::new(code, bits)))
}
