//! Guest memory that the host uses in place.

#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsFd;
use std::sync::Arc;

use stockade_image::GuestAddress;
use stockade_vm::{Backing, Loan, Memory, Protection};

use crate::memory::{bad_pointer, no_room};
use crate::{Access, Context, Error, Pointer, Result};

/// Bytes that both sides use with no copy. The guest cannot unmap, protect or move them.
///
/// A buffer keeps its isolate's memory alive, even past a close or a reset, and then has it to itself.
///
/// ```
/// use stockade::{Isolate, Module, Pointer};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
/// let mut buffer = isolate.buffer(5)?;
/// buffer.bytes_mut(&mut isolate)?.copy_from_slice(b"quiet");
/// let shout = isolate.export::<(Pointer, usize), ()>("shout")?;
/// shout.call(&mut isolate, (buffer.pointer(), buffer.len()))?;
/// assert_eq!(buffer.bytes(&isolate)?, b"QUIET");
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Debug)]
pub struct Buffer {
    loan: Loan,
    pointer: Pointer,
    length: usize,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// Anonymous pages that no other buffer can write.
    Own,
    /// Something other than a guest thread may change the bytes: a file's writer, or another buffer.
    Shared(Access),
}

impl Context {
    /// Maps `length` zeroed bytes in the guest, until the [`Buffer`] is dropped. They start at a page and
    /// count towards the memory limit. For a few bytes, [`Context::copy_in`] is quicker.
    pub fn buffer(&self, length: usize) -> Result<Buffer> {
        let isolate = self.shared().process.isolate();
        let loan = Loan::map(isolate, length.max(1) as u64, Protection::ReadWrite, Backing::Private);
        Ok(Buffer::of_pages(loan.map_err(|_| no_room(length))?, length, Kind::Own))
    }

    /// Maps all of `file` in the guest, until the [`Buffer`] is dropped. With [`Access::ReadWrite`], the
    /// guest's writes reach the file.
    ///
    /// ```
    /// # use stockade::{Access, Pointer};
    /// # let mut isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let manifest = isolate.map_file(&std::fs::File::open("Cargo.toml")?, Access::ReadOnly)?;
    /// assert_eq!(isolate.read_bytes(manifest.pointer(), 9)?, b"[package]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn map_file(&self, file: &File, access: Access) -> Result<Buffer> {
        let failure = |cause: std::io::Error| {
            let needs =
                "it must be a regular file that is open for that access, and fit in the guest's 4 GiB";
            Error::Memory(format!("cannot map the file: {cause}; {needs}"))
        };
        let length = file.metadata().map_err(failure)?.len();
        let protection = if access == Access::ReadWrite { Protection::ReadWrite } else { Protection::Read };
        let backing = Backing::File { descriptor: file.as_fd(), offset: 0, shared: true };
        let loan = Loan::map(self.shared().process.isolate(), length.max(1), protection, backing);
        Ok(Buffer::of_pages(
            loan.map_err(|cause| failure(cause.into()))?,
            length as usize,
            Kind::Shared(access),
        ))
    }

    /// Pins memory that the guest already has, for a host that needs its address to stay valid.
    ///
    /// ```
    /// # let mut isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let block = isolate.copy_in(b"kept")?;
    /// let view = isolate.view(block, 4)?;
    /// drop(isolate);
    /// let mut bytes = [0; 4];
    /// view.read(0, &mut bytes)?;
    /// assert_eq!(&bytes, b"kept");
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn view(&mut self, pointer: Pointer, length: usize) -> Result<Buffer> {
        self.check_access(pointer, length, false)?;
        let isolate = self.shared().process.isolate();
        let (loan, protection) =
            Loan::pin(isolate, GuestAddress::of_pointer(pointer.0), length.max(1) as u64)
                .map_err(|_| bad_pointer("view", pointer, length))?;
        let access = if protection == Protection::ReadWrite { Access::ReadWrite } else { Access::ReadOnly };
        Ok(Buffer { loan, pointer, length, kind: Kind::Shared(access) })
    }
}

