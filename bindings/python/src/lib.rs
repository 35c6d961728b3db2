//! The native half of the Python package.
//!
//! The `stockade` crate converts values. This one offers it Python's objects (`argument`), makes objects of
//! what comes back (`value`), and decides who holds the interpreter's lock meanwhile (`gil`).

mod argument;
mod array;
mod error;
mod function;
mod gil;
mod host;
mod instance;
mod kept;
mod module;
mod namespace;
mod pointer;
mod profiling;
mod quick;
mod report;
mod run;
mod settings;
mod structure;
mod value;
mod vectorcall;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Function", vectorcall::function_type(module.py())?)?;
    module.add_class::<function::Callee>()?;
    module.add_class::<instance::Instance>()?;
    module.add_class::<module::Module>()?;
    module.add_class::<namespace::Namespace>()?;
    module.add_class::<pointer::Pointer>()?;
    module.add_class::<profiling::Profiler>()?;
    module.add_class::<profiling::Recording>()?;
    module.add_class::<structure::Struct>()?;
    module.add_function(wrap_pyfunction!(pointer::cast, module)?)?;
    module.add_function(wrap_pyfunction!(pointer::read, module)?)?;
    module.add_function(wrap_pyfunction!(pointer::string, module)?)?;
    module.add_function(wrap_pyfunction!(pointer::view, module)?)
}
