//! Finds the place that a guest's path names.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, OFlags};

use super::beneath;
use super::tree::{Backing, Content, Node, NodeId, Tree};
use crate::descriptors::{FileId, Kind, OpenFile};
use crate::errno::{self, Errno, Result};
use crate::{Access, Linux, Refusal, host};

/// As in Linux.
pub const MOST_LINKS: usize = 40;

/// What becomes of a link at the end of a path.
#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Followed,
    /// Kept, unless a slash follows it.
    Kept,
    /// Kept: the call makes, moves or removes the name itself.
    Entry,
}

pub enum Place<'a> {
    Node(NodeId),
    Host(HostPath<'a>),
    /// A name in `/dev/fd`.
    Open(Arc<OpenFile>),
    /// A name that a virtual folder does not hold.
    Ungranted,
}

/// A path with no `..`, for use with [`beneath`] alone. It may hold links.
pub struct HostPath<'a> {
    pub anchor: NodeId,
    pub backing: &'a Backing,
    /// Where `rest` starts, if that is a folder below the anchor.
    start: Option<Arc<OpenFile>>,
    pub rest: Vec<u8>,
}

/// Runs `operation` on the place that `path` names, relative to the descriptor `folder`.
///
/// Few paths hold a link, so the first try assumes none, and asks the host nothing. If the operation meets
/// one it fails with `ELOOP`, and runs again after each name has been examined.
#[inline(always)]
pub fn with_place<'a, T>(
    linux: &'a Linux,
    folder: i32,
    path: &[u8],
    last: LastLink,
    mut operation: impl FnMut(Place<'a>) -> Result<T>,
) -> Result<T> {
    // One call of `operation`, so that it is inlined.
    let mut is_careful = false;
    loop {
        match operation(resolve(linux, folder, path, last, is_careful)?) {
            Err(Errno::LOOP) if !is_careful => is_careful = true,
            result => return result,
        }
    }
}

/// The file behind a descriptor, or the current folder for `AT_FDCWD`.
pub fn start_of(linux: &Linux, folder: i32) -> Result<Arc<OpenFile>> {
    if folder == libc::AT_FDCWD { linux.current_folder() } else { linux.descriptors.get(folder) }
}

/// Where an open file is now, in the guest's terms.
pub fn guest_path(tree: &Tree, file: &OpenFile) -> Result<PathBuf> {
    match file.kind {
        Kind::Node(id, _) => Ok(tree.node(id).path.clone()),
        Kind::Granted { anchor, .. } => {
            let host = file.host().ok_or(Errno::NOENT)?;
            if host::stat(host, c"")?.links == 0 {
                return Err(Errno::NOENT);
            }
            // The guest may have moved it to another grant, so every grant is a candidate.
            let own = path_on_host(host)?;
            let through = |node: &Node| {
                let below = own.strip_prefix(path_on_host(node.backing()?.descriptor.as_fd()).ok()?).ok()?;
                Some(node.path.iter().chain(below).collect())
            };
            through(tree.node(anchor)).or_else(|| tree.nodes().find_map(through)).ok_or(Errno::NOENT)
        }
        _ => Err(Errno::NOTDIR),
    }
}

/// Refuses a change to a file under a read-only grant.
pub fn require_writable(linux: &Linux, file: &OpenFile) -> Result<()> {
    match (&file.kind, file.host()) {
        _ if file.access == Access::ReadWrite => Ok(()),
        (Kind::Granted { .. } | Kind::Node(..), Some(_)) => {
            guest_path(linux.policy.tree()?, file)
                .into_iter()
                .for_each(|path| linux.refuse(Refusal::Change(path)));
            Err(Errno::ROFS)
        }
        (Kind::Node(..) | Kind::Memory { .. }, _) => Err(Errno::ROFS),
        _ => Err(Errno::PERM),
    }
}

impl<'a> HostPath<'a> {
    pub fn new(anchor: NodeId, backing: &'a Backing, rest: Vec<u8>) -> Self {
        Self { anchor, backing, start: None, rest }
    }

