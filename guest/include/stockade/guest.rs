//! Packed functions for a Rust guest: any number of tagged values in, one out.
//!
//! This is the crate `stockade_guest`. The `stockade` command supplies it to a source file that names it, and
//! a Cargo project depends on the package `stockade-guest`. It links only inside the sandbox.
//!
//! ```text
//! stockade_guest::register!("add", |arguments| Ok(arguments.integer(0)? + arguments.integer(1)?));
//! ```

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, mem, ptr, slice};

/// At the top level of a file: registers a closure at start-up, overriding any earlier function of that name.
#[macro_export]
macro_rules! register {
    ($name:expr, $function:expr $(,)?) => {
        const _: () = {
            extern "C" fn register() {
                let function = $crate::Value::function($function);
                $crate::register($name, &function, true).unwrap_or_else(|error| panic!("{error}"));
            }
            #[used]
            #[unsafe(link_section = ".init_array")]
            static REGISTRATION: extern "C" fn() = register;
        };
    };
}

/// One tagged value. It owns a reference if it is a string, bytes, a tensor or a function.
#[repr(transparent)]
pub struct Value(Raw);

/// What a packed function gets. It dereferences to a slice.
#[repr(transparent)]
pub struct Arguments([Value]);

/// The failure of a packed function.
pub struct Error(Value);

/// The result of a packed function.
pub type Result<T> = std::result::Result<T, Error>;

/// DLPack's `DLTensor`.
#[repr(C)]
pub struct Tensor {
    /// The first element lies `byte_offset` after this.
    pub data: *mut c_void,
    /// The kind and the number of the device: the CPU.
    pub device: [i32; 2],
    /// The length of `shape` and of `strides`.
    pub dimensions: i32,
    /// 0 for signed integers, 1 for unsigned ones, 2 for floating-point numbers.
    pub code: u8,
    /// The width of a lane.
    pub bits: u8,
    /// More than one for vectors.
    pub lanes: u16,
    /// The length of each dimension.
    pub shape: *const i64,
    /// In elements. Null means row-major with no gaps.
    pub strides: *const i64,
    /// See `data`.
    pub byte_offset: u64,
}

/// Adds `function` to the table, and returns its id. A name that is taken is an error unless `overrides`.
pub fn register(name: &str, function: &Value, overrides: bool) -> Result<u32> {
    let name = CString::new(name).map_err(|cause| Error::new("ValueError", cause))?;
    // SAFETY: the name ends with NUL, and the value is live.
    u32::try_from(unsafe { stockade_register(name.as_ptr(), function.0, overrides) })
        .map_err(|_| Error::take())
}

/// The guest's function of that name, or else the host's.
pub fn find(name: &str) -> Option<Value> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends with NUL.
    Some(Value(unsafe { stockade_find(name.as_ptr()) })).filter(|function| !function.is_none())
}

/// The guest's function with that id.
pub fn find_id(id: u32) -> Option<Value> {
    Some(Value(stockade_find_id(id))).filter(|function| !function.is_none())
}

impl Value {
    /// No value.
    pub const NONE: Self = Self::tagged(0, 0);

