//! A pointer into a guest, through which Python reads and writes in place.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::{PyAttributeError, PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyMemoryView, PySlice, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};
use stockade::types::Kind;
use stockade::{Error, TypedPointer, Value};

use crate::argument::{Argument, Scratch};
use crate::error::Raising;
use crate::function::{Callee, Target};
use crate::instance::{Epoch, Instance};
use crate::structure::generic_attribute;
use crate::{array, value, vectorcall};

/// A pointer into a guest. Its items are the elements, and its attributes the members of a struct.
#[pyclass(frozen, module = "stockade")]
pub struct Pointer {
    instance: Py<Instance>,
    pub typed: TypedPointer,
    pub epoch: Epoch,
    pub allocation: Option<Arc<Allocation>>,
}

/// A block of `stockade.new`. A finaliser must not call the guest, so the next such block frees it.
pub struct Allocation {
    pub block: (Epoch, stockade::Pointer),
    pub garbage: Garbage,
}

pub type Garbage = Arc<Mutex<Vec<(Epoch, stockade::Pointer)>>>;

impl Drop for Allocation {
    fn drop(&mut self) {
        self.garbage.lock().unwrap_or_else(PoisonError::into_inner).push(self.block);
    }
}

impl Pointer {
    pub fn new(instance: &Bound<'_, Instance>, typed: TypedPointer) -> Self {
        Self { instance: instance.clone().unbind(), typed, epoch: instance.get().epoch(), allocation: None }
    }

    pub fn for_use_in(&self, instance: &Bound<'_, Instance>) -> stockade::Result<&TypedPointer> {
        if !self.instance.is(instance) {
            Err(Error::Signature("the pointer belongs to another library".into()))
        } else if !instance.get().is_current(self.epoch) {
            Err(Error::Memory("the pointer is from before stockade.reset, so what it led to is gone".into()))
        } else {
            Ok(&self.typed)
        }
    }

    /// A struct or an array stays in place, so that writes to its parts reach the guest.
    pub fn load<'py>(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let target = self.typed.target();
        let is_text = target.debug_info().is_text(target.id());
        let stays = match (self.typed.is_single(), self.typed.length()) {
            (true, _) => matches!(target.kind(), Kind::Record(record) if record.variants.is_none()),
            (false, length) => !is_text || length.is_none(),
        };
        if stays { self.into_bound_py_any(py) } else { read(py, &self) }
    }

    pub fn store(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let instance = self.instance.bind(value.py());
        let scratch = Scratch::default();
        self.with(value.py(), |typed, context| {
            typed.write(context, Argument::new(instance, value.as_borrowed(), &scratch))
        })
    }

    fn with<T>(
        &self,
        py: Python<'_>,
        act: impl FnOnce(&TypedPointer, &mut stockade::Context) -> stockade::Result<T>,
    ) -> PyResult<T> {
        let typed = self.for_use_in(self.instance.bind(py)).or_raise(py)?;
        self.instance.get().enter(py, |context, _| act(typed, context))
    }

    fn derived(&self, py: Python<'_>, typed: TypedPointer) -> Self {
        Self {
            instance: self.instance.clone_ref(py),
            typed,
            epoch: self.epoch,
            allocation: self.allocation.clone(),
        }
    }

    fn element(&self, py: Python<'_>, index: i64) -> PyResult<Self> {
        let index =
            if index < 0 { index.saturating_add(self.typed.length().unwrap_or(0).into()) } else { index };
        match self.typed.at(index) {
            Err(Error::Range(text)) => Err(PyIndexError::new_err(text)),
            other => Ok(self.derived(py, other.or_raise(py)?)),
        }
    }

    fn member(&self, py: Python<'_>, name: &str) -> PyResult<Self> {
        let member = self.typed.member(name).map_err(|error| PyAttributeError::new_err(error.to_string()))?;
        Ok(self.derived(py, member))
    }

    fn indices(&self, slice: &Bound<'_, PySlice>) -> PyResult<impl ExactSizeIterator<Item = i64> + use<>> {
        let length = match self.typed.length() {
            Some(length) => length,
            None => slice.getattr("stop")?.extract().map_err(|_| unknown_length())?,
        };
        let indices = slice.indices(length as isize)?;
        Ok((0..indices.slicelength).map(move |step| (indices.start + step as isize * indices.step) as i64))
    }
}