    /// The folder where `rest` starts.
    pub fn folder(&self) -> BorrowedFd<'_> {
        self.start.as_ref().and_then(|start| start.host()).unwrap_or(self.backing.descriptor.as_fd())
    }

    /// Notes that the guest wanted to change this path, and returns the error for that.
    pub fn refuse_change(&self, linux: &Linux) -> Errno {
        let folder = linux.policy.tree().and_then(|tree| match &self.start {
            Some(start) => guest_path(tree, start),
            None => Ok(tree.node(self.anchor).path.clone()),
        });
        if let Ok(folder) = folder {
            linux.refuse(Refusal::Change(folder.join(OsStr::from_bytes(&self.rest)).components().collect()));
        }
        Errno::ROFS
    }
}

fn resolve<'a>(
    linux: &'a Linux,
    folder: i32,
    path: &[u8],
    last: LastLink,
    is_careful: bool,
) -> Result<Place<'a>> {
    let tree = linux.policy.tree()?;
    let mut walk = Walk { linux, tree, last, is_careful, node: NodeId::ROOT, below: Vec::new() };
    match path.first() {
        None => return Err(Errno::NOENT),
        Some(b'/') => return walk.along(path.into()),
        Some(_) => {}
    }
    let start = start_of(linux, folder)?;
    match start.kind {
        Kind::Node(id, _) if tree.node(id).is_folder() => {
            walk.node = id;
            walk.along(path.into())
        }
        Kind::Granted { anchor, .. } if !is_careful && !goes_up(path) => {
            let backing = tree.node(anchor).backing().ok_or(Errno::NOENT)?;
            Ok(Place::Host(HostPath { anchor, backing, start: Some(start), rest: path.into() }))
        }
        _ => walk
            .along([&guest_path(tree, &start)?.into_os_string().into_vec()[..], b"/", path].concat().into()),
    }
}

struct Walk<'a> {
    linux: &'a Linux,
    tree: &'a Tree,
    last: LastLink,
    /// Whether to examine each name, even where the kernel could take the rest of the path.
    is_careful: bool,
    node: NodeId,
    /// The way from `node` to where the walk stands. When it was examined, it held no link.
    below: Vec<u8>,
}

