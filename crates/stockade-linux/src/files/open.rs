//! Opens files.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{self, FileType, Mode, OFlags};

use super::beneath;
use super::defaults::{PRIVILEGE_BITS, creation_mode};
use super::resolve::{HostPath, LastLink, Place, start_of, with_place};
use super::tree::{Content, NodeId};
use crate::descriptors::{FileId, Host, Kind, OpenFile, closing};
use crate::errno::{Errno, Result};
use crate::process::Task;
use crate::{Access, Policy, Refusal, host};

/// The bit that tells `O_TMPFILE` from `O_DIRECTORY`.
const UNNAMED: OFlags = OFlags::TMPFILE.difference(OFlags::DIRECTORY);
const WRITING: OFlags = OFlags::WRONLY.union(OFlags::RDWR).union(OFlags::TRUNC);

pub fn openat(task: &Task, folder: i32, path: u64, flags: u32, mode: u32) -> Result {
    let file = open(task, folder, &task.get_path(path)?, OFlags::from_bits_retain(flags), mode)?;
    task.linux().descriptors.add(file, flags & OFlags::CLOEXEC.bits() != 0)
}

pub fn open(task: &Task, folder: i32, path: &[u8], flags: OFlags, mode: u32) -> Result<Arc<OpenFile>> {
    let flags = flags & meaningful(flags);
    let keeps_link = flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL);
    let last = if keeps_link { LastLink::Kept } else { LastLink::Followed };
    with_place(task.linux(), folder, path, last, |place| open_place(task, place, flags, mode))
}

/// [`look_up`] for a path in guest memory.
pub fn named(task: &Task, folder: i32, path: u64, flags: i32) -> Result<Arc<OpenFile>> {
    look_up(task, folder, &task.get_path(path)?, flags)
}

/// The file that a call with `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH` among its flags acts on.
pub fn look_up(task: &Task, folder: i32, path: &[u8], flags: i32) -> Result<Arc<OpenFile>> {
    match (path, flags & libc::AT_SYMLINK_NOFOLLOW) {
        ([], _) if flags & libc::AT_EMPTY_PATH != 0 => start_of(task.linux(), folder),
        (_, 0) => open(task, folder, path, OFlags::PATH, 0),
        _ => open(task, folder, path, OFlags::PATH | OFlags::NOFOLLOW, 0),
    }
}

pub fn open_place(task: &Task, place: Place, flags: OFlags, mode: u32) -> Result<Arc<OpenFile>> {
    match place {
        Place::Host(path) => {
            let (host, is_fifo) = open_on_host(task, &path, flags, mode)?;
            Ok(Arc::new(OpenFile::new(
                Kind::Granted { anchor: path.anchor, is_fifo },
                host,
                flags,
                path.backing.access,
            )))
        }
        Place::Ungranted if flags.contains(OFlags::CREATE) => Err(Errno::ACCESS),
        Place::Ungranted => Err(Errno::NOENT),
        _ if flags.contains(OFlags::CREATE | OFlags::EXCL) => Err(Errno::EXIST),
        Place::Open(file) if flags.contains(OFlags::DIRECTORY) && !file.is_in_the_tree() => {
            Err(Errno::NOTDIR)
        }
        Place::Open(file) => Ok(file),
        Place::Node(id) => open_node(task, id, flags, mode),
    }
}

/// Opens the same file anew, with a position of its own. The caller has checked the grant.
pub fn reopen(policy: &Policy, file: &OpenFile, flags: OFlags) -> Result<Arc<OpenFile>> {
    let kind = match &file.kind {
        &Kind::Granted { anchor, is_fifo: false } => Kind::Granted { anchor, is_fifo: false },
        Kind::Node(id, _) => Kind::Node(*id, Default::default()),
        Kind::Memory { node, charge } => Kind::Memory { node: *node, charge: charge.clone() },
        Kind::Device(device) => Kind::Device(*device),
        _ => return Err(Errno::NXIO),
    };
    let host = match file.host() {
        Some(descriptor) => {
            let flags = flags - OFlags::NOFOLLOW - OFlags::TMPFILE - OFlags::CREATE;
            let parked = if closing::any_parked() { closing::reuse(file.id()?, flags)? } else { None };
            let open = || fs::open(host::path_of(descriptor), flags | OFlags::CLOEXEC, Mode::empty());
            closing::adopt(policy, parked.map_or_else(open, Ok)?)
        }
        None => Host::None,
    };
    Ok(Arc::new(OpenFile::new(kind, host, flags, file.access)))
}

/// `open` ignores the flags that `openat2` would refuse.
fn meaningful(flags: OFlags) -> OFlags {
    let locating = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW;
    let creating = OFlags::CREATE | OFlags::EXCL | OFlags::TMPFILE;
    let status = OFlags::APPEND | OFlags::NONBLOCK | OFlags::SYNC | OFlags::DIRECT | OFlags::NOATIME;
    if flags.contains(OFlags::PATH) { locating } else { locating | creating | status | WRITING }
}

