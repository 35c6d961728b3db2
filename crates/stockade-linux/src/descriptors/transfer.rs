//! Reads, writes, seeks and resizes.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Mutex;

use rustix::fs::{self, FallocateFlags, OFlags, SeekFrom};
use rustix::process::{Resource, getrlimit};

use super::{Device, Kind, OpenFile, Stream};
use crate::errno::{self, Errno, Result};
use crate::guest::{Buffer, Timespec};
use crate::host::{self, PollEntry};
use crate::process::Task;
use crate::{lock, net};

/// The most that passes through the host's memory at once.
const CHUNK_SIZE: u64 = 64 << 10;
static ZEROES: [u8; 4096] = [0; 4096];

/// Which of the kernel's answers to a failed write would be a signal to the host.
#[derive(Clone, Copy)]
pub struct WriteSignals {
    broken_pipe: bool,
    file_size: bool,
}

#[inline(always)]
pub fn read(task: &Task, descriptor: i32, buffers: &[Buffer], offset: Option<u64>) -> Result {
    let file = task.linux().descriptors.get(descriptor)?;
    if let Some(host) = plain_host(&file) {
        let result = host::read(task, host, buffers, offset);
        if result != Err(Errno::AGAIN) || !file.is_inherited() {
            return result;
        }
    }
    read_any(task, &file, buffers, offset)
}

#[inline(always)]
pub fn write(task: &Task, descriptor: i32, buffers: &[Buffer], offset: Option<u64>) -> Result {
    let file = task.linux().descriptors.get(descriptor)?;
    if let Some(host) = plain_host(&file).filter(|_| !could_signal_the_host(task, &file)) {
        let result = host::write(task, host, buffers, offset);
        if result != Err(Errno::AGAIN) || !file.is_inherited() {
            return signal_broken_pipe(task, result);
        }
    }
    signal_broken_pipe(task, write_any(task, &file, buffers, offset))
}

/// The offset of `pread` and its like.
pub fn at(offset: i64) -> Result<Option<u64>> {
    u64::try_from(offset).map(Some).map_err(|_| Errno::INVAL)
}

/// The offset of `preadv2` and `pwritev2`, none of whose flags is offered.
pub fn optional_offset(offset: i64, flags: u32) -> Result<Option<u64>> {
    match (offset, flags) {
        (-1, 0) => Ok(None),
        (_, 0) => at(offset),
        _ => Err(Errno::OPNOTSUPP),
    }
}

#[inline]
pub fn signal_broken_pipe(task: &Task, result: Result) -> Result {
    if result == Err(Errno::PIPE) {
        task.raise(libc::SIGPIPE);
    }
    result
}

#[inline(always)]
pub fn lseek(task: &Task, descriptor: i32, offset: i64, whence: i32) -> Result {
    let file = task.linux().descriptors.get(descriptor)?;
    let target = match whence {
        libc::SEEK_SET => SeekFrom::Start(offset as u64),
        libc::SEEK_CUR => SeekFrom::Current(offset),
        libc::SEEK_END => SeekFrom::End(offset),
        libc::SEEK_DATA => SeekFrom::Data(offset as u64),
        libc::SEEK_HOLE => SeekFrom::Hole(offset as u64),
        _ => return Err(Errno::INVAL),
    };
    match (&file.kind, file.host()) {
        (Kind::Node(_, listing), _) => listing.seek(target),
        (_, Some(host)) => fs::seek(host, target),
        (Kind::Device(_), _) => Ok(0),
        _ => Err(Errno::SPIPE),
    }
}

pub fn sendfile(task: &Task, to: i32, from: i32, offset_pointer: u64, size: u64) -> Result {
    let descriptors = &task.linux().descriptors;
    let (to, from) = (descriptors.get(to)?, descriptors.get(from)?);
    let source = match from.kind {
        Kind::Socket(_) => None,
        _ => from.host(),
    };
    let (source, mut offset) = (source.ok_or(Errno::INVAL)?, task.get_optional::<i64>(offset_pointer)?);
    let result = if let Some(target) = to.host() {
        let size = size.min(CHUNK_SIZE << 10);
        if let Kind::Memory { charge, .. } = &to.kind {
            charge.before_write(task, &to, None, size.min(host::stat(source, c"")?.size))?;
        }
        sparing_the_host(task, &to, || host::send_file(task, target, source, offset.as_mut(), size))
    } else {
        send_without_host(&to, source, offset.as_mut(), size)
    };
    offset.map_or(Ok(()), |offset| task.put(offset_pointer, &offset))?;
    signal_broken_pipe(task, result)
}