#[pymethods]
impl Pointer {
    fn __getattribute__<'py>(
        this: &Bound<'py, Self>,
        name: &Bound<'py, PyString>,
    ) -> PyResult<Bound<'py, PyAny>> {
        match name.to_str()? {
            text if text.starts_with("__") && text.ends_with("__") => generic_attribute(this, name),
            text => this.get().member(this.py(), text)?.load(this.py()),
        }
    }

    /// PyO3 comes here after an `AttributeError`, and would otherwise replace its message.
    fn __getattr__<'py>(this: &Bound<'py, Self>, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        Self::__getattribute__(this, name)
    }

    fn __setattr__(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.member(value.py(), name)?.store(value)
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = key.py();
        if let Ok(slice) = key.cast::<PySlice>() {
            let elements = self.indices(slice)?.map(|index| self.element(py, index)?.load(py));
            elements.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        } else if let Ok(name) = key.cast::<PyString>() {
            self.member(py, name.to_str()?)?.load(py)
        } else {
            self.element(py, key.extract()?)?.load(py)
        }
    }

    fn __setitem__(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = key.py();
        if let Ok(slice) = key.cast::<PySlice>() {
            let (indices, values) = (self.indices(slice)?, value.try_iter()?.collect::<PyResult<Vec<_>>>()?);
            if indices.len() != values.len() {
                return Err(PyValueError::new_err(format!(
                    "{} values do not fill a slice of {}",
                    values.len(),
                    indices.len()
                )));
            }
            indices.zip(values).try_for_each(|(index, value)| self.element(py, index)?.store(&value))
        } else if let Ok(name) = key.cast::<PyString>() {
            self.member(py, name.to_str()?)?.store(value)
        } else {
            self.element(py, key.extract()?)?.store(value)
        }
    }

    fn __len__(&self) -> PyResult<usize> {
        self.typed.length().map(|length| length as usize).ok_or_else(unknown_length)
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.__getitem__(&PySlice::full(py))?.try_iter()
    }

    #[pyo3(signature = (*arguments))]
    fn __call__<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let py = arguments.py();
        let function = self.with(py, |typed, context| typed.function(context))?;
        vectorcall::function(Callee::new(self.instance.bind(py), Target::Typed(function)), py)?
            .call1(arguments)
    }

    fn __add__(&self, py: Python<'_>, count: i64) -> PyResult<Self> {
        let loose = |address| TypedPointer::new(address, self.typed.target().clone());
        Ok(self.derived(py, loose(loose(self.typed.address()).at(count).or_raise(py)?.address())))
    }

    fn __sub__<'py>(&self, other: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = other.py();
        let Ok(other) = other.cast::<Self>() else {
            return self.__add__(py, other.extract::<i64>()?.saturating_neg())?.into_bound_py_any(py);
        };
        let offset = |pointer: &Self| i64::from(pointer.typed.address().0 as u32);
        ((offset(self) - offset(other.get())) / self.typed.target().size().max(1) as i64)
            .into_bound_py_any(py)
    }

    fn __int__(&self) -> u64 {
        self.typed.address().0
    }

    fn __bool__(&self) -> bool {
        !self.typed.address().is_null()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.instance.is(&other.instance) && self.typed == other.typed
    }

    fn __hash__(&self) -> u64 {
        self.typed.address().0
    }

    fn __dir__(&self) -> Vec<&str> {
        self.typed.target().member_names()
    }

    /// It shows what it leads to where that is known to be there, and is short.
    fn __repr__(&self, py: Python<'_>) -> String {
        const MAX_SHOWN: u64 = 256;
        let count = self.typed.length().map(u64::from).or(self.typed.is_single().then_some(1));
        let is_shown = count.is_some_and(|count| count * self.typed.target().size() <= MAX_SHOWN);
        let value = is_shown.then(|| self.with(py, |typed, context| typed.read(context)).ok()).flatten();
        format!(
            "<stockade.Pointer {}{}>",
            self.typed,
            value.map(|value| format!(" -> {value}")).unwrap_or_default()
        )
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err("a pointer belongs to one isolate; pickle stockade.read(pointer) instead"))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.instance)
    }
}

/// A copy of what the pointer leads to: one value, or all of an array.
#[pyfunction]
pub fn read<'py>(py: Python<'py>, pointer: &Pointer) -> PyResult<Bound<'py, PyAny>> {
    value::to_python(pointer.instance.bind(py), &pointer.with(py, |typed, context| typed.read(context))?)
}

/// The C string that the pointer leads to: `bytes` unless it is UTF-8.
#[pyfunction]
pub fn string<'py>(py: Python<'py>, pointer: &Pointer) -> PyResult<Bound<'py, PyAny>> {
    let mut bytes = pointer.with(py, |typed, context| match typed.length() {
        Some(length) => typed.bytes(context, length as usize),
        None => Ok(context.read_c_string(typed.address())?.into_bytes()),
    })?;
    bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    let value = String::from_utf8(bytes).map_or_else(|other| Value::Bytes(other.into_bytes()), Value::Text);
    value::to_python(pointer.instance.bind(py), &value)
}

/// `size` bytes of the guest's, in place; by default, all that the pointer is known to lead to.
#[pyfunction]
#[pyo3(signature = (pointer, size = None))]
pub fn view<'py>(
    py: Python<'py>,
    pointer: &Pointer,
    size: Option<usize>,
) -> PyResult<Bound<'py, PyMemoryView>> {
    let count = pointer.typed.length().or(pointer.typed.is_single().then_some(1));
    let known = count.map(|count| count as usize * pointer.typed.target().size() as usize);
    let size = size.or(known).ok_or_else(unknown_length)?;
    let buffer = pointer.with(py, |typed, context| context.view(typed.address(), size))?;
    array::memoryview(py, buffer, pointer.allocation.clone())
}

/// The same address as a pointer of another type, such as `"struct node *"`, perhaps to `count` elements.
#[pyfunction]
#[pyo3(signature = (pointer, r#type, *, count = None))]
pub fn cast(py: Python<'_>, pointer: &Pointer, r#type: &str, count: Option<u32>) -> PyResult<Pointer> {
    let ty = pointer.instance.get().module.type_named(r#type).or_raise(py)?;
    let &Kind::Pointer { target, .. } = ty.kind() else {
        return Err(PyTypeError::new_err(format!("`{type}` is no pointer type; write `{type} *`")));
    };
    let typed = TypedPointer::new(pointer.typed.address(), ty.other(target));
    Ok(pointer.derived(py, count.into_iter().fold(typed, TypedPointer::with_length)))
}

fn unknown_length() -> PyErr {
    PyTypeError::new_err("the number of elements is unknown; give an end, a size, or stockade.cast's count")
}
