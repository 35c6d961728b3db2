//! Verified code, and what its debug information says.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stockade::types::Kind;
use stockade::{Compiler, Event, Image, Language, Measurement, Result, text};

use crate::error::Raising;

#[pyclass(frozen, module = "stockade._native")]
pub struct Module {
    pub inner: stockade::Module,
    #[pyo3(get)]
    image: Py<PyBytes>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

/// The options of `load` that decide the image.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Sources {
    paths: Vec<PathBuf>,
    flags: Vec<OsString>,
    libraries: Vec<String>,
    library_dirs: Vec<PathBuf>,
    exports: Vec<String>,
    optimise: Option<u8>,
    cpu: Option<String>,
    language: Option<String>,
    debug: bool,
    checked: bool,
    leaks: bool,
    measurement: Option<String>,
}

#[pymethods]
impl Module {
    #[new]
    fn new(py: Python<'_>, sources: Sources) -> PyResult<Self> {
        let language = sources.language.as_deref().map(language_named).transpose()?;
        let warnings = Mutex::new(Vec::new());
        let warn = |event: Event| {
            if let Event::Warning(warning) = event {
                warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning.to_owned());
            }
        };
        let expected = sources.measurement.as_deref().map(str::parse).transpose().or_raise(py)?;
        let module = Self::load(py, expected, || sources.compile(Compiler::new().on_event(warn), language))?;
        Ok(Self { warnings: warnings.into_inner().unwrap_or_default(), ..module })
    }

    #[staticmethod]
    fn of_image(py: Python<'_>, name: PathBuf, image: &[u8]) -> PyResult<Self> {
        Self::load(py, None, || Compiler::new().stream(name, image, None)?.compile_if_needed())
    }

    #[getter]
    fn measurement(&self) -> String {
        self.inner.measurement().to_string()
    }

    /// C++ functions are spelt as in source, with their parameters.
    fn exports(&self) -> Vec<String> {
        self.inner.exports().map(text::function_name).collect()
    }

    fn constant_names(&self) -> Vec<String> {
        self.inner.constants().into_iter().map(|(name, _)| name).collect()
    }

    /// Of structs, unions and enums.
    fn type_names(&self) -> Vec<String> {
        let mut names = self.inner.type_names();
        names.retain(|name| {
            self.inner.type_named(name).is_ok_and(|ty| matches!(ty.kind(), Kind::Record(_) | Kind::Enum(_)))
        });
        names
    }

    fn thread_local_offset(&self, name: &str) -> Option<i64> {
        self.inner.thread_local_offset(name)
    }

    fn size_of(&self, py: Python<'_>, name: &str) -> PyResult<u64> {
        Ok(self.inner.type_named(name).or_raise(py)?.size())
    }

    fn declaration(&self, export: &str) -> String {
        let variable = || {
            let pointer = self.inner.global(export).ok()?;
            let declarator =
                pointer.length().map_or_else(|| export.into(), |length| format!("{export}[{length}]"));
            Some(pointer.target().debug_info().declare(pointer.target().id(), &declarator))
        };
        let function = self.inner.function(export).ok().map(|function| function.to_string());
        text::printable_line(&function.or_else(variable).unwrap_or_else(|| export.into()))
    }

    fn why_missing(&self, name: &str) -> String {
        let is_variable = self.inner.globals().any(|variable| variable == name);
        let error = if is_variable { self.inner.global(name).err() } else { self.inner.function(name).err() };
        error.map(|error| error.to_string()).unwrap_or_default()
    }
}

impl Module {
    fn load(
        py: Python<'_>,
        expected: Option<Measurement>,
        image: impl FnOnce() -> Result<Image> + Send,
    ) -> PyResult<Self> {
        let loaded = py.detach(|| match expected {
            Some(expected) => {
                image().and_then(|it| Ok((it.to_bytes(), stockade::Module::new_measured(it, &expected)?)))
            }
            None => {
                image()?.for_this_processor().and_then(|it| Ok((it.to_bytes(), stockade::Module::new(it)?)))
            }
        });
        // Ctrl-C ends the compiler too, and is the real cause.
        py.check_signals()?;
        let (bytes, inner) = loaded.or_raise(py)?;
        Ok(Self { inner, image: PyBytes::new(py, &bytes).unbind(), warnings: Vec::new() })
    }
}

impl Sources {
    fn compile(self, compiler: Compiler<'_>, language: Option<Language>) -> Result<Image> {
        let mut compiler =
            self.paths.iter().try_fold(compiler.as_library(), |it, path| it.file_in(path, language))?;
        compiler =
            self.libraries.iter().try_fold(compiler, |it, name| it.library(name, &self.library_dirs))?;
        compiler = self.flags.into_iter().fold(compiler, Compiler::flag);
        compiler = self.exports.into_iter().fold(compiler, Compiler::export);
        compiler = self.optimise.into_iter().fold(compiler, Compiler::optimisation_level);
        compiler = self.cpu.into_iter().fold(compiler, Compiler::processor);
        if self.debug {
            compiler = compiler.for_debugging();
        }
        if self.checked || self.leaks {
            compiler = compiler.checks(stockade::Checks::of(self.checked, self.leaks));
        }
        compiler.compile_if_needed()
    }
}

fn language_named(name: &str) -> PyResult<Language> {
    match name.to_lowercase().as_str() {
        "c" => Ok(Language::C),
        "c++" => Ok(Language::Cxx),
        "rust" => Ok(Language::Rust),
        "llvm" => Ok(Language::Llvm),
        _ => Err(PyValueError::new_err(format!("the language {name:?} is none of c, c++, rust and llvm"))),
    }
}
