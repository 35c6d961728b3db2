//! A struct or a union by value.

use std::cell::{Ref, RefCell};

use pyo3::exceptions::{PyAttributeError, PyKeyError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, ffi};
use smallvec::SmallVec;
use smol_str::SmolStr;
use stockade::{Record, Type};

use crate::gil::Locked;
use crate::instance::Instance;
use crate::value;

/// A copy of a struct or a union. Its members are attributes and items, and `dict(struct)` has them all.
#[pyclass(frozen, module = "stockade")]
pub struct Struct {
    name: Name,
    members: Locked<RefCell<Members>>,
}

pub type Members = SmallVec<[(SmolStr, Py<PyAny>); 2]>;

enum Name {
    /// Spelt only when it is shown.
    Type(Type),
    Text(String),
}

impl Struct {
    pub fn of(instance: &Bound<'_, Instance>, record: &Record) -> PyResult<Self> {
        let mut members = Members::with_capacity(record.members().len());
        for (name, member) in record.members() {
            members.push((name.into(), value::to_python(instance, member)?.unbind()));
        }
        let name = record.ty().map_or_else(|| Name::Text("Struct".into()), |ty| Name::Type(ty.clone()));
        Ok(Self { name, members: Locked(members.into()) })
    }

    #[inline]
    pub fn of_members(ty: &Type, members: Members) -> Self {
        Self { name: Name::Type(ty.clone()), members: Locked(members.into()) }
    }

    /// No Python code may run meanwhile.
    #[inline]
    pub fn members(&self) -> Ref<'_, Members> {
        self.members.borrow()
    }

    pub fn member_at<'py>(&self, py: Python<'py>, position: usize) -> Option<(SmolStr, Bound<'py, PyAny>)> {
        crate::gil::hold();
        self.members.borrow().get(position).map(|(name, value)| (name.clone(), value.bind(py).clone()))
    }

    fn member<'py>(&self, py: Python<'py>, name: &str) -> Option<Bound<'py, PyAny>> {
        self.members.borrow().iter().find(|(other, _)| other == name).map(|(_, value)| value.bind(py).clone())
    }

    /// The other readings of a union's bytes go. Returns false if there is no such member.
    fn set(&self, name: &str, value: Py<PyAny>) -> bool {
        let (is_known, overlapped) = match &self.name {
            Name::Type(ty) => (ty.member_names().contains(&name), ty.members_overlapping(name)),
            Name::Text(_) => (false, Vec::new()),
        };
        let mut members = self.members.borrow_mut();
        let (mut gone, staying): (Members, Members) =
            members.drain(..).partition(|(other, _)| overlapped.contains(&other.as_str()));
        *members = staying;
        match members.iter_mut().find(|(other, _)| other == name) {
            Some(member) => gone.push(std::mem::replace(member, (name.into(), value))),
            None if is_known => members.push((name.into(), value)),
            None => return false,
        }
        // Dropping the old values can run Python code.
        drop(members);
        true
    }

    fn title(&self) -> String {
        match &self.name {
            Name::Type(ty) => value::short_name(ty),
            Name::Text(text) => text.clone(),
        }
    }

    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        (0..)
            .map_while(|position| self.member_at(py, position))
            .try_for_each(|(name, value)| dict.set_item(&*name, value))?;
        Ok(dict)
    }

    fn lacks(&self, name: &str) -> String {
        format!("{} has no member {name:?}", self.title())
    }
}

#[pymethods]
impl Struct {
    #[new]
    fn new(name: String, members: &Bound<'_, PyDict>) -> PyResult<Self> {
        let members =
            members.iter().map(|(name, value)| Ok((name.extract::<&str>()?.into(), value.unbind())));
        Ok(Self { name: Name::Text(name), members: Locked(members.collect::<PyResult<Members>>()?.into()) })
    }

    fn __getattribute__<'py>(
        this: &Bound<'py, Self>,
        name: &Bound<'py, PyString>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let text = name.to_str()?;
        match this.get().member(this.py(), text) {
            Some(member) => Ok(member),
            None if text.starts_with("__") => generic_attribute(this, name),
            None => Err(PyAttributeError::new_err(this.get().lacks(text))),
        }
    }

    /// PyO3 comes here after an `AttributeError`, and would otherwise replace its message.
    fn __getattr__<'py>(this: &Bound<'py, Self>, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        Self::__getattribute__(this, name)
    }

    fn __setattr__(&self, name: &str, value: Py<PyAny>) -> PyResult<()> {
        self.set(name, value).then_some(()).ok_or_else(|| PyAttributeError::new_err(self.lacks(name)))
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.member(py, name).ok_or_else(|| PyKeyError::new_err(self.lacks(name)))
    }

    fn __setitem__(&self, name: &str, value: Py<PyAny>) -> PyResult<()> {
        self.set(name, value).then_some(()).ok_or_else(|| PyKeyError::new_err(self.lacks(name)))
    }

    fn __contains__(&self, py: Python<'_>, name: &str) -> bool {
        self.member(py, name).is_some()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.to_dict(py)?.items().try_iter()
    }

    fn __dir__(&self) -> Vec<String> {
        self.members.borrow().iter().map(|(name, _)| name.to_string()).collect()
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        let own = self.to_dict(other.py())?;
        match other.cast::<Self>() {
            Ok(other) => own.eq(other.get().to_dict(other.py())?),
            Err(_) => own.eq(other),
        }
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let members = self.to_dict(py)?.iter().map(|(name, value)| Ok(format!("{name}={}", value.repr()?)));
        Ok(format!("{}({})", self.title(), members.collect::<PyResult<Vec<_>>>()?.join(", ")))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (self.title(), self.to_dict(py)?)).into_pyobject(py)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.members
            .try_borrow()
            .map_or(Ok(()), |members| members.iter().try_for_each(|(_, value)| visit.call(value)))
    }

    fn __clear__(&self) {
        self.members.take();
    }
}

/// What `object.__getattribute__` finds.
pub fn generic_attribute<'py>(
    object: &Bound<'py, PyAny>,
    name: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: the result is a new reference, or null with an exception.
    unsafe {
        Bound::from_owned_ptr_or_err(
            object.py(),
            ffi::PyObject_GenericGetAttr(object.as_ptr(), name.as_ptr()),
        )
    }
}
