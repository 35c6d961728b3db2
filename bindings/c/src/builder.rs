//! Grants, limits and imports.

use std::ffi::{c_char, c_void};
use std::time::Duration;

use stockade::{Access, Error, FolderGrant, IsolateBuilder, Module, Result, Snapshot};

use crate::abi::{self, Array, Data, Out, Text, c_string};
use crate::compiler::LineFunction;
use crate::error::{Status, catching, create, free};
use crate::function::Function;
use crate::isolate::Isolate;
use crate::value::Value;

pub type RegistrationFunction = extern "C" fn(data: *mut c_void, id: u32, name: *const c_char);

/// Rust's builder, or the first mistake in describing it.
pub struct Builder(Result<IsolateBuilder>);

/// The body of each setter. A null builder fails when it is built.
pub fn change(builder: Option<&mut Builder>, change: impl FnOnce(IsolateBuilder) -> Result<IsolateBuilder>) {
    if let Some(Builder(state)) = builder {
        let old = std::mem::replace(state, Err(Error::Host(String::new())));
        *state = catching(|| change(old?));
    }
}

pub fn access(is_writable: bool) -> Access {
    if is_writable { Access::ReadWrite } else { Access::ReadOnly }
}

pub fn duration(seconds: f64) -> Result<Duration> {
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) => Ok(duration),
        Err(_) if seconds > 0.0 => Ok(Duration::MAX),
        Err(_) => {
            Err(Error::Range(format!("{seconds} is no timeout; give a number of seconds, or INFINITY")))
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_new(module: Option<&Module>) -> Box<Builder> {
    Box::new(Builder(module.map(stockade::Isolate::builder).ok_or_else(|| abi::null("module"))))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_from_snapshot(snapshot: Option<&Snapshot>) -> Box<Builder> {
    Box::new(Builder(snapshot.map(Snapshot::builder).ok_or_else(|| abi::null("snapshot"))))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_free(builder: Option<Box<Builder>>) {
    free(builder);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_build(
    builder: Option<&Builder>,
    result: Option<Out<Option<Box<Isolate>>>>,
) -> Status {
    create(result, || Isolate::build(required!(builder).0.clone()?))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_dir(
    builder: Option<&mut Builder>,
    path: Option<Text>,
    guest_path: Option<Text>,
    is_writable: bool,
) {
    change(builder, |builder| {
        let (host, guest) = (required!(path).os_str().into(), guest_path.map(|path| path.os_str().into()));
        Ok(builder.folder(&FolderGrant { host, guest, access: access(is_writable) }))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_file(
    builder: Option<&mut Builder>,
    path: Option<Text>,
    bytes: Array<u8>,
    length: usize,
    is_writable: bool,
) {
    change(builder, |builder| {
        Ok(builder.file(required!(path).os_str(), bytes.slice(length)?, access(is_writable)))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_env(builder: Option<&mut Builder>, name: Option<Text>, value: Option<Text>) {
    change(builder, |builder| Ok(builder.env(required!(name).os_str(), required!(value).os_str())));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_inherit_env(builder: Option<&mut Builder>, name: Option<Text>) {
    change(builder, |builder| Ok(builder.inherit_env(required!(name).os_str())));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_net(builder: Option<&mut Builder>, address: Option<Text>) {
    change(builder, |builder| Ok(builder.net(required!(address).str()?)));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_allow_native(builder: Option<&mut Builder>, grant: Option<Text>) {
    // SAFETY: the header has the caller vouch for the library and the prototype.
    change(builder, |builder| Ok(unsafe { builder.allow_native(&required!(grant).str()?.parse()?) }));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_max_memory(builder: Option<&mut Builder>, bytes: u64) {
    change(builder, |builder| Ok(builder.max_memory(bytes)));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_timeout(builder: Option<&mut Builder>, seconds: f64) {
    change(builder, |builder| Ok(builder.timeout(duration(seconds)?)));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_host_takes_no_file_locks(builder: Option<&mut Builder>) {
    change(builder, |builder| Ok(builder.host_takes_no_file_locks()));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_trace_system_calls(
    builder: Option<&mut Builder>,
    function: Option<LineFunction>,
    data: Data,
) {
    change(builder, |builder| {
        let function = required!(function);
        Ok(builder.trace_system_calls(move |line| function(data.get(), c_string(line).as_ptr())))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_import(
    builder: Option<&mut Builder>,
    name: Option<Text>,
    function: Option<&Function>,
) {
    change(builder, |builder| {
        Ok(builder.import_callback(required!(name).str()?, required!(function).callback()?))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_packed(
    builder: Option<&mut Builder>,
    name: Option<Text>,
    function: Option<&Function>,
) {
    change(builder, |builder| Ok(builder.packed(required!(name).str()?, required!(function).callback()?)));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_on_registration(
    builder: Option<&mut Builder>,
    function: Option<RegistrationFunction>,
    data: Data,
) {
    change(builder, |builder| {
        let function = required!(function);
        Ok(builder.on_registration(move |id, name| function(data.get(), id, c_string(name).as_ptr())))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_polyglot_value(
    builder: Option<&mut Builder>,
    name: Option<Text>,
    value: Option<&Value>,
) {
    change(builder, |builder| {
        Ok(builder.polyglot_value(required!(name).str()?, stockade::Value::of(required!(value))?))
    });
}
