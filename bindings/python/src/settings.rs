//! The grants and limits of `load`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stockade::{Access, Callback, FolderGrant, Input, Isolate, IsolateBuilder, Output, Value};

use crate::error::Raising;
use crate::instance::Instance;
use crate::{argument, gil};

#[derive(FromPyObject)]
pub struct Settings<'py> {
    imports: BTreeMap<String, Bound<'py, PyAny>>,
    packed: BTreeMap<String, Bound<'py, PyAny>>,
    polyglot: BTreeMap<String, Bound<'py, PyAny>>,
    dirs: Vec<OsString>,
    read_only_dirs: Vec<OsString>,
    files: BTreeMap<PathBuf, Bound<'py, PyBytes>>,
    env: BTreeMap<OsString, OsString>,
    net: Vec<String>,
    allow_native: Vec<String>,
    max_memory: Option<u64>,
    pub timeout: Option<f64>,
    stdin: Option<Bound<'py, PyAny>>,
    stdout: Option<Bound<'py, PyAny>>,
    stderr: Option<Bound<'py, PyAny>>,
}

impl<'py> Settings<'py> {
    /// Whether a call can wait where no heartbeat reaches it: in a native function, or for a stream's lock.
    pub fn can_block(&self) -> bool {
        let mut streams = [&self.stdin, &self.stdout, &self.stderr].into_iter().flatten();
        !self.allow_native.is_empty() || streams.any(|stream| !stream.is_instance_of::<PyBytes>())
    }

    pub fn builder(self, instance: &Bound<'py, Instance>) -> PyResult<IsolateBuilder> {
        let (py, this) = (instance.py(), instance.get());
        let mut builder = Isolate::builder(&this.module).heartbeat(gil::beat);
        for (name, function) in &self.imports {
            builder = builder.import_callback(name, &callback(this, name, function)?);
        }
        for (name, function) in &self.packed {
            builder = builder.packed(name, &callback(this, name, function)?);
        }
        for (name, object) in &self.polyglot {
            builder = builder.polyglot_value(name, argument::to_value(instance, object).or_raise(py)?);
        }
        for (folders, access) in [(self.dirs, Access::ReadWrite), (self.read_only_dirs, Access::ReadOnly)] {
            builder =
                folders.iter().fold(builder, |it, folder| it.folder(&FolderGrant::parse(folder, access)));
        }
        for grant in &self.allow_native {
            // SAFETY: the user vouches for the function and its prototype, as with `ctypes`.
            builder = unsafe { builder.allow_native(&grant.parse().or_raise(py)?) };
        }
        builder = self
            .files
            .iter()
            .fold(builder, |it, (path, bytes)| it.file(path, bytes.as_bytes(), Access::ReadWrite));
        builder = self.env.iter().fold(builder, |it, (name, value)| it.env(name, value));
        builder = self.net.iter().fold(builder, |it, address| it.net(address));
        builder = self.max_memory.into_iter().fold(builder, IsolateBuilder::max_memory);
        let output = |file: Option<Bound<'py, PyAny>>| match file {
            Some(file) => {
                this.keep_stream(&file, "write").map(|file| Output::Writer(Arc::new(Mutex::new(file))))
            }
            None => Ok(Output::Inherit),
        };
        let input = match &self.stdin {
            Some(bytes) if let Ok(bytes) = bytes.cast::<PyBytes>() => Input::Bytes(bytes.as_bytes().into()),
            Some(file) => Input::Reader(Arc::new(Mutex::new(this.keep_stream(file, "read")?))),
            None => Input::Empty,
        };
        Ok(builder.stdin(input).stdout(output(self.stdout)?).stderr(output(self.stderr)?))
    }
}

pub fn duration(seconds: Option<f64>) -> PyResult<Option<Duration>> {
    match seconds {
        Some(seconds) if seconds > 0.0 => Ok(Duration::try_from_secs_f64(seconds).ok()),
        Some(seconds) => {
            Err(PyValueError::new_err(format!("a timeout must be above 0 seconds, or None; not {seconds}")))
        }
        None => Ok(None),
    }
}

fn callback(instance: &Instance, name: &str, function: &Bound<'_, PyAny>) -> PyResult<Callback> {
    match instance.keep(function)? {
        Value::Callback(callback) => Ok(callback),
        _ => Err(PyTypeError::new_err(format!(
            "{name:?} must be a function, not {}",
            function.get_type().name()?
        ))),
    }
}