/// Each end is a descriptor and a pointer to its offset.
pub fn copy_file_range(task: &Task, from: (i32, u64), to: (i32, u64), size: u64, flags: u32) -> Result {
    let descriptors = &task.linux().descriptors;
    let (source, target) = (descriptors.get(from.0)?, descriptors.get(to.0)?);
    let (mut from_offset, mut to_offset) =
        (task.get_optional::<u64>(from.1)?, task.get_optional::<u64>(to.1)?);
    let (Some(input), Some(output), 0) = (source.host(), target.host(), flags) else {
        return Err(Errno::INVAL);
    };
    // A bounded step, because nothing interrupts the copy.
    let size = size.min(CHUNK_SIZE << 10);
    if let Kind::Memory { charge, .. } = &target.kind {
        charge.before_write(task, &target, to_offset, size.min(host::stat(input, c"")?.size))?;
    }
    let copy = || fs::copy_file_range(input, from_offset.as_mut(), output, to_offset.as_mut(), size as usize);
    let copied = sparing_the_host(task, &target, copy)?;
    from_offset.map_or(Ok(()), |offset| task.put(from.1, &offset))?;
    to_offset.map_or(Ok(()), |offset| task.put(to.1, &offset))?;
    Ok(copied as u64)
}

pub fn truncate(task: &Task, file: &OpenFile, size: i64) -> Result {
    let size = u64::try_from(size).map_err(|_| Errno::INVAL)?;
    resize(task, file, size, |host| fs::ftruncate(host, size))
}

pub fn fallocate(task: &Task, descriptor: i32, mode: u32, offset: i64, length: i64) -> Result {
    let file = task.linux().descriptors.get(descriptor)?;
    let (Ok(offset), Ok(length)) = (u64::try_from(offset), u64::try_from(length)) else {
        return Err(Errno::INVAL);
    };
    resize(task, &file, offset + length, |host| {
        fs::fallocate(host, FallocateFlags::from_bits_retain(mode), offset, length)
    })
}

pub fn fsync(task: &Task, descriptor: i32, only_data: bool) -> Result {
    let file = task.linux().descriptors.get(descriptor)?;
    match (&file.kind, file.host()) {
        (_, Some(host)) if only_data => fs::fdatasync(host).map(|()| 0),
        (_, Some(host)) => fs::fsync(host).map(|()| 0),
        (Kind::Node(..), _) => Ok(0),
        _ => Err(Errno::INVAL),
    }
}

/// The host's descriptor, if a read or a write needs nothing but the same call on it.
#[inline(always)]
fn plain_host(file: &OpenFile) -> Option<BorrowedFd<'_>> {
    match file.kind {
        Kind::Granted { .. } | Kind::Pipe | Kind::Event => file.host(),
        Kind::Stream(..) if !file.flags().contains(OFlags::NONBLOCK) => file.host(),
        _ => None,
    }
}

fn read_any(task: &Task, file: &OpenFile, buffers: &[Buffer], offset: Option<u64>) -> Result {
    match (&file.kind, file.host()) {
        (Kind::Socket(socket), Some(host)) if offset.is_none() && socket.screens_senders() => {
            Ok(net::messages::receive(task, socket, host, buffers, 0)?.length)
        }
        (Kind::Stream(..), Some(host)) => {
            in_guests_mode(task, file, host, libc::POLLIN, || host::read(task, host, buffers, offset))
        }
        (_, Some(host)) => host::read(task, host, buffers, offset),
        _ if !file.is_readable() => Err(Errno::BADF),
        (Kind::Stream(..), _) if offset.is_some() => Err(Errno::SPIPE),
        (Kind::Stream(_, Stream::Reader(reader)), _) => read_from(task, reader, buffers),
        (Kind::Stream(..) | Kind::Device(Device::Null), _) => Ok(0),
        (Kind::Device(Device::Zero | Device::Full), _) => {
            in_chunks(task, buffers, ZEROES.len() as u64, |chunk| task.scatter(&[chunk], &ZEROES))
        }
        (Kind::Device(_), _) => {
            in_chunks(task, buffers, CHUNK_SIZE, |chunk| host::fill_randomly(task, chunk))
        }
        _ => Err(Errno::ISDIR),
    }
}

fn write_any(task: &Task, file: &OpenFile, buffers: &[Buffer], offset: Option<u64>) -> Result {
    match (&file.kind, file.host()) {
        (Kind::Socket(_), Some(host)) if offset.is_none() => host::send(task, host, buffers, &[], 0),
        (Kind::Stream(..), Some(host)) => write_inherited(task, file, host, buffers, offset),
        (kind, Some(host)) => {
            if let Kind::Memory { charge, .. } = kind {
                charge.before_write(task, file, offset, Buffer::total(buffers))?;
            }
            sparing_the_host(task, file, || host::write(task, host, buffers, offset))
        }
        (Kind::Stream(..), _) if offset.is_some() => Err(Errno::SPIPE),
        (Kind::Stream(_, Stream::Writer(_)), _) => in_chunks(task, buffers, CHUNK_SIZE, |chunk| {
            write_without_host(file, &task.get_array(chunk.pointer, chunk.length as usize)?)
        }),
        _ => write_without_host(file, &[]).map(|_| Buffer::total(buffers)),
    }
}

fn resize(task: &Task, file: &OpenFile, size: u64, change: impl FnOnce(BorrowedFd) -> Result<()>) -> Result {
    let host = file.host().ok_or(Errno::INVAL)?;
    if let Kind::Memory { charge, .. } = &file.kind {
        charge.raise_to(task, size)?;
    }
    sparing_the_host(task, file, || change(host)).map(|()| 0)
}

