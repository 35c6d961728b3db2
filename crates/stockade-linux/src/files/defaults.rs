//! The guest's own current folder and file-creation mask. The host's never change.

use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rustix::fs::{self, FileType, Mode, OFlags};

use super::open::open;
use super::resolve::guest_path;
use super::status;
use crate::descriptors::OpenFile;
use crate::errno::{self, Errno, Result};
use crate::process::Task;
use crate::{Linux, host, lock};

/// Set-user-id and set-group-id.
pub const PRIVILEGE_BITS: u32 = 0o6000;

/// `None` stands for what the guest started with.
#[derive(Clone, Default)]
pub struct Defaults {
    folder: Option<Arc<OpenFile>>,
    masks: Option<Masks>,
}

/// The permissions of a new file.
pub struct CreationMode {
    pub bits: u32,
    /// Whether the host's mask takes away some that the guest's leaves.
    pub is_cut_by_the_host: bool,
}

#[derive(Clone, Copy)]
struct Masks {
    guest: u32,
    host: u32,
}

impl Linux {
    pub(crate) fn current_folder(&self) -> Result<Arc<OpenFile>> {
        let folder = lock(&self.defaults).folder.clone();
        folder.map_or_else(|| self.policy.tree()?.starting_folder(), Ok)
    }
}

pub fn getcwd(task: &Task, buffer: u64, size: u64) -> Result {
    let linux = task.linux();
    let path =
        [guest_path(linux.policy.tree()?, &*linux.current_folder()?)?.as_os_str().as_bytes(), b"\0"].concat();
    if path.len() as u64 > size {
        return Err(Errno::RANGE);
    }
    task.put_bytes(buffer, &path).map(|()| path.len() as u64)
}

pub fn chdir(task: &Task, path: u64) -> Result {
    enter(task, open(task, libc::AT_FDCWD, &task.get_path(path)?, OFlags::PATH | OFlags::DIRECTORY, 0)?)
}

pub fn fchdir(task: &Task, descriptor: i32) -> Result {
    enter(task, task.linux().descriptors.get(descriptor)?)
}

pub fn umask(task: &Task, mask: u32) -> Result {
    let mut defaults = lock(&task.linux().defaults);
    let before =
        defaults.masks.map_or_else(|| mask_of_the_host().map(|host| Masks { guest: host, host }), Ok)?;
    defaults.masks = Some(Masks { guest: mask & 0o777, ..before });
    Ok(before.guest.into())
}

pub fn creation_mode(linux: &Linux, asked: u32) -> CreationMode {
    let masks = lock(&linux.defaults).masks.unwrap_or(Masks { guest: 0, host: 0 });
    let bits = asked & 0o7777 & !masks.guest;
    CreationMode { bits, is_cut_by_the_host: bits & masks.host != 0 }
}

impl CreationMode {
    /// Gives a new file the permissions that the host's mask took away.
    pub fn apply_to(&self, file: BorrowedFd) -> Result<()> {
        let mode = host::stat(file, c"")?.mode;
        // Someone may have put another file in its place, which gains no privilege or device access this way.
        if !matches!(
            FileType::from_raw_mode(mode),
            FileType::RegularFile | FileType::Directory | FileType::Fifo
        ) {
            return Ok(());
        }
        fs::chmod(host::path_of(file), Mode::from_raw_mode(mode | self.bits))
    }
}

fn enter(task: &Task, folder: Arc<OpenFile>) -> Result {
    if !folder.is_in_the_tree() || status::file_type(task.linux(), &folder)? != FileType::Directory {
        return Err(Errno::NOTDIR);
    }
    folder.host().map_or(Ok(0), |host| host::check_access(host, libc::X_OK as u32))?;
    lock(&task.linux().defaults).folder = Some(folder);
    Ok(0)
}

/// `umask` can only read the mask by changing it.
fn mask_of_the_host() -> Result<u32> {
    let status = std::fs::read("/proc/self/status").map_err(errno::of_io_error)?;
    let status = String::from_utf8_lossy(&status);
    let digits = status.lines().find_map(|line| line.strip_prefix("Umask:"));
    digits.and_then(|digits| u32::from_str_radix(digits.trim(), 8).ok()).ok_or(Errno::IO)
}
