//! Makes, moves and removes names.

use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RenameFlags};

use super::beneath;
use super::defaults::{PRIVILEGE_BITS, creation_mode};
use super::open::named;
use super::resolve::{LastLink, Place, require_writable, with_place};
use crate::descriptors::Kind;
use crate::errno::{Errno, Result};
use crate::process::Task;
use crate::{Access, host};

/// Whether a call needs the name to be free.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    New,
    Existing,
    Either,
}

pub fn mkdir(task: &Task, folder: i32, path: u64, mode: u32) -> Result {
    create(task, folder, path, mode, |parent, name, mode| fs::mkdirat(parent, name, mode))
}

pub fn mknod(task: &Task, folder: i32, path: u64, mode: u32) -> Result {
    let kind = match mode & libc::S_IFMT {
        0 | libc::S_IFREG => FileType::RegularFile,
        libc::S_IFIFO => FileType::Fifo,
        _ => return Err(Errno::PERM),
    };
    create(task, folder, path, mode, |parent, name, mode| fs::mknodat(parent, name, kind, mode, 0))
}

/// The target is only text: a link that points out of every grant leads a guest nowhere.
pub fn symlink(task: &Task, target: u64, folder: i32, path: u64) -> Result {
    let target = task.get_path(target)?;
    with_entry(task, folder, &task.get_path(path)?, Name::New, |parent, name| {
        fs::symlinkat(&*target, parent, name)
    })?;
    Ok(0)
}

pub fn link(task: &Task, old: (i32, u64), new: (i32, u64), flags: i32) -> Result {
    if flags & !(libc::AT_SYMLINK_FOLLOW | libc::AT_EMPTY_PATH) != 0 {
        return Err(Errno::INVAL);
    }
    let keeps_link = if flags & libc::AT_SYMLINK_FOLLOW == 0 { libc::AT_SYMLINK_NOFOLLOW } else { 0 };
    let file = named(task, old.0, old.1, flags | keeps_link)?;
    let (Kind::Granted { .. }, Some(source)) = (&file.kind, file.host()) else { return Err(Errno::PERM) };
    // A second name in a writable grant would make a read-only file writable.
    require_writable(task.linux(), &file).map_err(|_| Errno::XDEV)?;
    with_entry(task, new.0, &task.get_path(new.1)?, Name::New, |parent, name| {
        fs::linkat(fs::CWD, host::path_of(source), parent, name, AtFlags::SYMLINK_FOLLOW)
    })?;
    Ok(0)
}

pub fn unlink(task: &Task, folder: i32, path: u64, flags: u32) -> Result {
    let flags = AtFlags::from_bits_retain(flags);
    with_entry(task, folder, &task.get_path(path)?, Name::Existing, |parent, name| {
        fs::unlinkat(parent, name, flags)
    })?;
    Ok(0)
}

/// `RENAME_WHITEOUT` is left out: it makes a device.
pub fn rename(task: &Task, old: (i32, u64), new: (i32, u64), flags: u32) -> Result {
    let flags = RenameFlags::from_bits_retain(flags);
    if !(RenameFlags::NOREPLACE | RenameFlags::EXCHANGE).contains(flags) {
        return Err(Errno::INVAL);
    }
    let (old_path, new_path) = (task.get_path(old.1)?, task.get_path(new.1)?);
    with_entry(task, old.0, &old_path, Name::Existing, |old_parent, old_name| {
        with_entry(task, new.0, &new_path, Name::Either, |new_parent, new_name| {
            fs::renameat_with(old_parent, old_name, new_parent, new_name, flags)
        })
    })?;
    Ok(0)
}

fn create(
    task: &Task,
    folder: i32,
    path: u64,
    mode: u32,
    make: impl Fn(BorrowedFd, &[u8], Mode) -> Result<()>,
) -> Result {
    let mode = creation_mode(task.linux(), mode & !PRIVILEGE_BITS);
    with_entry(task, folder, &task.get_path(path)?, Name::New, |parent, name| {
        make(parent, name, Mode::from_raw_mode(mode.bits))?;
        if mode.is_cut_by_the_host {
            mode.apply_to(beneath::locate(parent, name, OFlags::empty())?.as_fd())?;
        }
        Ok(())
    })?;
    Ok(0)
}

/// Gives `change` a writable folder and one name in it. No call that changes a name follows it.
fn with_entry(
    task: &Task,
    folder: i32,
    path: &[u8],
    wanted: Name,
    change: impl Fn(BorrowedFd, &[u8]) -> Result<()>,
) -> Result<()> {
    with_place(task.linux(), folder, path, LastLink::Entry, |place| {
        let path = match (place, wanted) {
            (Place::Host(path), _) => path,
            (Place::Ungranted, Name::Existing) => return Err(Errno::NOENT),
            (Place::Ungranted, _) => return Err(Errno::ACCESS),
            (_, Name::New) => return Err(Errno::EXIST),
            (Place::Node(_) | Place::Open(_), _) => return Err(Errno::BUSY),
        };
        let (way, name) = beneath::split_last(&path.rest);
        let opened = way.map(|way| beneath::locate(path.folder(), way, OFlags::DIRECTORY)).transpose()?;
        let parent = opened.as_ref().map_or(path.folder(), AsFd::as_fd);
        if path.backing.access == Access::ReadWrite {
            return change(parent, name);
        }
        // `mkdir -p` relies on EEXIST for the folders that are there already.
        if wanted == Name::New && beneath::locate(parent, name, OFlags::NOFOLLOW).is_ok() {
            return Err(Errno::EXIST);
        }
        Err(path.refuse_change(task.linux()))
    })
}
