//! The guest's standard streams.

use std::ffi::{c_int, c_void};
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use stockade::{Capture, Error, Input, Output, Result};

use crate::abi::{Array, Data, Out};
use crate::builder::{Builder, change};
use crate::error::{Status, free, produce};
use crate::value::Value;

pub type ReadFunction = extern "C" fn(data: *mut c_void, bytes: *mut u8, length: usize) -> isize;
pub type WriteFunction = extern "C" fn(data: *mut c_void, bytes: *const u8, length: usize) -> isize;

struct Stream<F>(F, Data);

impl Read for Stream<ReadFunction> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        count(self.0(self.1.get(), bytes.as_mut_ptr(), bytes.len()), bytes.len())
    }
}

impl Write for Stream<WriteFunction> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        count(self.0(self.1.get(), bytes.as_ptr(), bytes.len()), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn count(returned: isize, most: usize) -> io::Result<usize> {
    usize::try_from(returned).ok().filter(|&count| count <= most).ok_or(io::ErrorKind::Other.into())
}

fn set_output(builder: Option<&mut Builder>, stream: c_int, output: impl FnOnce() -> Result<Output>) {
    change(builder, |builder| match stream {
        1 => Ok(builder.stdout(output()?)),
        2 => Ok(builder.stderr(output()?)),
        _ => Err(Error::Grant(format!("{stream} is no output stream; give 1 for stdout or 2 for stderr"))),
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_input_bytes(builder: Option<&mut Builder>, bytes: Array<u8>, length: usize) {
    change(builder, |builder| Ok(builder.stdin(Input::Bytes(bytes.slice(length)?.into()))));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_input_from(
    builder: Option<&mut Builder>,
    function: Option<ReadFunction>,
    data: Data,
) {
    change(builder, |builder| {
        Ok(builder.stdin(Input::Reader(Arc::new(Mutex::new(Stream(required!(function), data))))))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_inherit_input(builder: Option<&mut Builder>) {
    change(builder, |builder| Ok(builder.stdin(Input::Inherit)));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_output_to(
    builder: Option<&mut Builder>,
    stream: c_int,
    function: Option<WriteFunction>,
    data: Data,
) {
    set_output(builder, stream, || {
        Ok(Output::Writer(Arc::new(Mutex::new(Stream(required!(function), data)))))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_capture_output(
    builder: Option<&mut Builder>,
    stream: c_int,
    capture: Option<&Capture>,
) {
    set_output(builder, stream, || Ok(Output::Capture(required!(capture).clone())));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_discard_output(builder: Option<&mut Builder>, stream: c_int) {
    set_output(builder, stream, || Ok(Output::Discard));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_capture_new(limit: usize) -> Box<Capture> {
    Box::new(Capture::new(limit))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_capture_take(capture: Option<&Capture>, result: Option<Out<Value>>) -> Status {
    produce(result, || Ok(Value::owning(stockade::Value::Bytes(required!(capture).take()))))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_capture_free(capture: Option<Box<Capture>>) {
    free(capture);
}
