//! The profiler, which belongs to the process and to no library.

use std::path::PathBuf;

use pyo3::prelude::*;
use stockade::profile::{Format, ProfileFile};

use crate::error::Raising;

/// Empty once it has stopped.
#[pyclass(module = "stockade._native")]
pub struct Profiler(Option<stockade::Profiler>);

#[pyclass(frozen, module = "stockade._native")]
pub struct Recording(stockade::profile::Profile);

#[pymethods]
impl Profiler {
    #[new]
    fn new(py: Python<'_>, rate: Option<u32>) -> PyResult<Self> {
        let profiler = stockade::Profiler::sampling_at(rate.unwrap_or(stockade::Profiler::DEFAULT_RATE));
        Ok(Self(Some(profiler.or_raise(py)?)))
    }

    fn snapshot(&self) -> Option<Recording> {
        self.0.as_ref().map(|profiler| Recording(profiler.snapshot()))
    }

    fn reset(&self) -> Option<Recording> {
        self.0.as_ref().map(|profiler| Recording(profiler.reset()))
    }

    fn stop(&mut self) -> Option<Recording> {
        self.0.take().map(|profiler| Recording(profiler.stop()))
    }
}

#[pymethods]
impl Recording {
    fn table(&self) -> String {
        self.0.to_string()
    }

    fn json(&self) -> String {
        String::from_utf8_lossy(&self.0.render(Format::Json)).into()
    }

    fn html(&self) -> String {
        String::from_utf8_lossy(&self.0.render(Format::Html)).into()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| ProfileFile::new(path)?.write(&self.0)).or_raise(py)
    }
}

/// What a profile calls a Python function.
pub fn name_of(function: &Bound<'_, PyAny>) -> PyResult<String> {
    function.py().import("stockade._profiling")?.call_method1("name_of", (function,))?.extract()
}
