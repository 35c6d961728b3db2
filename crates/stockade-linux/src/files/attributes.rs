//! Changes a file's mode, owner, times or size.

use std::os::fd::BorrowedFd;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Timestamps};

use super::defaults::PRIVILEGE_BITS;
use super::open::{named, open};
use super::resolve::require_writable;
use super::status::{file_type, status_of};
use crate::descriptors::{OpenFile, transfer};
use crate::errno::{Errno, Result};
use crate::guest::{Timespec, Timeval};
use crate::host::{self, Stat};
use crate::process::Task;
use crate::system;

/// Like the kernel for a user outside the file's group, this drops privileges without an error.
pub fn chmod(task: &Task, file: &OpenFile, mode: u32) -> Result {
    let host = changeable(task, file)?;
    let mode = match file_type(task.linux(), file)? {
        FileType::Symlink => return Err(Errno::OPNOTSUPP),
        FileType::CharacterDevice | FileType::BlockDevice => return Err(Errno::PERM),
        FileType::Directory => mode,
        _ => mode & !PRIVILEGE_BITS,
    };
    fs::chmod(host::path_of(host), Mode::from_raw_mode(mode)).map(|()| 0)
}

/// Whatever the host's privileges, a guest cannot give a file away or take it over.
pub fn chown(task: &Task, file: &OpenFile, user: i32, group: i32) -> Result {
    let (user, group) = (user as u32, group as u32);
    let host = changeable(task, file)?;
    let status: Stat = status_of(task.linux(), file)?;
    let stays = |wanted, now| wanted == u32::MAX || wanted == now;
    if stays(user, status.user) && stays(group, status.group) {
        Ok(0)
    } else if stays(user, status.user) && status.user == system::user_id() && group == system::group_id() {
        fs::chownat(host, c"", None, Some(fs::Gid::from_raw(group)), AtFlags::EMPTY_PATH).map(|()| 0)
    } else {
        Err(Errno::PERM)
    }
}

/// A null `path` stands for the descriptor itself, and no times for the present.
pub fn set_times(task: &Task, folder: i32, path: u64, times: Option<[Timespec; 2]>, flags: i32) -> Result {
    let file = match path {
        0 => task.linux().descriptors.get(folder)?,
        _ => named(task, folder, path, flags)?,
    };
    let [accessed, modified] = times.unwrap_or([Timespec { seconds: 0, nanoseconds: libc::UTIME_NOW }; 2]);
    let times = Timestamps { last_access: accessed.into(), last_modification: modified.into() };
    fs::utimensat(changeable(task, &file)?, c"", &times, AtFlags::EMPTY_PATH).map(|()| 0)
}

pub fn utimes(task: &Task, folder: i32, path: u64, times: u64) -> Result {
    let times = task.get_optional::<[Timeval; 2]>(times)?;
    set_times(task, folder, path, times.map(|times| times.map(Timespec::from)), 0)
}

pub fn utime(task: &Task, path: u64, times: u64) -> Result {
    let whole = |seconds| Timespec { seconds, nanoseconds: 0 };
    set_times(
        task,
        libc::AT_FDCWD,
        path,
        task.get_optional::<[i64; 2]>(times)?.map(|times| times.map(whole)),
        0,
    )
}

pub fn truncate(task: &Task, path: u64, size: i64) -> Result {
    let file = open(task, libc::AT_FDCWD, &task.get_path(path)?, OFlags::WRONLY | OFlags::NONBLOCK, 0)?;
    transfer::truncate(task, &file, size)
}

/// The host would allow these changes through a descriptor that is only open for reading.
fn changeable<'a>(task: &Task, file: &'a OpenFile) -> Result<BorrowedFd<'a>> {
    require_writable(task.linux(), file)?;
    file.host().ok_or(Errno::PERM)
}
