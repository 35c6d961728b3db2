//! Copies arguments out of guest memory, and results into it.
//!
//! Other guest threads can write at any time, so a structure is always copied first and checked afterwards.

use std::time::Duration;

use bytemuck::{NoUninit, Pod, Zeroable};

use crate::errno::{Errno, Result};
use crate::process::Task;

/// A buffer in guest memory. This is also the guest's `struct iovec`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Buffer {
    pub pointer: u64,
    pub length: u64,
}

/// `struct timespec`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Timespec {
    pub seconds: i64,
    pub nanoseconds: i64,
}

/// `struct timeval`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Timeval {
    pub seconds: i64,
    pub microseconds: i64,
}

impl Task<'_> {
    pub(crate) fn get<T: Pod>(&self, pointer: u64) -> Result<T> {
        self.memory().read_value(pointer).map_err(|_| Errno::FAULT)
    }

    /// Null stands for "absent".
    pub(crate) fn get_optional<T: Pod>(&self, pointer: u64) -> Result<Option<T>> {
        (pointer != 0).then(|| self.get(pointer)).transpose()
    }

    /// The caller bounds `count`.
    pub(crate) fn get_array<T: Pod>(&self, pointer: u64, count: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); count];
        self.memory().read(pointer, bytemuck::cast_slice_mut(&mut items)).map_err(|_| Errno::FAULT)?;
        Ok(items)
    }

    pub(crate) fn get_path(&self, pointer: u64) -> Result<Vec<u8>> {
        let path = self.memory().read_string(pointer, libc::PATH_MAX as usize).map_err(|_| Errno::FAULT)?;
        path.ok_or(Errno::NAMETOOLONG)
    }

    pub(crate) fn get_buffers(&self, pointer: u64, count: u64) -> Result<Vec<Buffer>> {
        if count > libc::UIO_MAXIOV as u64 {
            return Err(Errno::INVAL);
        }
        self.get_array(pointer, count as usize)
    }

    pub(crate) fn put<T: NoUninit>(&self, pointer: u64, value: &T) -> Result<()> {
        self.memory().write_value(pointer, value).map_err(|_| Errno::FAULT)
    }

    /// Null stands for "not wanted".
    pub(crate) fn put_optional<T: NoUninit>(&self, pointer: u64, value: &T) -> Result<()> {
        if pointer == 0 { Ok(()) } else { self.put(pointer, value) }
    }

    pub(crate) fn put_bytes(&self, pointer: u64, bytes: &[u8]) -> Result<()> {
        self.memory().write(pointer, bytes).map_err(|_| Errno::FAULT)
    }

    /// Spreads as much of `bytes` as fits over `buffers`, and returns how much that was.
    pub(crate) fn scatter(&self, buffers: &[Buffer], bytes: &[u8]) -> Result {
        let mut rest = bytes;
        for buffer in buffers {
            let (part, later) = rest.split_at(rest.len().min(buffer.length as usize));
            self.put_bytes(buffer.pointer, part)?;
            rest = later;
        }
        Ok((bytes.len() - rest.len()) as u64)
    }
}

impl Buffer {
    /// The bytes in `buffers`, up to the most that Linux moves in one call.
    pub fn total(buffers: &[Self]) -> u64 {
        buffers.iter().fold(0, |sum: u64, buffer| sum.saturating_add(buffer.length)).min(0x7fff_f000)
    }
}

impl Timespec {
    /// Refuses a negative or denormal time.
    pub fn duration(self) -> Result<Duration> {
        match (u64::try_from(self.seconds), self.nanoseconds) {
            (Ok(seconds), 0..1_000_000_000) => Ok(Duration::new(seconds, self.nanoseconds as u32)),
            _ => Err(Errno::INVAL),
        }
    }
}

impl From<Duration> for Timespec {
    fn from(duration: Duration) -> Self {
        let seconds = i64::try_from(duration.as_secs()).unwrap_or(i64::MAX);
        Self { seconds, nanoseconds: duration.subsec_nanos().into() }
    }
}

impl From<Timeval> for Timespec {
    fn from(time: Timeval) -> Self {
        Self { seconds: time.seconds, nanoseconds: time.microseconds.saturating_mul(1000) }
    }
}

impl From<Timespec> for Timeval {
    fn from(time: Timespec) -> Self {
        Self { seconds: time.seconds, microseconds: time.nanoseconds / 1000 }
    }
}

impl From<Timespec> for rustix::time::Timespec {
    fn from(time: Timespec) -> Self {
        Self { tv_sec: time.seconds, tv_nsec: time.nanoseconds }
    }
}

impl From<rustix::time::Timespec> for Timespec {
    fn from(time: rustix::time::Timespec) -> Self {
        Self { seconds: time.tv_sec, nanoseconds: time.tv_nsec }
    }
}