    /// A packed function. A panic in it becomes an error.
    pub fn function<R: Into<Self>, F: Fn(&Arguments) -> Result<R> + Send + Sync + 'static>(
        function: F,
    ) -> Self {
        unsafe extern "C" fn release<F>(function: *mut c_void) {
            // SAFETY: this is the box below, and the runtime releases it once.
            drop(unsafe { Box::from_raw(function.cast::<F>()) });
        }
        // SAFETY: both functions take the environment for an `F`.
        Self(unsafe {
            stockade_function(call::<R, F>, Box::into_raw(Box::new(function)).cast(), release::<F>)
        })
    }

    /// Calls this function.
    pub fn call(&self, arguments: &[Self]) -> Result<Self> {
        let (mut result, count) = (Self::NONE, arguments.len() as i32);
        // SAFETY: all the values are live, and `Value` is laid out as `Raw`.
        match unsafe { stockade_call(self.0, arguments.as_ptr().cast(), count, &raw mut result.0) } {
            // A view may lead into the arguments.
            0 if result.0.tag < OBJECT => Ok(result.clone()),
            0 => Ok(result),
            _ => Err(Error::take()),
        }
    }

    /// Whether it is no value.
    pub fn is_none(&self) -> bool {
        self.0.tag == 0
    }

    /// `None` for another kind, as with the methods below.
    pub fn as_integer(&self) -> Option<i64> {
        matches!(self.0.tag, INTEGER | BOOL).then_some(self.0.bits as i64)
    }

    /// A truth value.
    pub fn as_bool(&self) -> Option<bool> {
        (self.0.tag == BOOL).then_some(self.0.bits != 0)
    }

    /// A floating-point number, or an integer as one.
    pub fn as_real(&self) -> Option<f64> {
        (self.0.tag == REAL).then(|| f64::from_bits(self.0.bits)).or_else(|| Some(self.as_integer()? as f64))
    }

    /// A pointer, or a handle of the host's.
    pub fn as_pointer(&self) -> Option<*mut c_void> {
        (self.0.tag == POINTER).then(|| ptr::with_exposed_provenance_mut(self.0.bits as usize))
    }

    /// A string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        // SAFETY: the contents live as long as the value.
        std::str::from_utf8(unsafe { stockade_as_string(&self.0).bytes() }?).ok()
    }

    /// Bytes.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        // SAFETY: the contents live as long as the value.
        unsafe { stockade_as_bytes(&self.0).bytes() }
    }

    /// A tensor.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        // SAFETY: the description lives as long as the value.
        unsafe { stockade_as_tensor(&self.0).as_ref() }
    }

    const fn tagged(tag: i32, bits: u64) -> Self {
        Self(Raw { tag, short_length: 0, bits })
    }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        // SAFETY: the value is live.
        Self(unsafe { stockade_retain(self.0) })
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        // SAFETY: this owns its reference.
        unsafe { stockade_release(self.0) }
    }
}

macro_rules! conversions {
    ($($type:ty, |$value:pat_param| $conversion:expr;)*) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $conversion
            }
        }
    )*};
}

conversions! {
    (), |()| Self::NONE;
    bool, |truth| Self::tagged(BOOL, truth.into());
    i32, |integer| i64::from(integer).into();
    u32, |integer| i64::from(integer).into();
    i64, |integer| Self::tagged(INTEGER, integer as u64);
    f64, |real| Self::tagged(REAL, real.to_bits());
    *mut c_void, |pointer| Self::tagged(POINTER, pointer.expose_provenance() as u64);
    String, |text| text.as_str().into();
    Vec<u8>, |bytes| bytes.as_slice().into();
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        // SAFETY: the bytes are readable.
        Self(unsafe { stockade_string(text.as_ptr(), text.len()) })
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        // SAFETY: the bytes are readable.
        Self(unsafe { stockade_bytes(bytes.as_ptr(), bytes.len()) })
    }
}

impl Arguments {
    /// The argument at `index`, or a `TypeError`, as with the methods below.
    pub fn value(&self, index: usize) -> Result<&Value> {
        self.typed(index, "there", Some)
    }

    /// An integer.
    pub fn integer(&self, index: usize) -> Result<i64> {
        self.typed(index, "an integer", Value::as_integer)
    }

    /// A number.
    pub fn real(&self, index: usize) -> Result<f64> {
        self.typed(index, "a number", Value::as_real)
    }

    /// A string.
    pub fn text(&self, index: usize) -> Result<&str> {
        self.typed(index, "a string", Value::as_str)
    }

    /// Bytes.
    pub fn bytes(&self, index: usize) -> Result<&[u8]> {
        self.typed(index, "bytes", Value::as_bytes)
    }

    /// A tensor.
    pub fn tensor(&self, index: usize) -> Result<&Tensor> {
        self.typed(index, "a tensor", Value::as_tensor)
    }

    fn typed<'a, T>(&'a self, index: usize, kind: &str, convert: fn(&'a Value) -> Option<T>) -> Result<T> {
        let mismatch = || Error::new("TypeError", format_args!("argument {} is not {kind}", index + 1));
        self.0.get(index).and_then(convert).ok_or_else(mismatch)
    }
}

