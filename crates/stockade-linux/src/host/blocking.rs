//! Host calls that can wait, or that touch guest memory.
//!
//! Each pointer that goes to the kernel here is to a local that outlives the call, or comes from
//! `Memory::span` with the length that goes with it. The kernel answers `EFAULT` for unmapped guest pages.

use std::ffi::CString;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use bytemuck::{Pod, Zeroable};
use rustix::fs::{OFlags, ResolveFlags};

use crate::errno::{Errno, Result};
use crate::guest::{Buffer, Timespec};
use crate::process::Task;

/// `struct pollfd`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct PollEntry {
    pub descriptor: i32,
    pub wanted: i16,
    pub ready: i16,
}

/// `struct flock`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct RangeLock {
    pub kind: i16,
    pub whence: i16,
    pub padding: i32,
    pub start: i64,
    pub length: i64,
    pub process: i32,
    pub tail_padding: i32,
}

/// What `recvmsg` reports.
pub struct Received {
    pub length: u64,
    pub sender: Vec<u8>,
    pub flags: i32,
}

/// Reads at `offset`, or else at the file's position.
#[inline(always)]
pub fn read(task: &Task, file: BorrowedFd, buffers: &[Buffer], offset: Option<u64>) -> Result {
    transfer(task, file, buffers, offset, [libc::SYS_read, libc::SYS_pread64, libc::SYS_preadv2])
}

/// Writes at `offset`, or else at the file's position.
#[inline(always)]
pub fn write(task: &Task, file: BorrowedFd, buffers: &[Buffer], offset: Option<u64>) -> Result {
    transfer(task, file, buffers, offset, [libc::SYS_write, libc::SYS_pwrite64, libc::SYS_pwritev2])
}

pub fn read_folder(task: &Task, folder: BorrowedFd, buffer: Buffer) -> Result {
    let arguments = [number(folder), span(task, buffer)?, buffer.length, 0, 0, 0];
    // SAFETY: the buffer is a span of guest memory.
    unsafe { task.blocking_syscall(libc::SYS_getdents64, arguments) }
}

pub fn fill_randomly(task: &Task, buffer: Buffer) -> Result {
    // SAFETY: the buffer is a span of guest memory.
    unsafe { task.blocking_syscall(libc::SYS_getrandom, [span(task, buffer)?, buffer.length, 0, 0, 0, 0]) }
}

/// `openat2`, which waits for the other end of a FIFO.
#[inline(always)]
pub fn open(
    task: &Task,
    folder: BorrowedFd,
    path: &[u8],
    flags: OFlags,
    mode: u32,
    resolve: ResolveFlags,
) -> Result<OwnedFd> {
    let path = CString::new(path).map_err(|_| Errno::INVAL)?;
    let how = [u64::from((flags | OFlags::CLOEXEC).bits()), mode.into(), resolve.bits()];
    let arguments = [number(folder), path.as_ptr() as u64, address(&how), size_of_val(&how) as u64, 0, 0];
    // SAFETY: `how` is a `struct open_how`, and the result is a new descriptor that nothing else owns.
    unsafe { Ok(OwnedFd::from_raw_fd(task.blocking_syscall(libc::SYS_openat2, arguments)? as i32)) }
}

/// `sendfile`, which advances `offset` if there is one.
pub fn send_file(
    task: &Task,
    to: BorrowedFd,
    from: BorrowedFd,
    offset: Option<&mut i64>,
    size: u64,
) -> Result {
    let arguments = [number(to), number(from), offset.map_or(0, address_mut), size, 0, 0];
    // SAFETY: the only pointer is null or `offset`.
    unsafe { task.blocking_syscall(libc::SYS_sendfile, arguments) }
}

/// `ppoll`, which leaves the remaining time in `timeout`.
#[inline(always)]
pub fn poll(task: &Task, entries: &mut [PollEntry], timeout: Option<&mut Timespec>) -> Result {
    let arguments =
        [entries.as_mut_ptr() as u64, entries.len() as u64, timeout.map_or(0, address_mut), 0, 0, 0];
    // SAFETY: the pointers are the two arguments, whose types have the kernel's layout.
    unsafe { task.blocking_syscall(libc::SYS_ppoll, arguments) }
}

/// Stores up to `capacity` events at `events`. Waits for the first one only if `waits`.
#[inline(always)]
pub fn epoll_events(task: &Task, epoll: BorrowedFd, events: u64, capacity: u32, waits: bool) -> Result {
    let length = u64::from(capacity) * size_of::<libc::epoll_event>() as u64;
    let events = span(task, Buffer { pointer: events, length })?;
    let arguments = [number(epoll), events, capacity.into(), if waits { u64::MAX } else { 0 }, 0, 0];
    // SAFETY: `events` is a span of guest memory with room for `capacity` events.
    unsafe { task.blocking_syscall(libc::SYS_epoll_wait, arguments) }
}

pub fn sleep_until(task: &Task, clock: i32, deadline: Timespec) -> Result {
    let arguments = [clock as u64, libc::TIMER_ABSTIME as u64, address(&deadline), 0, 0, 0];
    // SAFETY: the only pointer is to `deadline`.
    unsafe { task.blocking_syscall(libc::SYS_clock_nanosleep, arguments) }
}

/// Sets or clears a lock that belongs to the open file.
#[inline(always)]
pub fn lock_range(task: &Task, file: BorrowedFd, lock: RangeLock, waits: bool) -> Result {
    let command = if waits { libc::F_OFD_SETLKW } else { libc::F_OFD_SETLK };
    // SAFETY: both commands read one `struct flock`.
    unsafe { task.blocking_syscall(libc::SYS_fcntl, [number(file), command as u64, address(&lock), 0, 0, 0]) }
}