impl<'a> Walk<'a> {
    fn along(mut self, mut path: Cow<[u8]>) -> Result<Place<'a>> {
        for _ in 0..=MOST_LINKS {
            match self.until_a_link(&path)? {
                Reached::End(place) => return Ok(place),
                Reached::Link { target, after } => {
                    if target.starts_with(b"/") {
                        (self.node, self.below) = (NodeId::ROOT, Vec::new());
                    }
                    path = [&target, after].concat().into();
                }
            }
        }
        Err(Errno::LOOP)
    }

    fn until_a_link<'p>(&mut self, path: &'p [u8]) -> Result<Reached<'a, 'p>> {
        let (mut rest, mut ending) = (without_leading_slashes(path), &b""[..]);
        while !rest.is_empty() {
            let (name, after) =
                rest.split_at(rest.iter().position(|&byte| byte == b'/').unwrap_or(rest.len()));
            let next = without_leading_slashes(after);
            let is_last = next.is_empty();
            let follows = match self.last {
                LastLink::Followed => true,
                LastLink::Kept => !after.is_empty(),
                LastLink::Entry => !is_last,
            };
            let node = self.tree.node(self.node);
            ending = if matches!(name, b"." | b"..") { b"/." } else { after };
            if name == b".." {
                self.go_up();
            } else if name == b"." {
            } else if let Some(child) = self.child(node, name) {
                match &self.tree.node(child).content {
                    Content::Link(target) if follows => {
                        return Ok(Reached::Link { target: target.clone(), after });
                    }
                    _ if !after.is_empty() && !self.tree.node(child).is_folder() => {
                        return Err(Errno::NOTDIR);
                    }
                    _ => self.node = child,
                }
            } else if let Some(backing) = node.backing() {
                if !self.is_careful && !goes_up(rest) {
                    self.descend(rest);
                    return Ok(Reached::End(self.place_on_host(backing)));
                }
                self.descend(name);
                if follows && let Some(target) = self.examine(backing, is_last)? {
                    self.go_up();
                    return Ok(Reached::Link { target, after });
                }
            } else {
                return self.leave_the_tree(node, rest, is_last).map(Reached::End);
            }
            rest = next;
        }
        Ok(Reached::End(match self.tree.node(self.node).backing() {
            Some(backing) if !self.below.is_empty() => {
                self.below.extend(ending);
                self.place_on_host(backing)
            }
            _ => Place::Node(self.node),
        }))
    }

    fn child(&self, node: &Node, name: &[u8]) -> Option<NodeId> {
        if !self.below.is_empty() {
            return None;
        }
        node.children.get(name).copied().or_else(|| {
            // A read-only folder stays so under another name, such as one in another letter case.
            let backing = node
                .backing()
                .filter(|backing| backing.access == Access::ReadWrite && node.holds_read_only)?;
            let found = fs::statat(&backing.descriptor, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
            let id = FileId { device: found.st_dev, inode: found.st_ino };
            let is_it =
                |child: &NodeId| self.tree.node(*child).backing().is_some_and(|backing| backing.id == id);
            node.children.values().copied().find(is_it)
        })
    }

    /// The target, if the walk stands on a link.
    fn examine(&self, backing: &Backing, is_last: bool) -> Result<Option<Vec<u8>>> {
        let file = match beneath::locate(backing.descriptor.as_fd(), &self.below, OFlags::NOFOLLOW) {
            Err(Errno::NOENT) if is_last => return Ok(None),
            found => found?,
        };
        match FileType::from_raw_mode(host::stat(file.as_fd(), c"")?.mode) {
            FileType::Symlink => {
                Ok(Some(backing.target_for_guest(fs::readlinkat(&file, c"", Vec::new())?.into_bytes())))
            }
            FileType::Directory => Ok(None),
            _ if is_last => Ok(None),
            _ => Err(Errno::NOTDIR),
        }
    }

    /// `rest` starts with a name that `node` does not hold, and no folder of the host is behind `node`.
    fn leave_the_tree(&self, node: &Node, rest: &[u8], is_last: bool) -> Result<Place<'a>> {
        if let Content::Descriptors = node.content {
            let number = str::from_utf8(rest).ok().and_then(|name| name.parse().ok()).ok_or(Errno::NOENT)?;
            return self.linux.descriptors.get(number).map(Place::Open).map_err(|_| Errno::NOENT);
        }
        self.linux.refuse(Refusal::Path(super::grant::simplified(&node.path.join(OsStr::from_bytes(rest)))));
        if is_last { Ok(Place::Ungranted) } else { Err(Errno::NOENT) }
    }

    fn descend(&mut self, names: &[u8]) {
        if !self.below.is_empty() {
            self.below.push(b'/');
        }
        self.below.extend(names);
    }

    fn go_up(&mut self) {
        if self.below.is_empty() {
            self.node = self.tree.node(self.node).parent;
        }
        self.below.truncate(self.below.iter().rposition(|&byte| byte == b'/').unwrap_or_default());
    }

    fn place_on_host(&mut self, backing: &'a Backing) -> Place<'a> {
        Place::Host(HostPath::new(self.node, backing, std::mem::take(&mut self.below)))
    }
}

enum Reached<'a, 'p> {
    End(Place<'a>),
    Link { target: Vec<u8>, after: &'p [u8] },
}

fn goes_up(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/').any(|name| name == b"..")
}

fn without_leading_slashes(mut path: &[u8]) -> &[u8] {
    while let [b'/', rest @ ..] = path {
        path = rest;
    }
    path
}

/// Only a hint: whatever is done with it goes through [`beneath`] again.
fn path_on_host(file: BorrowedFd) -> Result<PathBuf> {
    Path::new(&host::path_of(file)).read_link().map_err(errno::of_io_error)
}
