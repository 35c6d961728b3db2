//! Host calls that return at once, and fill or read a structure in the kernel's own layout.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::{null, null_mut};

use bytemuck::{Pod, Zeroable};
use syscalls::{Sysno, syscall};

use super::RangeLock;
use crate::errno::{self, Errno, Result};
use crate::guest::{Timespec, Timeval};

/// Room for the largest address that a guest's socket can have: `struct sockaddr_in6`.
pub const ADDRESS_SIZE: usize = 28;

/// `struct stat`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Stat {
    pub device: u64,
    pub inode: u64,
    pub links: u64,
    pub mode: u32,
    pub user: u32,
    pub group: u32,
    pub padding: u32,
    pub represented_device: u64,
    pub size: u64,
    pub block_size: u64,
    pub blocks: u64,
    pub times: [Timespec; 3],
    pub unused: [u64; 3],
}

/// `struct statx`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Statx {
    pub mask: u32,
    pub block_size: u32,
    pub attributes: u64,
    pub links: u32,
    pub user: u32,
    pub group: u32,
    pub mode: u16,
    pub padding: u16,
    pub inode: u64,
    pub size: u64,
    pub blocks: u64,
    pub attributes_mask: u64,
    pub times: [Timespec; 4],
    pub represented_device: [u32; 2],
    pub device: [u32; 2],
    pub later_fields: [u64; 14],
}

/// `struct statfs`: the type, block size, five counts, an id, the longest name, and more.
pub type FileSystemStatus = [u64; 15];

/// The kernel's `struct termios`.
pub type TerminalSettings = [u32; 9];

/// The status of `name` in `folder`, never of a link's target. An empty name stands for `folder` itself.
#[inline(always)]
pub fn stat(folder: BorrowedFd, name: &CStr) -> Result<Stat> {
    let (mut status, folder) = (Stat::default(), folder.as_raw_fd());
    // SAFETY: both calls write one `struct stat`. Unlike libc's, these are made in line.
    let result = unsafe {
        if name.is_empty() {
            syscall!(Sysno::fstat, folder, &raw mut status)
        } else {
            syscall!(Sysno::newfstatat, folder, name.as_ptr(), &raw mut status, libc::AT_SYMLINK_NOFOLLOW)
        }
    };
    result.map(|_| status).map_err(|error| Errno::from_raw_os_error(error.into_raw()))
}

/// Like [`stat`].
pub fn statx(folder: BorrowedFd, name: &CStr) -> Result<Statx> {
    let mut status = Statx::default();
    let flags = libc::AT_SYMLINK_NOFOLLOW | libc::AT_EMPTY_PATH;
    let mask = libc::STATX_BASIC_STATS | libc::STATX_BTIME;
    // SAFETY: the call writes one `struct statx`.
    checked(unsafe {
        libc::syscall(libc::SYS_statx, folder.as_raw_fd(), name.as_ptr(), flags, mask, &raw mut status)
    })?;
    Ok(Statx { mask: status.mask & mask, later_fields: Default::default(), ..status })
}

/// `access` for an open file, or an `O_PATH` descriptor.
pub fn check_access(file: BorrowedFd, mode: u32) -> Result {
    let flags = libc::AT_EMPTY_PATH | libc::AT_EACCESS;
    // SAFETY: the only pointer is to a constant string.
    checked(unsafe { libc::syscall(libc::SYS_faccessat2, file.as_raw_fd(), c"".as_ptr(), mode, flags) })
}

pub fn file_system_status(file: BorrowedFd) -> Result<FileSystemStatus> {
    let mut status = FileSystemStatus::default();
    // SAFETY: the call writes one `struct statfs`.
    checked(unsafe { libc::syscall(libc::SYS_fstatfs, file.as_raw_fd(), &raw mut status) })?;
    Ok(status)
}

/// The first lock of another owner that is in the way of `lock`. Its kind is `F_UNLCK` if there is none.
pub fn conflicting_lock(file: BorrowedFd, mut lock: RangeLock) -> Result<RangeLock> {
    // SAFETY: the command reads and writes one `struct flock`.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &raw mut lock) }.into())?;
    Ok(lock)
}

/// Clears every range lock that belongs to the open file.
pub fn unlock_ranges(file: BorrowedFd) -> Result {
    let lock = RangeLock { kind: libc::F_UNLCK as i16, ..RangeLock::default() };
    // SAFETY: the command reads one `struct flock`.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock) }.into())
}

