//! The guest's descriptors. Their numbers are its own, and say nothing of the host's.

pub mod closing;
pub mod control;
pub mod locks;
mod open_file;
pub mod terminal;
pub mod transfer;
pub mod unnamed;

use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

pub use open_file::{Device, FileId, Host, Kind, OpenFile, Stream};
use rustix::process::{Resource, getrlimit};

use crate::errno::{Errno, Result};
use crate::{Streams, lock};

/// One isolate's table of descriptors.
pub struct Descriptors {
    pub streams: Streams,
    table: Mutex<Table>,
}

#[derive(Clone)]
pub struct Slot {
    pub file: Arc<OpenFile>,
    /// Only remembered: a guest cannot `exec`.
    pub closes_on_exec: bool,
}

/// What `mmap` of a descriptor maps.
pub enum Mapping {
    /// Fresh memory.
    Zero,
    File(MappedFile),
}

/// A host file that is open in exactly the guest's access mode.
#[derive(Clone)]
pub struct MappedFile(Arc<OpenFile>);

struct Table {
    /// The standard streams go in on first use, so that a new isolate allocates nothing.
    has_streams: bool,
    slots: Vec<Option<Slot>>,
    /// No slot below this one is free.
    search_start: usize,
    limit: u32,
}

impl Descriptors {
    pub fn new(streams: Streams, limit: u32) -> Self {
        let table = Table { has_streams: false, slots: Vec::new(), search_start: 0, limit };
        Self { streams, table: Mutex::new(table) }
    }

    #[inline]
    pub fn get(&self, number: i32) -> Result<Arc<OpenFile>> {
        self.with_slot(number, |slot| slot.file.clone())
    }

    pub fn with_slot<T>(&self, number: i32, visit: impl FnOnce(&mut Slot) -> T) -> Result<T> {
        self.table().slots.get_mut(number as usize).and_then(Option::as_mut).map(visit).ok_or(Errno::BADF)
    }

    /// Gives a file that was just opened the lowest free number.
    pub fn add(&self, file: Arc<OpenFile>, closes_on_exec: bool) -> Result {
        file.host().map_or(Ok(()), leave_room_for_the_host)?;
        self.add_from(0, Slot { file, closes_on_exec })
    }

    /// Takes the lowest free number that is at least `lowest`.
    pub fn add_from(&self, lowest: usize, slot: Slot) -> Result {
        let mut table = self.table();
        let is_free = |&number: &usize| table.slots.get(number).is_none_or(Option::is_none);
        let number =
            (lowest.max(table.search_start)..table.limit as usize).find(is_free).ok_or(Errno::MFILE)?;
        if lowest <= table.search_start {
            table.search_start = number + 1;
        }
        table.put(number, slot);
        Ok(number as u64)
    }

    /// Takes `number`, and returns what was there.
    pub fn replace(&self, number: i32, slot: Slot) -> Result<Option<Slot>> {
        let mut table = self.table();
        if number as u32 >= table.limit {
            return Err(Errno::BADF);
        }
        Ok(table.put(number as usize, slot))
    }

    pub fn remove(&self, number: i32) -> Result<Slot> {
        let mut table = self.table();
        let slot = table.slots.get_mut(number as usize).and_then(Option::take).ok_or(Errno::BADF)?;
        table.search_start = table.search_start.min(number as usize);
        Ok(slot)
    }

    /// One more than the highest number that was ever used.
    pub fn extent(&self) -> u32 {
        self.table().slots.len() as u32
    }

    pub fn limit(&self) -> u32 {
        lock(&self.table).limit
    }

    pub fn set_limit(&self, limit: u32) {
        lock(&self.table).limit = limit;
    }

    /// Every slot, or `None` while the guest has used no descriptor.
    pub fn slots(&self) -> Option<Vec<Option<Slot>>> {
        let table = lock(&self.table);
        table.has_streams.then(|| table.slots.clone())
    }

    /// The reverse of [`Self::slots`].
    pub fn set_slots(&self, slots: Option<Vec<Option<Slot>>>) {
        let mut table = lock(&self.table);
        (table.has_streams, table.search_start) = (slots.is_some(), 0);
        table.slots = slots.unwrap_or_default();
    }

    pub fn file_for_mapping(&self, number: i32) -> Result<Mapping> {
        let file = self.get(number)?;
        match &file.kind {
            Kind::Device(Device::Zero) => return Ok(Mapping::Zero),
            Kind::Memory { charge, .. } => charge.keep(),
            Kind::Granted { .. } => {}
            // A terminal is no file, and neither is any other device that the host was started on.
            Kind::Stream(_, Stream::Inherited) if crate::files::is_regular(&file) => {}
            _ => return Err(Errno::NODEV),
        }
        Ok(Mapping::File(MappedFile(file)))
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        let mut table = lock(&self.table);
        if !table.has_streams {
            let stream = |number| Arc::new(OpenFile::standard_stream(&self.streams, number));
            table.slots =
                (0..3).map(|number| Some(Slot { file: stream(number), closes_on_exec: false })).collect();
            table.has_streams = true;
        }
        table
    }
}

impl Table {
    fn put(&mut self, number: usize, slot: Slot) -> Option<Slot> {
        if number >= self.slots.len() {
            self.slots.resize(number + 1, None);
        }
        self.slots.get_mut(number)?.replace(slot)
    }
}

impl std::os::fd::AsFd for MappedFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // Each kind of file that can be mapped has a descriptor.
        self.0.host().unwrap_or(rustix::fs::ABS)
    }
}

/// Keeps the last eighth of the host's descriptors from all guests. The kernel hands out the lowest free
/// number, so a high one shows that few are left.
pub fn leave_room_for_the_host(descriptor: BorrowedFd) -> Result<()> {
    static FIRST_RESERVED: AtomicU64 = AtomicU64::new(0);
    let number = descriptor.as_raw_fd() as u64;
    if number >= FIRST_RESERVED.load(Relaxed) {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        FIRST_RESERVED.store(limit - limit / 8, Relaxed);
    }
    if number < FIRST_RESERVED.load(Relaxed) { Ok(()) } else { Err(Errno::MFILE) }
}
