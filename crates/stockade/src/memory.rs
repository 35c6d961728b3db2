//! Copies to and from guest memory, and the guest's allocator.

use std::ffi::CString;

use bytemuck::{NoUninit, Pod};
use stockade_image::abi::HOST_CALLABLE_POINTER;

use crate::{Context, Error, Result};

/// A guest's pointer. It means nothing in the host's memory, and each use of it is checked.
///
/// ```
/// use stockade::{Isolate, Module, Pointer};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
/// let text = isolate.copy_in(b"stockade\0")?;
/// assert!(!text.is_null() && !text.is_handle());
/// let length = isolate.export::<(Pointer,), usize>("length")?;
/// assert_eq!(length.call(&mut isolate, (text.offset(5),))?, 3);
/// assert_eq!(isolate.read_c_string(text)?, c"stockade");
/// isolate.free(text)?;
/// assert!(isolate.read_c_string(Pointer::NULL).is_err());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Pointer(pub u64);

impl Pointer {
    /// C's `NULL`.
    pub const NULL: Self = Self(0);

    /// Whether it is [`Pointer::NULL`].
    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// Whether it has the form of a [`crate::Handle`], live or not.
    #[inline]
    pub const fn is_handle(self) -> bool {
        self.0 as u32 == HOST_CALLABLE_POINTER as u32
    }

    /// The pointer that lies `bytes` further on.
    #[inline]
    #[must_use]
    pub const fn offset(self, bytes: i64) -> Self {
        Self(self.0.wrapping_add_signed(bytes))
    }
}

/// These copy, so they are safe while other threads run the guest. A bad pointer is an [`Error::Memory`].
///
/// ```
/// # let mut isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
/// let block = isolate.malloc(8)?;
/// isolate.write(block, b"abcd")?;
/// isolate.write_value(block.offset(4), &7_u32)?;
/// let mut start = [0; 2];
/// isolate.read(block, &mut start)?;
/// assert_eq!(&start, b"ab");
/// assert_eq!(isolate.read_bytes(block, 5)?, b"abcd\x07");
/// assert_eq!(isolate.read_value::<u32>(block.offset(4))?, 7);
/// isolate.free(block)?;
/// # Ok::<(), stockade::Error>(())
/// ```
impl Context {
    /// Fills `into` from guest memory.
    #[inline]
    pub fn read(&self, pointer: Pointer, into: &mut [u8]) -> Result<()> {
        self.check_read(pointer, into.len())?;
        self.memory().read(pointer.0, into).map_err(|_| bad_pointer("read", pointer, into.len()))
    }

    /// Copies `length` bytes out.
    pub fn read_bytes(&self, pointer: Pointer, length: usize) -> Result<Vec<u8>> {
        // The length may be the guest's too, so the vector grows only as the bytes prove to be there.
        const FIRST_PIECE: usize = 1 << 20;
        self.check_read(pointer, length)?;
        let mut bytes = Vec::new();
        self.memory().span(pointer.0, length as u64).map_err(|_| bad_pointer("read", pointer, length))?;
        while bytes.len() < length {
            let known = bytes.len();
            bytes.resize(length.min(FIRST_PIECE.max(2 * known)), 0);
            let piece = self.memory().read(pointer.offset(known as i64).0, &mut bytes[known..]);
            piece.map_err(|_| bad_pointer("read", pointer, length))?;
        }
        Ok(bytes)
    }

    /// Copies out a number, a [`Pointer`], or an array or plain structure of them.
    #[inline]
    pub fn read_value<T: Pod>(&self, pointer: Pointer) -> Result<T> {
        self.check_read(pointer, size_of::<T>())?;
        self.memory().read_value(pointer.0).map_err(|_| bad_pointer("read", pointer, size_of::<T>()))
    }

    /// Copies out the bytes up to the first NUL. See [`Pointer`].
    pub fn read_c_string(&self, pointer: Pointer) -> Result<CString> {
        let text = self.memory().read_string(pointer.0, usize::MAX).ok().flatten();
        self.check_read(pointer, text.as_ref().map_or(0, Vec::len) + 1)?;
        text.and_then(|text| CString::new(text).ok())
            .ok_or_else(|| Error::Memory(format!("the guest has no string at {:#x}", pointer.0)))
    }

    /// Copies `bytes` into guest memory.
    #[inline]
    pub fn write(&mut self, pointer: Pointer, bytes: &[u8]) -> Result<()> {
        self.check_access(pointer, bytes.len(), true)?;
        self.memory().write(pointer.0, bytes).map_err(|_| bad_pointer("write", pointer, bytes.len()))
    }

    /// Copies in a value that has no padding, which could carry other data of the host's.
    #[inline]
    pub fn write_value<T: NoUninit>(&mut self, pointer: Pointer, value: &T) -> Result<()> {
        self.write(pointer, bytemuck::bytes_of(value))
    }

    /// Calls the guest's `malloc`, so either side can free the block. Null becomes an error.
    pub fn malloc(&mut self, size: usize) -> Result<Pointer> {
        match Pointer(self.call_entry("library_malloc", [size.max(1) as u64])?) {
            Pointer::NULL => Err(no_room(size)),
            block => Ok(block),
        }
    }

    /// Calls the guest's `free`.
    pub fn free(&mut self, block: Pointer) -> Result<()> {
        self.call_entry("library_free", [block.0]).map(drop)
    }

    /// Copies `bytes` into a new block from [`Context::malloc`]. See [`Pointer`].
    pub fn copy_in(&mut self, bytes: &[u8]) -> Result<Pointer> {
        let block = self.malloc(bytes.len())?;
        self.write(block, bytes).map(|()| block)
    }
}

#[cold]
pub(crate) fn bad_pointer(verb: &str, pointer: Pointer, length: usize) -> Error {
    let size = stockade_inspect::text::size_in_words((length as u64).saturating_mul(8));
    Error::Memory(format!("cannot {verb} {size} at {:#x}: the guest has no such memory", pointer.0))
}

#[cold]
pub(crate) fn no_room(size: usize) -> Error {
    Error::Memory(format!(
        "the guest has no room for {size} bytes; free some, or raise its memory limit if it has one"
    ))
}