impl Buffer {
    /// Where the guest finds the bytes.
    pub fn pointer(&self) -> Pointer {
        self.pointer
    }

    /// In bytes.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Whether the bytes can be written.
    pub fn is_writable(&self) -> bool {
        self.kind != Kind::Shared(Access::ReadOnly)
    }

    /// The bytes, for as long as `context` makes no call.
    ///
    /// This fails while the isolate has another thread, which could change them; and for a file or a view,
    /// which others can. [`Buffer::read`] always works.
    pub fn bytes<'a>(&'a self, context: &'a Context) -> Result<&'a [u8]> {
        self.check_exclusive(context)?;
        // SAFETY: the loan keeps the pages mapped. Only a thread of the isolate or `&mut` of this buffer
        // can write them. To run the one thread, or to add a thread or a view, takes `&mut` of the context.
        Ok(unsafe { std::slice::from_raw_parts(self.as_ptr(), self.length) })
    }

    /// Like [`Buffer::bytes`], to write.
    pub fn bytes_mut<'a>(&'a mut self, context: &'a mut Context) -> Result<&'a mut [u8]> {
        self.check_exclusive(context)?;
        // SAFETY: as in `bytes`; and neither the buffer nor the context can read meanwhile.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_ptr(), self.length) })
    }

    /// Copies out the bytes from `offset` on.
    ///
    /// ```
    /// # let isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let (mut buffer, mut bytes) = (isolate.buffer(4)?, [9; 3]);
    /// assert!(buffer.is_writable() && !buffer.is_empty());
    /// buffer.write(2, &[1, 2])?;
    /// buffer.read(1, &mut bytes)?;
    /// assert_eq!(bytes, [0, 1, 2]);
    /// assert!(buffer.read(2, &mut bytes).is_err());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<()> {
        let start = self.part(offset, into.len())?;
        self.memory().read(start.0, into).map_err(|_| bad_pointer("read", start, into.len()))
    }

    /// Copies `bytes` in, from `offset` on. See [`Buffer::read`].
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let start = self.part(offset, bytes.len())?;
        self.memory().write(start.0, bytes).map_err(|_| bad_pointer("write", start, bytes.len()))
    }

    /// The host's address of the bytes, which stays valid until the buffer is dropped. The guest can
    /// change them whenever it runs, and a mapped file faults if it is cut short.
    ///
    /// ```
    /// # let isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let buffer = isolate.buffer(8)?;
    /// // SAFETY: the buffer is alive, and no guest code runs.
    /// unsafe { buffer.as_ptr().write(7) };
    /// assert_eq!(isolate.read_value::<u64>(buffer.pointer())?, 7);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn as_ptr(&self) -> *mut u8 {
        self.memory().span(self.pointer.0, 0).map_or(std::ptr::dangling_mut(), <*mut [u8]>::cast)
    }

    fn of_pages(loan: Loan, length: usize, kind: Kind) -> Self {
        Self { pointer: Pointer(loan.address().0.into()), loan, length, kind }
    }

    fn memory(&self) -> &Memory {
        self.loan.isolate().memory()
    }

    fn part(&self, offset: usize, length: usize) -> Result<Pointer> {
        match offset.checked_add(length) {
            Some(end) if end <= self.length => Ok(self.pointer.offset(offset as i64)),
            _ => Err(Error::Memory(format!(
                "{length} bytes from {offset} on do not fit a buffer of {}",
                self.length
            ))),
        }
    }

    fn check_exclusive(&self, context: &Context) -> Result<()> {
        let process = &context.shared().process;
        let obstacle = if !Arc::ptr_eq(process.isolate(), self.loan.isolate()) {
            "it belongs to another isolate, or to this one before a reset"
        } else if !context.is_only_thread() {
            "the isolate has other threads, which could change it"
        } else if self.kind != Kind::Own || self.loan.is_shared() {
            "it is a file or has a view, so others could change it"
        } else {
            return Ok(());
        };
        Err(Error::Memory(format!("cannot borrow the buffer: {obstacle}; copy with `read` and `write`")))
    }
}
