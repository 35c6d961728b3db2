//! The quick half of `stockade.Library`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use pyo3::{PyTraverseError, PyVisit, intern};

use crate::structure::generic_attribute;

/// Finds its attributes in one dict, or else asks its class's `__missing__`.
#[pyclass(frozen, subclass, module = "stockade._native")]
pub struct Namespace {
    known: Py<PyDict>,
}

#[pymethods]
impl Namespace {
    #[new]
    fn new(known: Py<PyDict>) -> Self {
        Self { known }
    }

    fn __getattribute__<'py>(
        this: &Bound<'py, Self>,
        name: &Bound<'py, PyString>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        if let Some(known) = this.get().known.bind(py).get_item(name)? {
            return Ok(known);
        }
        let text = name.to_str()?;
        if text.starts_with("__") && text.ends_with("__") {
            return generic_attribute(this, name);
        }
        generic_attribute(this, intern!(py, "__missing__"))?.call1((name,))
    }

    /// PyO3 comes here after an `AttributeError`, and would otherwise replace its message.
    fn __getattr__<'py>(this: &Bound<'py, Self>, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        Self::__getattribute__(this, name)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.known)
    }
}
