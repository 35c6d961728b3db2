//! The one way from a granted folder to what is in it.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{self, Mode, OFlags, ResolveFlags};

use crate::errno::{Errno, Result};
use crate::host;
use crate::process::Task;

const CONFINED: ResolveFlags = ResolveFlags::BENEATH.union(ResolveFlags::NO_SYMLINKS);
const CONFINED_TO_ONE_MOUNT: ResolveFlags = CONFINED.union(ResolveFlags::NO_XDEV);

/// File systems that show or steer the kernel, by the numbers in `linux/magic.h`.
const KERNEL_FILE_SYSTEMS: [u32; 19] = [
    0x9fa0,      // proc
    0x6265_6572, // sysfs
    0x1cd1,      // devpts
    0x0027_e0eb, // cgroup
    0x6367_7270, // cgroup2
    0x6462_6720, // debugfs
    0x7472_6163, // tracefs
    0x7363_6673, // securityfs
    0xf97c_ff8c, // selinuxfs
    0x4341_5d53, // smackfs
    0xcafe_4a11, // bpf
    0x6265_6570, // configfs
    0xde5e_81e4, // efivarfs
    0x6165_676c, // pstore
    0x4249_4e4d, // binfmt_misc
    0x6573_5543, // fusectl
    0x6e73_6673, // nsfs
    0x1980_0202, // mqueue
    0x0765_5821, // resctrl
];

/// An `O_PATH` descriptor of `path`. Fails with `ELOOP` if the way there has a link.
#[inline]
pub fn locate(folder: BorrowedFd, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
    let open =
        |resolve| fs::openat2(folder, path, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), resolve);
    match open(CONFINED_TO_ONE_MOUNT) {
        Err(Errno::XDEV) => outside_the_kernel(open(CONFINED)?),
        result => result,
    }
}

/// Opens `path`. Fails with `ELOOP` if the way there has a link.
#[inline(always)]
pub fn open(task: &Task, folder: BorrowedFd, path: &[u8], flags: OFlags, mode: u32) -> Result<OwnedFd> {
    let open = |resolve| host::open(task, folder, path, flags | OFlags::NOCTTY, mode, resolve);
    match open(CONFINED_TO_ONE_MOUNT) {
        Err(Errno::XDEV) => {
            // Merely opening can have effects in the kernel's file systems, so look first.
            match locate(folder, path, flags & OFlags::NOFOLLOW) {
                Err(Errno::NOENT) => locate(folder, split_last(path).0.unwrap_or(b"."), OFlags::DIRECTORY)?,
                found => found?,
            };
            outside_the_kernel(open(CONFINED)?)
        }
        result => result,
    }
}

/// Splits off the last name, with any slashes that follow it.
pub fn split_last(path: &[u8]) -> (Option<&[u8]>, &[u8]) {
    let end = path.iter().rposition(|&byte| byte != b'/').unwrap_or_default();
    match path.iter().take(end).rposition(|&byte| byte == b'/') {
        Some(slash) => (path.get(..slash), path.get(slash + 1..).unwrap_or_default()),
        None => (None, path),
    }
}

pub fn is_part_of_the_kernel(file: BorrowedFd) -> Result<bool> {
    let kind = fs::fstatfs(file)?.f_type;
    // The file system of the devices calls itself a tmpfs.
    let holds_devices = || {
        let (own, devices) = (fs::fstat(file).map(|own| own.st_dev), fs::stat("/dev").map(|dev| dev.st_dev));
        own == devices && devices != fs::stat("/").map(|root| root.st_dev)
    };
    Ok(KERNEL_FILE_SYSTEMS.contains(&(kind as u32)) || kind == libc::TMPFS_MAGIC && holds_devices())
}

/// It does not exist, as far as the guest can tell.
fn outside_the_kernel(file: OwnedFd) -> Result<OwnedFd> {
    if is_part_of_the_kernel(file.as_fd())? { Err(Errno::NOENT) } else { Ok(file) }
}