impl std::ops::Deref for Arguments {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl Error {
    /// `kind` is a name such as `ValueError`.
    pub fn new(kind: &str, message: impl fmt::Display) -> Self {
        let (kind, message) = (format!("{kind}\0"), format!("{message}\0"));
        // SAFETY: all three strings end with NUL, and the format takes one.
        unsafe { stockade_raise(kind.as_ptr().cast(), c"%s".as_ptr(), message.as_ptr()) };
        Self::take()
    }

    /// A name such as `ValueError`.
    pub fn kind(&self) -> &str {
        // SAFETY: the string lives as long as the error.
        unsafe { CStr::from_ptr(stockade_error_kind((self.0).0)) }.to_str().unwrap_or_default()
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        // SAFETY: the string lives as long as the error.
        unsafe { CStr::from_ptr(stockade_error_message((self.0).0)) }.to_str().unwrap_or_default()
    }

    fn take() -> Self {
        Self(Value(stockade_take_error()))
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::new("RuntimeError", cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.kind(), self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

const INTEGER: i32 = 1;
const BOOL: i32 = 2;
const REAL: i32 = 3;
const POINTER: i32 = 4;
const OBJECT: i32 = 64;

#[derive(Clone, Copy)]
#[repr(C)]
struct Raw {
    tag: i32,
    short_length: u32,
    bits: u64,
}

#[repr(C)]
struct Span(*const u8, usize);

impl Span {
    unsafe fn bytes<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: the caller vouches for the span.
        (!self.0.is_null()).then(|| unsafe { slice::from_raw_parts(self.0, self.1) })
    }
}

type Packed = unsafe extern "C" fn(*mut c_void, *const Raw, i32, *mut Raw) -> c_int;

unsafe extern "C" fn call<R: Into<Value>, F: Fn(&Arguments) -> Result<R>>(
    function: *mut c_void,
    arguments: *const Raw,
    count: i32,
    result: *mut Raw,
) -> c_int {
    let start = if count > 0 { arguments.cast::<Value>() } else { ptr::dangling() };
    let arguments = ptr::slice_from_raw_parts(start, count.max(0) as usize) as *const Arguments;
    // SAFETY: the environment is an `F`, and the arguments are borrowed for the call.
    let (function, arguments) = unsafe { (&*function.cast::<F>(), &*arguments) };
    let outcome =
        catch_unwind(AssertUnwindSafe(|| function(arguments).map(R::into))).unwrap_or_else(|panic| {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
            Err(Error::new("RuntimeError", message.unwrap_or("a panic")))
        });
    match outcome {
        Ok(value) => {
            // SAFETY: the caller gave room for a result, and takes over its reference.
            unsafe { result.write(mem::ManuallyDrop::new(value).0) };
            0
        }
        // SAFETY: the error is live.
        Err(Error(error)) => unsafe { stockade_raise_again(error.0) },
    }
}

unsafe extern "C" {
    fn stockade_string(data: *const u8, size: usize) -> Raw;
    fn stockade_bytes(data: *const u8, size: usize) -> Raw;
    fn stockade_function(
        call: Packed,
        environment: *mut c_void,
        release: unsafe extern "C" fn(*mut c_void),
    ) -> Raw;
    fn stockade_retain(value: Raw) -> Raw;
    fn stockade_release(value: Raw);
    fn stockade_as_string(value: *const Raw) -> Span;
    fn stockade_as_bytes(value: *const Raw) -> Span;
    fn stockade_as_tensor(value: *const Raw) -> *const Tensor;
    fn stockade_raise(kind: *const c_char, format: *const c_char, ...) -> c_int;
    safe fn stockade_take_error() -> Raw;
    fn stockade_raise_again(error: Raw) -> c_int;
    fn stockade_error_kind(error: Raw) -> *const c_char;
    fn stockade_error_message(error: Raw) -> *const c_char;
    fn stockade_register(name: *const c_char, function: Raw, overrides: bool) -> i32;
    fn stockade_find(name: *const c_char) -> Raw;
    safe fn stockade_find_id(id: u32) -> Raw;
    fn stockade_call(function: Raw, arguments: *const Raw, count: i32, result: *mut Raw) -> c_int;
}