/// Keeps a guest's write to a closed pipe, or past the host's limit on file sizes, from killing the host.
fn sparing_the_host<T>(task: &Task, file: &OpenFile, write: impl FnOnce() -> T) -> T {
    if could_signal_the_host(task, file) { host::without_write_signals(write) } else { write() }
}

#[inline]
fn could_signal_the_host(task: &Task, file: &OpenFile) -> bool {
    let signals = task.linux().write_signals.get_or_init(|| WriteSignals {
        broken_pipe: !host::is_ignored(libc::SIGPIPE),
        file_size: getrlimit(Resource::Fsize).current.is_some(),
    });
    let can_break = matches!(
        file.kind,
        Kind::Pipe | Kind::Socket(_) | Kind::Stream(..) | Kind::Granted { is_fifo: true, .. }
    );
    signals.file_size || signals.broken_pipe && can_break
}

fn write_inherited(
    task: &Task,
    file: &OpenFile,
    host: BorrowedFd,
    buffers: &[Buffer],
    offset: Option<u64>,
) -> Result {
    let write = |buffers: &[Buffer]| {
        let write = || sparing_the_host(task, file, || host::write(task, host, buffers, offset));
        in_guests_mode(task, file, host, libc::POLLOUT, write)
    };
    if file.flags().contains(OFlags::NONBLOCK) && offset.is_none() {
        // A pipe that is ready takes this much without waiting.
        in_chunks(task, buffers, libc::PIPE_BUF as u64, |chunk| write(&[chunk]))
    } else {
        write(buffers)
    }
}

/// Makes an inherited stream block, or not, as the guest has asked, whatever mode the host keeps it in.
fn in_guests_mode(
    task: &Task,
    file: &OpenFile,
    host: BorrowedFd,
    wanted: i16,
    call: impl Fn() -> Result,
) -> Result {
    let mut entry = [PollEntry { descriptor: host.as_raw_fd(), wanted, ready: 0 }];
    if file.flags().contains(OFlags::NONBLOCK) {
        let is_ready = host::poll(task, &mut entry, Some(&mut Timespec::default()))? > 0;
        return if is_ready { call() } else { Err(Errno::AGAIN) };
    }
    loop {
        match call() {
            Err(Errno::AGAIN) => host::poll(task, &mut entry, None)?,
            result => return result,
        };
    }
}

/// Moves `buffers` in pieces of at most `size`, until a piece falls short or the guest is interrupted.
fn in_chunks(task: &Task, buffers: &[Buffer], size: u64, mut step: impl FnMut(Buffer) -> Result) -> Result {
    let mut done = 0;
    for buffer in buffers {
        for start in (0..buffer.length).step_by(size as usize) {
            let length = size.min(buffer.length - start);
            match step(Buffer { pointer: buffer.pointer.wrapping_add(start), length }) {
                Ok(count) if count < length || task.is_interrupted() => return Ok(done + count),
                Ok(count) => done += count,
                Err(error) => return if done == 0 { Err(error) } else { Ok(done) },
            }
        }
    }
    Ok(done)
}

fn read_from(task: &Task, reader: &Mutex<dyn Read + Send>, buffers: &[Buffer]) -> Result {
    let mut bytes = vec![0; Buffer::total(buffers).min(CHUNK_SIZE) as usize];
    let count = despite_interruptions(|| lock(reader).read(&mut bytes))?;
    bytes.truncate(count);
    task.scatter(buffers, &bytes)
}

fn write_without_host(file: &OpenFile, bytes: &[u8]) -> Result {
    match &file.kind {
        _ if !file.is_writable() => Err(Errno::BADF),
        Kind::Device(Device::Full) => Err(Errno::NOSPC),
        Kind::Stream(_, Stream::Writer(writer)) => {
            let mut writer = lock(writer);
            let count = despite_interruptions(|| writer.write(bytes))?;
            despite_interruptions(|| Write::flush(&mut *writer))?;
            Ok(count as u64)
        }
        _ => Ok(bytes.len() as u64),
    }
}

fn send_without_host(to: &OpenFile, from: BorrowedFd, offset: Option<&mut i64>, size: u64) -> Result {
    let start = offset.as_deref().map_or_else(|| fs::tell(from), |&offset| Ok(offset as u64))?;
    let mut bytes = vec![0; size.min(CHUNK_SIZE) as usize];
    let count = rustix::io::pread(from, bytes.as_mut_slice(), start)?;
    bytes.truncate(count);
    let sent = write_without_host(to, &bytes)?;
    match offset {
        Some(offset) => *offset += sent as i64,
        None => drop(fs::seek(from, SeekFrom::Start(start + sent))?),
    }
    Ok(sent)
}

fn despite_interruptions<T>(mut call: impl FnMut() -> std::io::Result<T>) -> Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result.map_err(errno::of_io_error),
        }
    }
}
