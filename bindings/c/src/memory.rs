//! Guest memory: copies, the guest's allocator, and buffers.

use std::ffi::c_void;
use std::fs::File;

use stockade::{Buffer, Context, Error, Pointer, Result, TypedPointer};

use crate::abi::{Array, Out, Room, Text};
use crate::builder::access;
use crate::error::{Status, create, free, guard, produce};
use crate::isolate::Isolate;
use crate::value::Value;

fn typed(context: &Context, pointer: Pointer, type_name: Option<Text>) -> Result<TypedPointer> {
    Ok(TypedPointer::new(pointer, context.module().type_named(required!(type_name).str()?)?))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_read(
    isolate: Option<&Isolate>,
    pointer: Pointer,
    mut bytes: Room<u8>,
    length: usize,
) -> Status {
    guard(|| required!(isolate).enter(|context| context.read(pointer, bytes.slice(length)?)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_write(
    isolate: Option<&Isolate>,
    pointer: Pointer,
    bytes: Array<u8>,
    length: usize,
) -> Status {
    guard(|| required!(isolate).enter(|context| context.write(pointer, bytes.slice(length)?)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_read_text(
    isolate: Option<&Isolate>,
    pointer: Pointer,
    result: Option<Out<Value>>,
) -> Status {
    produce(result, || {
        required!(isolate).enter(|context| Ok(Value::text(context.read_c_string(pointer)?.into_bytes())))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_read_value(
    isolate: Option<&Isolate>,
    pointer: Pointer,
    type_name: Option<Text>,
    result: Option<Out<Value>>,
) -> Status {
    produce(result, || {
        required!(isolate)
            .enter(|context| typed(context, pointer, type_name)?.read(context))
            .map(Value::owning)
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_write_value(
    isolate: Option<&Isolate>,
    pointer: Pointer,
    type_name: Option<Text>,
    value: Option<&Value>,
) -> Status {
    guard(|| {
        required!(isolate)
            .enter(|context| typed(context, pointer, type_name)?.write(context, required!(value)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_read_global(
    isolate: Option<&Isolate>,
    name: Option<Text>,
    result: Option<Out<Value>>,
) -> Status {
    let read = |context: &mut Context| context.module().global(required!(name).str()?)?.read(context);
    produce(result, || required!(isolate).enter(read).map(Value::owning))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_write_global(
    isolate: Option<&Isolate>,
    name: Option<Text>,
    value: Option<&Value>,
) -> Status {
    let write = |context: &mut Context| {
        context.module().global(required!(name).str()?)?.write(context, required!(value))
    };
    guard(|| required!(isolate).enter(write))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_guest_malloc(
    isolate: Option<&Isolate>,
    length: usize,
    result: Option<Out<Pointer>>,
) -> Status {
    produce(result, || required!(isolate).enter(|context| context.malloc(length)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_guest_free(isolate: Option<&Isolate>, block: Pointer) -> Status {
    guard(|| required!(isolate).enter(|context| context.free(block)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_copy_in(
    isolate: Option<&Isolate>,
    bytes: Array<u8>,
    length: usize,
    result: Option<Out<Pointer>>,
) -> Status {
    produce(result, || required!(isolate).enter(|context| context.copy_in(bytes.slice(length)?)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_new(
    isolate: Option<&Isolate>,
    length: usize,
    result: Option<Out<Option<Box<Buffer>>>>,
) -> Status {
    create(result, || required!(isolate).enter(|context| context.buffer(length)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_map_file(
    isolate: Option<&Isolate>,
    path: Option<Text>,
    is_writable: bool,
    result: Option<Out<Option<Box<Buffer>>>>,
) -> Status {
    create(result, || {
        let path = required!(path);
        let file = File::options().read(true).write(is_writable).open(path.os_str());
        let file = file.map_err(|cause| Error::Host(format!("cannot open {:?}: {cause}", path.os_str())))?;
        required!(isolate).enter(|context| context.map_file(&file, access(is_writable)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_view(
    isolate: Option<&Isolate>,
    pointer: Pointer,
    length: usize,
    result: Option<Out<Option<Box<Buffer>>>>,
) -> Status {
    create(result, || required!(isolate).enter(|context| context.view(pointer, length)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_free(buffer: Option<Box<Buffer>>) {
    free(buffer);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_data(buffer: Option<&Buffer>) -> *mut c_void {
    buffer.map_or(std::ptr::null_mut(), |buffer| buffer.as_ptr().cast())
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_pointer(buffer: Option<&Buffer>) -> Pointer {
    buffer.map_or(Pointer::NULL, Buffer::pointer)
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_length(buffer: Option<&Buffer>) -> usize {
    buffer.map_or(0, Buffer::len)
}

#[unsafe(no_mangle)]
extern "C" fn stockade_buffer_is_writable(buffer: Option<&Buffer>) -> bool {
    buffer.is_some_and(Buffer::is_writable)
}
