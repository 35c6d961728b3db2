//! Calls that ask about a file and change nothing.

use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, BorrowedFd};

use bytemuck::Pod;
use rustix::fs::{self, FileType, OFlags};

use super::beneath;
use super::open::{look_up, named, open_place};
use super::resolve::{LastLink, Place, require_writable, with_place};
use super::tree::{Content, NodeId, Tree};
use crate::descriptors::{Kind, OpenFile};
use crate::errno::{Errno, Result};
use crate::host::{self, FileSystemStatus, Stat, Statx};
use crate::process::Task;
use crate::{Access, Linux, system};

/// The device number of all that has no host file. Linux hands out none with this major number.
const VIRTUAL_DEVICE: u64 = 0xf00f;

/// One of the two formats of a file's status.
pub trait Status: Pod + From<Stat> {
    fn on_host(folder: BorrowedFd, name: &CStr) -> Result<Self>;
    fn mode(&self) -> u32;
}

pub fn stat_at<S: Status>(task: &Task, folder: i32, path: u64, flags: i32, result: u64) -> Result {
    if flags
        & !(libc::AT_SYMLINK_NOFOLLOW
            | libc::AT_EMPTY_PATH
            | libc::AT_NO_AUTOMOUNT
            | libc::AT_STATX_SYNC_TYPE)
        != 0
    {
        return Err(Errno::INVAL);
    }
    let path = if path == 0 && flags & libc::AT_EMPTY_PATH != 0 { Vec::new() } else { task.get_path(path)? };
    task.put(result, &status_at::<S>(task, folder, &path, flags)?).map(|()| 0)
}

#[inline]
pub fn fstat(task: &Task, descriptor: i32, result: u64) -> Result {
    let status: Stat = status_of(task.linux(), &*task.linux().descriptors.get(descriptor)?)?;
    task.put(result, &status).map(|()| 0)
}

pub fn statfs(task: &Task, file: &OpenFile, result: u64) -> Result {
    let empty = [libc::TMPFS_MAGIC as u64, 4096, 0, 0, 0, 0, 0, 0, 255, 4096, ST_VALID, 0, 0, 0, 0];
    let mut status: FileSystemStatus = file.host().map_or(Ok(empty), host::file_system_status)?;
    let [.., flags, _, _, _, _] = &mut status;
    *flags |=
        libc::ST_NODEV | libc::ST_NOSUID | if file.access == Access::ReadOnly { libc::ST_RDONLY } else { 0 };
    task.put(result, &status).map(|()| 0)
}

/// Says that the flags of `struct statfs` are filled in.
const ST_VALID: u64 = 0x20;

pub fn access(task: &Task, folder: i32, path: u64, mode: u32, flags: i32) -> Result {
    if mode > 7 || flags & !(libc::AT_SYMLINK_NOFOLLOW | libc::AT_EMPTY_PATH | libc::AT_EACCESS) != 0 {
        return Err(Errno::INVAL);
    }
    if mode == libc::F_OK as u32 {
        return status_at::<Stat>(task, folder, &task.get_path(path)?, flags).map(|_| 0);
    }
    let file = named(task, folder, path, flags)?;
    if mode & libc::W_OK as u32 != 0 && !matches!(file.kind, Kind::Device(_) | Kind::Stream(..)) {
        require_writable(task.linux(), &file)?;
    }
    match file.host() {
        Some(host) => host::check_access(host, mode),
        None if status_of::<Stat>(task.linux(), &file)?.mode >> 6 & mode == mode => Ok(0),
        None => Err(Errno::ACCESS),
    }
}

pub fn readlink(task: &Task, folder: i32, path: u64, buffer: u64, size: i32) -> Result {
    let size = usize::try_from(size).ok().filter(|&size| size > 0).ok_or(Errno::INVAL)?;
    let tree = task.linux().policy.tree()?;
    let file = named(task, folder, path, libc::AT_SYMLINK_NOFOLLOW)?;
    let mut target = match (&file.kind, file.host()) {
        (Kind::Node(id, _), _) if let Content::Link(target) = &tree.node(*id).content => target.clone(),
        (&Kind::Granted { anchor, .. }, Some(host)) if let Some(backing) = tree.node(anchor).backing() => {
            // With an empty path, the kernel's word for "not a link" is ENOENT.
            let not_a_link = |error| if error == Errno::NOENT { Errno::INVAL } else { error };
            backing.target_for_guest(fs::readlinkat(host, c"", Vec::new()).map_err(not_a_link)?.into_bytes())
        }
        _ => return Err(Errno::INVAL),
    };
    target.truncate(size);
    task.put_bytes(buffer, &target).map(|()| target.len() as u64)
}

