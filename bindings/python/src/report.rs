//! Crash reports and live threads, as `stockade.Report`s.

use pyo3::prelude::*;
use stockade::report::{CrashReport, ThreadReport};

pub fn of_crash<'py>(py: Python<'py>, report: &CrashReport) -> PyResult<Bound<'py, PyAny>> {
    make(py, report.to_string(), report.to_json())
}

pub fn of_thread<'py>(py: Python<'py>, report: &ThreadReport) -> PyResult<Bound<'py, PyAny>> {
    make(py, report.to_string(), report.to_json())
}

fn make(py: Python<'_>, text: String, fields: String) -> PyResult<Bound<'_, PyAny>> {
    py.import("stockade._reports")?.call_method1("Report", (text, fields))
}