pub fn lock_file(task: &Task, file: BorrowedFd, operation: i32) -> Result {
    // SAFETY: the call takes no pointer.
    unsafe { task.blocking_syscall(libc::SYS_flock, [number(file), operation as u64, 0, 0, 0, 0]) }
}

pub fn connect(task: &Task, socket: BorrowedFd, peer: &[u8]) -> Result {
    let arguments = [number(socket), peer.as_ptr() as u64, peer.len() as u64, 0, 0, 0];
    // SAFETY: the kernel reads only `peer`.
    unsafe { task.blocking_syscall(libc::SYS_connect, arguments) }
}

/// Returns the connection and its peer's address.
pub fn accept(task: &Task, socket: BorrowedFd, flags: i32) -> Result<(OwnedFd, Vec<u8>)> {
    let mut peer = vec![0; super::ADDRESS_SIZE];
    let mut size = peer.len() as u32;
    let flags = (flags | libc::SOCK_CLOEXEC) as u64;
    let arguments = [number(socket), peer.as_mut_ptr() as u64, address_mut(&mut size), flags, 0, 0];
    // SAFETY: `peer` has `size` bytes, and the result is a new descriptor that nothing else owns.
    let connection =
        unsafe { OwnedFd::from_raw_fd(task.blocking_syscall(libc::SYS_accept4, arguments)? as i32) };
    peer.truncate(size as usize);
    Ok((connection, peer))
}

/// `sendmsg` to `peer`, which is empty for the connected one. It never raises the host's `SIGPIPE`.
#[inline(always)]
pub fn send(task: &Task, socket: BorrowedFd, buffers: &[Buffer], peer: &[u8], flags: i32) -> Result {
    let vectors = vectors(task, buffers)?;
    let name = if peer.is_empty() { 0 } else { peer.as_ptr() as u64 };
    let header = [name, peer.len() as u64, vectors.as_ptr() as u64, vectors.len() as u64, 0, 0, 0];
    let arguments = [number(socket), address(&header), (flags | libc::MSG_NOSIGNAL) as u64, 0, 0, 0];
    // SAFETY: `header` is a `struct msghdr` that points to `peer` and to spans of guest memory.
    unsafe { task.blocking_syscall(libc::SYS_sendmsg, arguments) }
}

pub fn receive(task: &Task, socket: BorrowedFd, buffers: &[Buffer], flags: i32) -> Result<Received> {
    // SAFETY: the vectors are spans of guest memory.
    unsafe { receive_vectors(task, socket, &vectors(task, buffers)?, flags) }
}

/// Like [`receive`], into the host's memory.
pub fn receive_privately(task: &Task, socket: BorrowedFd, into: &mut [u8], flags: i32) -> Result<Received> {
    // SAFETY: the one vector is `into`.
    unsafe { receive_vectors(task, socket, &[[into.as_mut_ptr() as u64, into.len() as u64]], flags) }
}

/// # Safety
/// The kernel must be free to write to each vector.
unsafe fn receive_vectors(
    task: &Task,
    socket: BorrowedFd,
    vectors: &[[u64; 2]],
    flags: i32,
) -> Result<Received> {
    let mut sender = vec![0; super::ADDRESS_SIZE];
    let name = sender.as_mut_ptr() as u64;
    let mut header = [name, sender.len() as u64, vectors.as_ptr() as u64, vectors.len() as u64, 0, 0, 0];
    let arguments = [number(socket), address_mut(&mut header), flags as u64, 0, 0, 0];
    // SAFETY: `header` is a `struct msghdr` that points to `sender` and to the caller's vectors.
    let length = unsafe { task.blocking_syscall(libc::SYS_recvmsg, arguments)? };
    let [_, sender_size, .., flags] = header;
    sender.truncate(sender_size as usize);
    Ok(Received { length, sender, flags: flags as i32 })
}

#[inline(always)]
fn transfer(
    task: &Task,
    file: BorrowedFd,
    buffers: &[Buffer],
    offset: Option<u64>,
    [plain, positioned, vectored]: [libc::c_long; 3],
) -> Result {
    let position = offset.unwrap_or(u64::MAX);
    if let [buffer] = *buffers {
        let call = if offset.is_some() { positioned } else { plain };
        let arguments = [number(file), span(task, buffer)?, buffer.length, position, 0, 0];
        // SAFETY: the buffer is a span of guest memory.
        return unsafe { task.blocking_syscall(call, arguments) };
    }
    let vectors = vectors(task, buffers)?;
    let arguments = [number(file), vectors.as_ptr() as u64, vectors.len() as u64, position, 0, 0];
    // SAFETY: the vectors are spans of guest memory.
    unsafe { task.blocking_syscall(vectored, arguments) }
}

/// The host's `struct iovec` for each buffer.
fn vectors(task: &Task, buffers: &[Buffer]) -> Result<Vec<[u64; 2]>> {
    buffers.iter().map(|&buffer| Ok([span(task, buffer)?, buffer.length])).collect()
}

#[inline]
fn span(task: &Task, buffer: Buffer) -> Result {
    let span = task.memory().span(buffer.pointer, buffer.length).map_err(|_| Errno::FAULT)?;
    Ok(span.cast::<u8>() as u64)
}

fn number(descriptor: BorrowedFd) -> u64 {
    descriptor.as_raw_fd() as u64
}

fn address<T: Pod>(value: &T) -> u64 {
    std::ptr::from_ref(value) as u64
}

fn address_mut<T: Pod>(value: &mut T) -> u64 {
    std::ptr::from_mut(value) as u64
}