fn open_node(task: &Task, id: NodeId, flags: OFlags, mode: u32) -> Result<Arc<OpenFile>> {
    let linux = task.linux();
    let tree = linux.policy.tree()?;
    let node = tree.node(id);
    let opened = |kind, host, access| Ok(Arc::new(OpenFile::new(kind, host, flags, access)));
    match &node.content {
        _ if flags.contains(OFlags::DIRECTORY) && !node.is_folder() => Err(Errno::NOTDIR),
        Content::Device(device) => opened(Kind::Device(*device), Host::None, Access::ReadOnly),
        Content::Memory(_, Access::ReadOnly) if flags.intersects(WRITING) => Err(Errno::ROFS),
        Content::Memory(contents, access) => {
            reopen(&linux.policy, &*linux.memory_files.named(id, contents, *access)?, flags)
        }
        _ if flags.contains(OFlags::PATH) => Ok(Arc::new(tree.location(id))),
        Content::Link(_) => Err(Errno::LOOP),
        Content::Backed(backing) if flags.contains(UNNAMED) => {
            open_place(task, Place::Host(HostPath::new(id, backing, b".".into())), flags, mode)
        }
        _ if flags.intersects(WRITING | OFlags::CREATE) && !flags.contains(UNNAMED) => Err(Errno::ISDIR),
        Content::Backed(backing) => {
            let (host, _) =
                open_on_host(task, &HostPath::new(id, backing, b".".into()), flags | OFlags::DIRECTORY, 0)?;
            opened(Kind::Node(id, Default::default()), host, backing.access)
        }
        _ if node.is_listed && !flags.contains(UNNAMED) => {
            opened(Kind::Node(id, Default::default()), Host::None, Access::ReadOnly)
        }
        // An empty listing would pass for the truth.
        _ => {
            linux.refuse(Refusal::Path(node.path.clone()));
            Err(Errno::ACCESS)
        }
    }
}

/// Also says whether the file is a FIFO.
fn open_on_host(task: &Task, path: &HostPath, mut flags: OFlags, mode: u32) -> Result<(Host, bool)> {
    let policy = &task.linux().policy;
    let locate =
        || beneath::locate(path.folder(), &path.rest, flags & (OFlags::NOFOLLOW | OFlags::DIRECTORY));
    let is_new = flags.contains(OFlags::CREATE | OFlags::EXCL);
    if flags.contains(OFlags::PATH) {
        return Ok((Host::Owned(locate()?), false));
    }
    if path.backing.access == Access::ReadOnly && flags.intersects(WRITING | OFlags::CREATE | UNNAMED) {
        match locate() {
            Ok(_) if is_new => return Err(Errno::EXIST),
            Ok(_) if !flags.intersects(WRITING | UNNAMED) => flags -= OFlags::CREATE,
            Err(error) if error != Errno::NOENT || !flags.contains(OFlags::CREATE) => return Err(error),
            _ => return Err(path.refuse_change(task.linux())),
        }
    }
    if closing::any_parked()
        && !is_new
        && !flags.contains(UNNAMED)
        && let Ok(found) = beneath::locate(path.folder(), &path.rest, flags & OFlags::DIRECTORY)
        && let Some(parked) = closing::reuse(FileId::of(found.as_fd())?, flags)?
    {
        return Ok((closing::adopt(policy, parked), false));
    }
    let file = open_or_create(task, path, flags, mode)?;
    let is_fifo = !is_new && !flags.contains(OFlags::DIRECTORY) && admit(&file, flags)? == FileType::Fifo;
    Ok((closing::adopt(policy, file), is_fifo))
}

fn open_or_create(task: &Task, path: &HostPath, flags: OFlags, mode: u32) -> Result<OwnedFd> {
    let open = |flags, mode| beneath::open(task, path.folder(), &path.rest, flags, mode);
    if !flags.intersects(OFlags::CREATE | UNNAMED) {
        return open(flags, 0);
    }
    let mode = creation_mode(task.linux(), mode & !PRIVILEGE_BITS);
    if !mode.is_cut_by_the_host {
        return open(flags, mode.bits);
    }
    // The mode is corrected only if this call makes the file.
    match open(if flags.contains(UNNAMED) { flags } else { flags | OFlags::EXCL }, mode.bits) {
        Ok(file) => mode.apply_to(file.as_fd()).map(|()| file),
        Err(Errno::EXIST) if !flags.contains(OFlags::EXCL) => open(flags, mode.bits),
        failure => failure,
    }
}

/// Refuses a device, and takes the privileges from a program that the guest can now rewrite.
fn admit(file: &OwnedFd, flags: OFlags) -> Result<FileType> {
    let mode = host::stat(file.as_fd(), c"")?.mode;
    match FileType::from_raw_mode(mode) {
        FileType::CharacterDevice | FileType::BlockDevice => Err(Errno::ACCESS),
        FileType::RegularFile if mode & PRIVILEGE_BITS != 0 && flags.intersects(WRITING) => {
            match fs::fchmod(file, Mode::from_raw_mode(mode & !PRIVILEGE_BITS)) {
                // For a host without privileges the kernel does this itself, at the first write.
                Ok(()) | Err(Errno::PERM) => Ok(FileType::RegularFile),
                Err(error) => Err(error),
            }
        }
        kind => Ok(kind),
    }
}
