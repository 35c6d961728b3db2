//! The layouts of `guest/include/stockade/packed.h`.

use bytemuck::{Pod, Zeroable};
use stockade_vm::Registers;

use crate::{Context, Element, Error, Pointer, Result};

pub const NONE: i32 = 0;
pub const INTEGER: i32 = 1;
pub const BOOL: i32 = 2;
pub const FLOAT: i32 = 3;
pub const POINTER: i32 = 4;
pub const TENSOR_VIEW: i32 = 7;
pub const C_STRING: i32 = 8;
pub const BYTES_VIEW: i32 = 9;
pub const SHORT_STRING: i32 = 11;
pub const SHORT_BYTES: i32 = 12;
/// From here on, a value is a counted reference.
pub const OBJECT: i32 = 64;
pub const STRING: i32 = 65;
pub const BYTES: i32 = 66;
pub const ERROR: i32 = 67;
pub const FUNCTION: i32 = 68;
pub const TENSOR: i32 = 70;

/// What lies before the contents of each object.
pub const HEADER_SIZE: i64 = 24;
pub const CPU: [i32; 2] = [1, 0];

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Any {
    pub tag: i32,
    /// Of a short string.
    pub length: u32,
    pub bits: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub data: Pointer,
    pub size: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct DlTensor {
    pub data: Pointer,
    pub device: [i32; 2],
    pub dimensions: u32,
    pub element: Element,
    pub shape: Pointer,
    pub strides: Pointer,
    pub byte_offset: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ErrorCell {
    pub kind: Span,
    pub message: Span,
    backtrace: Span,
    update_backtrace: Pointer,
    cause: Pointer,
    /// A function object that holds the host's own error, if the host raised this one.
    pub context: Pointer,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FunctionCell {
    call: Pointer,
    cxx_call: Pointer,
    /// A handle, if the function is the host's.
    pub environment: Pointer,
}

/// The guest's functions that manage its objects. `guest/packed/host.c` says what each does.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Runtime {
    pub call: Pointer,
    pub retain: Pointer,
    pub release: Pointer,
    pub own: Pointer,
    pub string: Pointer,
    pub wrap: Pointer,
    pub raise: Pointer,
    pub take_error: Pointer,
}

impl Any {
    pub fn new(tag: i32, bits: u64) -> Self {
        Self { tag, length: 0, bits }
    }
}

impl Context {
    /// Calls one function of the [`Runtime`].
    pub(super) fn call_runtime(&mut self, choose: fn(Runtime) -> Pointer, arguments: &[u64]) -> Result<u64> {
        let missing = "the guest cannot hold this value: it uses nothing of <stockade/packed.h>";
        let runtime = self.state().packed.lock().runtime.ok_or_else(|| Error::Signature(missing.into()))?;
        let mut registers = Registers::default();
        registers.integer[..arguments.len()].copy_from_slice(arguments);
        self.call_raw(&self.target_of(choose(runtime))?, &mut registers)?;
        Ok(registers.integer[0])
    }

    /// The same, for a function that makes an object.
    pub(super) fn make_object(&mut self, choose: fn(Runtime) -> Pointer, arguments: &[u64]) -> Result<u64> {
        let object = self.call_runtime(choose, arguments)?;
        if object == 0 {
            Err(Error::Memory("the guest has no room for a packed value".into()))
        } else {
            Ok(object)
        }
    }

    pub(super) fn release_value(&mut self, value: Any) -> Result<()> {
        if value.tag >= OBJECT && self.state().packed.lock().runtime.is_some() {
            self.call_runtime(|runtime| runtime.release, &[value.bits])?;
        }
        Ok(())
    }
}