#[inline(always)]
fn status_at<S: Status>(task: &Task, folder: i32, path: &[u8], flags: i32) -> Result<S> {
    let linux = task.linux();
    let (last, open_flags) = match flags & libc::AT_SYMLINK_NOFOLLOW {
        0 => (LastLink::Followed, OFlags::PATH),
        _ => (LastLink::Kept, OFlags::PATH | OFlags::NOFOLLOW),
    };
    if path.is_empty() {
        status_of(linux, &*look_up(task, folder, path, flags)?)
    } else {
        with_place(linux, folder, path, last, |place| match place {
            // A single name that is not followed cannot lead anywhere, so this takes one call.
            Place::Host(path) if !path.rest.contains(&b'/') => {
                let status =
                    S::on_host(path.folder(), &CString::new(&*path.rest).map_err(|_| Errno::INVAL)?)?;
                let is_link = FileType::from_raw_mode(status.mode()) == FileType::Symlink;
                if is_link && last == LastLink::Followed { Err(Errno::LOOP) } else { Ok(status) }
            }
            Place::Host(path) => {
                S::on_host(beneath::locate(path.folder(), &path.rest, open_flags)?.as_fd(), c"")
            }
            place => status_of(linux, &*open_place(task, place, open_flags, 0)?),
        })
    }
}

pub fn file_type(linux: &Linux, file: &OpenFile) -> Result<FileType> {
    status_of(linux, file).map(|status: Stat| FileType::from_raw_mode(status.mode))
}

pub fn is_regular(file: &OpenFile) -> bool {
    let mode = file.host().and_then(|host| host::stat(host, c"").ok()).map(|status| status.mode);
    mode.map(FileType::from_raw_mode) == Some(FileType::RegularFile)
}

#[inline]
pub fn status_of<S: Status>(linux: &Linux, file: &OpenFile) -> Result<S> {
    let status = match (&file.kind, file.host()) {
        (_, Some(host)) => return S::on_host(host, c""),
        (Kind::Node(id, _), _) => virtual_node(linux.policy.tree()?, *id),
        (&Kind::Device(device), _) => Stat {
            represented_device: fs::makedev(1, device as u32),
            ..virtual_file(libc::S_IFCHR | 0o666, device as u64)
        },
        (&Kind::Stream(number, _), _) => virtual_file(libc::S_IFIFO | 0o600, 10 + number as u64),
        _ => return Err(Errno::BADF),
    };
    Ok(status.into())
}

/// The status of a node, as if no host file were behind it.
pub fn virtual_node(tree: &Tree, id: NodeId) -> Stat {
    let (mode, size) = match &tree.node(id).content {
        Content::Link(target) => (libc::S_IFLNK | 0o777, target.len()),
        Content::Device(_) => (libc::S_IFCHR | 0o666, 0),
        Content::Memory(..) => (libc::S_IFREG | 0o644, 0),
        _ => (libc::S_IFDIR | 0o555, 0),
    };
    Stat { size: size as u64, ..virtual_file(mode, 16 + id.0 as u64) }
}

fn virtual_file(mode: u32, inode: u64) -> Stat {
    let (user, group) = (system::user_id(), system::group_id());
    Stat { device: VIRTUAL_DEVICE, inode, links: 1, mode, user, group, block_size: 4096, ..Stat::default() }
}

impl Status for Stat {
    #[inline(always)]
    fn on_host(folder: BorrowedFd, name: &CStr) -> Result<Self> {
        host::stat(folder, name)
    }

    fn mode(&self) -> u32 {
        self.mode
    }
}

impl Status for Statx {
    fn on_host(folder: BorrowedFd, name: &CStr) -> Result<Self> {
        host::statx(folder, name)
    }

    fn mode(&self) -> u32 {
        self.mode.into()
    }
}

/// Only for virtual files, whose times are all zero.
impl From<Stat> for Statx {
    fn from(status: Stat) -> Self {
        let halves = |device| [fs::major(device), fs::minor(device)];
        Self {
            mask: libc::STATX_BASIC_STATS,
            block_size: status.block_size as u32,
            links: status.links as u32,
            user: status.user,
            group: status.group,
            mode: status.mode as u16,
            inode: status.inode,
            size: status.size,
            represented_device: halves(status.represented_device),
            device: halves(status.device),
            ..Self::default()
        }
    }
}
