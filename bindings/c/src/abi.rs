//! The kinds of pointer that C passes. Only C makes the first four, so their methods are safe.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

use stockade::{Error, Result};

/// Unwraps an argument that must not be null, or returns an error that names it.
macro_rules! required {
    ($argument:ident) => {
        $argument.ok_or_else(|| crate::abi::null(stringify!($argument)))?
    };
}

/// A string that ends with a NUL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(NonNull<c_char>);

/// Room for a result. It may be uninitialised, and may be one of the arguments.
#[repr(transparent)]
pub struct Out<T>(NonNull<T>);

/// The start of an array to read, whose length is another argument.
#[repr(transparent)]
pub struct Array<T>(*const T);

/// The start of an array to write.
#[repr(transparent)]
pub struct Room<T>(*mut T);

/// The host's own pointer, which is only handed back to it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Data(pub *mut c_void);

// SAFETY: it is never followed here, and the header says that any thread may call a host's function.
unsafe impl Send for Data {}
// SAFETY: as above.
unsafe impl Sync for Data {}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the caller promises a string.
        unsafe { CStr::from_ptr(self.0.as_ptr()) }.to_bytes()
    }

    pub fn os_str(&self) -> &OsStr {
        OsStr::from_bytes(self.bytes())
    }

    pub fn str(&self) -> Result<&str> {
        str::from_utf8(self.bytes()).map_err(|_| Error::Host(format!("{:?} is not UTF-8", self.os_str())))
    }
}

impl<T> Out<T> {
    #[inline]
    pub fn set(self, value: T) {
        // SAFETY: the caller promises room for a `T`.
        unsafe { self.0.write(value) }
    }
}

impl<T> Array<T> {
    #[inline]
    pub fn slice(&self, length: usize) -> Result<&[T]> {
        // SAFETY: the caller promises this many.
        Ok(unsafe { span(self.0.cast_mut(), length)?.as_ref() })
    }
}

impl Room<u8> {
    /// The bytes are cleared first, for they may be uninitialised.
    pub fn slice(&mut self, length: usize) -> Result<&mut [u8]> {
        let mut span = span(self.0, length)?;
        // SAFETY: the caller promises room for this many, which nothing else uses.
        unsafe {
            span.cast::<u8>().write_bytes(0, length);
            Ok(span.as_mut())
        }
    }
}

impl Data {
    /// A closure that calls this captures the whole value, which can go to other threads.
    pub fn get(self) -> *mut c_void {
        self.0
    }
}

/// An array from C. Only an empty one can be null.
#[inline]
pub fn span<T>(start: *mut T, length: usize) -> Result<NonNull<[T]>> {
    match NonNull::new(start).or((length == 0).then(NonNull::dangling)) {
        Some(start) if length <= isize::MAX as usize / size_of::<T>() => {
            Ok(NonNull::slice_from_raw_parts(start, length))
        }
        _ => Err(bad_array(start.is_null(), length)),
    }
}

/// Text for C, in which a NUL would hide the rest.
pub fn c_string(text: impl Into<Vec<u8>>) -> CString {
    let bytes = text.into().into_iter().map(|byte| if byte == 0 { b'?' } else { byte });
    CString::new(bytes.collect::<Vec<_>>()).unwrap_or_default()
}

#[cold]
pub fn null(argument: &str) -> Error {
    Error::Host(format!("the argument `{argument}` is null; check the call that should have made it"))
}

#[cold]
fn bad_array(is_null: bool, length: usize) -> Error {
    let problem = if is_null { "is null" } else { "cannot exist" };
    Error::Host(format!("an array of length {length} {problem}; check the pointer and the length"))
}
