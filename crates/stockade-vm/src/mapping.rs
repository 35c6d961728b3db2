//! A range of the host's address space that one owner controls.

use std::ffi::c_void;
use std::ops::Range;

use rustix::io::Result;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

/// Starts out zeroed and inaccessible, and is unmapped when dropped.
#[derive(Debug)]
pub(crate) struct Mapping {
    start: usize,
    length: usize,
}

impl Mapping {
    pub(crate) const FLAGS: MapFlags = MapFlags::PRIVATE.union(MapFlags::NORESERVE);
    pub(crate) const READ_WRITE: MprotectFlags = MprotectFlags::READ.union(MprotectFlags::WRITE);

    pub(crate) fn reserve(length: usize) -> Result<Self> {
        Self::reserve_with(length, Self::FLAGS)
    }

    pub(crate) fn reserve_below_2_gib(length: usize) -> Result<Self> {
        Self::reserve_with(length, Self::FLAGS | MapFlags::from_bits_retain(libc::MAP_32BIT as u32))
    }

    /// Takes over a mapping.
    ///
    /// # Safety
    /// Nothing else may use or unmap it.
    pub(crate) unsafe fn adopt(start: *mut c_void, length: usize) -> Self {
        Self { start: start.expose_provenance(), length }
    }

    /// Gives away all from `at` on, which is a multiple of the page size.
    pub(crate) fn split_off(&mut self, at: usize) -> Self {
        let rest = Self { start: self.pointer(&(at..at)).addr(), length: self.length - at };
        self.length = at;
        rest
    }

    #[inline]
    pub(crate) fn start(&self) -> usize {
        self.start
    }

    pub(crate) fn end(&self) -> usize {
        self.start + self.length
    }

    /// The start of `range`.
    ///
    /// # Panics
    /// If the range does not lie inside the mapping.
    pub(crate) fn pointer(&self, range: &Range<usize>) -> *mut c_void {
        assert!(range.start <= range.end && range.end <= self.length, "range outside its mapping");
        std::ptr::with_exposed_provenance_mut(self.start + range.start)
    }

    pub(crate) fn protect(&self, range: Range<usize>, flags: MprotectFlags) -> Result<()> {
        // SAFETY: the range is ours, and only `fill` makes a reference into it, under `&mut self`.
        unsafe { mm::mprotect(self.pointer(&range), range.len(), flags) }
    }

    /// Lets `write` set the bytes of `range`, which then get the protection `flags`.
    pub(crate) fn fill(
        &mut self,
        range: Range<usize>,
        flags: MprotectFlags,
        write: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        self.protect(range.clone(), Self::READ_WRITE)?;
        // SAFETY: the range is ours, was just made writable, and `&mut self` excludes other users.
        write(unsafe { std::slice::from_raw_parts_mut(self.pointer(&range).cast(), range.len()) });
        if flags == Self::READ_WRITE { Ok(()) } else { self.protect(range, flags) }
    }

    fn reserve_with(length: usize, flags: MapFlags) -> Result<Self> {
        // SAFETY: the kernel picks an unused range, which is therefore ours alone.
        unsafe {
            let start = mm::mmap_anonymous(std::ptr::null_mut(), length, ProtFlags::empty(), flags)?;
            Ok(Self::adopt(start, length))
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.length == 0 {
            return;
        }
        // SAFETY: the range is ours, and its users hold its owner alive.
        let _ = unsafe { mm::munmap(self.pointer(&(0..0)), self.length) };
    }
}