pub fn terminal_settings(terminal: BorrowedFd) -> Result<TerminalSettings> {
    let mut settings = TerminalSettings::default();
    // SAFETY: the request writes the kernel's `struct termios`.
    checked(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TCGETS, &raw mut settings) }.into())?;
    Ok(settings)
}

pub fn set_terminal_settings(terminal: BorrowedFd, settings: &TerminalSettings) -> Result {
    // SAFETY: the request reads the kernel's `struct termios`.
    checked(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TCSETS, settings.as_ptr()) }.into())
}

pub fn socket_option(socket: BorrowedFd, level: i32, name: i32, capacity: usize) -> Result<Vec<u8>> {
    let (mut value, mut size) = (vec![0u8; capacity], capacity as u32);
    // SAFETY: `value` has `size` bytes.
    let result =
        unsafe { libc::getsockopt(socket.as_raw_fd(), level, name, value.as_mut_ptr().cast(), &mut size) };
    checked(result.into())?;
    value.truncate(size as usize);
    Ok(value)
}

/// The caller allows only options whose values hold no pointer.
pub fn set_socket_option(socket: BorrowedFd, level: i32, name: i32, value: &[u8]) -> Result {
    let size = value.len() as u32;
    // SAFETY: `value` has `size` bytes.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value.as_ptr().cast(), size) }.into())
}

/// The socket's own address, or its peer's.
pub fn socket_address(socket: BorrowedFd, of_peer: bool) -> Result<Vec<u8>> {
    let (mut address, mut size) = (vec![0u8; ADDRESS_SIZE], ADDRESS_SIZE as u32);
    let call = if of_peer { libc::getpeername } else { libc::getsockname };
    // SAFETY: `address` has `size` bytes.
    checked(unsafe { call(socket.as_raw_fd(), address.as_mut_ptr().cast(), &mut size) }.into())?;
    address.truncate(size as usize);
    Ok(address)
}

/// Reads a clock through the vDSO.
#[inline]
pub fn clock_time(clock: i32) -> Result<Timespec> {
    let mut time = Timespec::default();
    // SAFETY: `Timespec` has the layout of `struct timespec`.
    checked(unsafe { libc::clock_gettime(clock, (&raw mut time).cast()) }.into())?;
    Ok(time)
}

pub fn clock_resolution(clock: i32) -> Result<Timespec> {
    let mut time = Timespec::default();
    // SAFETY: `Timespec` has the layout of `struct timespec`.
    checked(unsafe { libc::clock_getres(clock, (&raw mut time).cast()) }.into())?;
    Ok(time)
}

/// The user and system time of `RUSAGE_SELF` or `RUSAGE_THREAD`.
pub fn processor_times(who: i32) -> Result<[Timeval; 2]> {
    let mut usage = [Timeval::default(); 9];
    // SAFETY: `usage` is as large as `struct rusage`, which starts with the two times.
    checked(unsafe { libc::getrusage(who, usage.as_mut_ptr().cast()) }.into())?;
    let [user, system, ..] = usage;
    Ok([user, system])
}

pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and a null new action changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Runs `write`, and discards the `SIGPIPE` or `SIGXFSZ` that it sends to this thread.
pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
    let signals: u64 = 1 << (libc::SIGPIPE - 1) | 1 << (libc::SIGXFSZ - 1);
    let (mut before, no_wait, size) = (0u64, Timespec::default(), size_of::<u64>());
    // SAFETY: the kernel's signal sets are 64 bits wide.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_BLOCK, &raw const signals, &raw mut before, size)
    };
    let result = write();
    // SAFETY: as above; the kernel accepts null for the two results that we do not want.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigtimedwait,
            &raw const signals,
            null_mut::<u8>(),
            &raw const no_wait,
            size,
        );
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const before, null_mut::<u8>(), size);
    }
    result
}

fn checked(result: libc::c_long) -> Result {
    u64::try_from(result).map_err(|_| errno::of_io_error(std::io::Error::last_os_error()))
}

const _: () = {
    assert!(size_of::<Stat>() == size_of::<libc::stat>());
    assert!(size_of::<Statx>() == size_of::<libc::statx>());
    assert!(size_of::<FileSystemStatus>() == size_of::<libc::statfs>());
    assert!(size_of::<RangeLock>() == size_of::<libc::flock>());
    assert!(size_of::<[Timeval; 9]>() == size_of::<libc::rusage>());
};
