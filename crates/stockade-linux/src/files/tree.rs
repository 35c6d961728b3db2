//! The fixed part of the guest's file system: the grants, the folders above them, and a few devices.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;

use super::beneath;
use super::grant::{Detour, GrantedFolder, simplified};
use crate::descriptors::{Device, FileId, Host, Kind, OpenFile};
use crate::errno::{Errno, Result};
use crate::{Access, Policy};

pub struct Tree {
    root: Node,
    /// Each comes after its parent.
    others: Vec<Node>,
    /// Where every guest starts; set last.
    starting_folder: Option<Arc<OpenFile>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub usize);

/// A name that the guest can neither move nor remove.
pub struct Node {
    pub parent: NodeId,
    pub path: PathBuf,
    pub children: BTreeMap<Vec<u8>, NodeId>,
    pub content: Content,
    /// Whether this is a grant or on the way to one. Other nodes can be named, but show in no listing.
    pub is_listed: bool,
    /// Whether a read-only grant is at or below this node.
    pub holds_read_only: bool,
}

pub enum Content {
    /// Holds its children and nothing else.
    Virtual,
    /// A folder of the host, whose entries the children hide.
    Backed(Backing),
    Link(Vec<u8>),
    Device(Device),
    /// `/dev/fd`.
    Descriptors,
    Memory(Arc<[u8]>, Access),
}

#[derive(Clone)]
pub struct Backing {
    pub descriptor: Arc<OwnedFd>,
    pub id: FileId,
    pub access: Access,
    /// The host's and the guest's path of the grant that this folder is in.
    paths: Arc<(PathBuf, PathBuf)>,
}

impl NodeId {
    pub const ROOT: Self = Self(0);
}

impl Tree {
    pub fn build(policy: &Policy) -> Result<Self> {
        let root = Node::new(NodeId::ROOT, "/".into());
        let mut tree = Self { root, others: Vec::new(), starting_folder: None };
        tree.add_system_files(policy);
        for detour in policy.folders.iter().flat_map(|folder| &folder.detours) {
            match detour {
                Detour::Link { path, target } => {
                    tree.grant(path, Content::Link(target.as_os_str().as_bytes().into()))
                }
                Detour::Folder(path) => drop(tree.add(path)),
            }
        }
        // A read-only grant is read-only under every name that a wider, writable grant gives it.
        for inner in policy.folders.iter().filter(|folder| folder.access == Access::ReadOnly) {
            for outer in policy.folders.iter().filter(|folder| folder.access == Access::ReadWrite) {
                if let Ok(below) = inner.host.strip_prefix(&outer.host) {
                    tree.grant(&outer.guest.join(below), Content::Backed(Backing::of(inner, outer)?));
                }
            }
        }
        for folder in &policy.folders {
            tree.grant(&folder.guest, Content::Backed(Backing::of(folder, folder)?));
        }
        let start = starting_path(policy);
        for file in &policy.memory_files {
            tree.grant(
                &simplified(&start.join(&file.path)),
                Content::Memory(file.contents.clone(), file.access),
            );
        }
        tree.back_inner_folders()?;
        tree.starting_folder = Some(Arc::new(tree.locate_start(&start)?));
        Ok(tree)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        id.0.checked_sub(1).and_then(|index| self.others.get(index)).unwrap_or(&self.root)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        std::iter::once(&self.root).chain(&self.others)
    }

    pub fn starting_folder(&self) -> Result<Arc<OpenFile>> {
        self.starting_folder.clone().ok_or(Errno::NOENT)
    }

    /// The node at `path`, which has no link in it. A relative one starts at the starting folder.
    pub fn find(&self, path: &Path) -> Option<NodeId> {
        let start = super::resolve::guest_path(self, self.starting_folder.as_ref()?).ok()?;
        let path = simplified(&start.join(path));
        path.iter()
            .skip(1)
            .try_fold(NodeId::ROOT, |id, name| self.node(id).children.get(name.as_bytes()).copied())
    }

    /// A node as `O_PATH` would open it.
    pub fn location(&self, id: NodeId) -> OpenFile {
        let (host, access) = match self.node(id).backing() {
            Some(backing) => (Host::Shared(backing.descriptor.clone()), backing.access),
            None => (Host::None, Access::ReadOnly),
        };
        OpenFile::new(Kind::Node(id, Default::default()), host, OFlags::PATH, access)
    }

    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        id.0.checked_sub(1).and_then(|index| self.others.get_mut(index)).unwrap_or(&mut self.root)
    }

    /// Finds or makes the node at a simplified path.
    fn add(&mut self, path: &Path) -> NodeId {
        let mut id = NodeId::ROOT;
        for name in path.iter().skip(1) {
            let fresh = NodeId(self.others.len() + 1);
            let parent = self.node_mut(id);
            if !parent.is_folder() {
                parent.content = Content::Virtual;
            }
            let child = *parent.children.entry(name.as_bytes().into()).or_insert(fresh);
            if child == fresh {
                let node = Node::new(id, parent.path.join(name));
                self.others.push(node);
            }
            id = child;
        }
        id
    }

    fn set(&mut self, path: impl AsRef<Path>, content: Content) -> NodeId {
        let id = self.add(path.as_ref());
        self.node_mut(id).content = content;
        id
    }

    fn grant(&mut self, path: &Path, content: Content) {
        let is_read_only = matches!(&content, Content::Backed(backing) if backing.access == Access::ReadOnly);
        let mut id = self.set(path, content);
        for _ in path.iter() {
            let node = self.node_mut(id);
            node.is_listed = true;
            node.holds_read_only |= is_read_only;
            id = node.parent;
        }
    }

    fn add_system_files(&mut self, policy: &Policy) {
        self.set("/dev/null", Content::Device(Device::Null));
        self.set("/dev/zero", Content::Device(Device::Zero));
        self.set("/dev/full", Content::Device(Device::Full));
        self.set("/dev/random", Content::Device(Device::Random));
        self.set("/dev/urandom", Content::Device(Device::Urandom));
        self.set("/dev/fd", Content::Descriptors);
        self.set("/dev/stdin", Content::Link(b"fd/0".into()));
        self.set("/dev/stdout", Content::Link(b"fd/1".into()));
        self.set("/dev/stderr", Content::Link(b"fd/2".into()));
        for (path, text) in policy.network.resolver_files() {
            self.set(path, Content::Memory(text.as_bytes().into(), Access::ReadOnly));
        }
    }

    /// A folder on the way from an outer grant to an inner one belongs to the outer.
    fn back_inner_folders(&mut self) -> Result<()> {
        for id in (1..=self.others.len()).map(NodeId) {
            let node = self.node(id);
            let (Content::Virtual, Some(outer)) = (&node.content, self.node(node.parent).backing()) else {
                continue;
            };
            if let Some(descriptor) = outer.locate_folder(node.path.file_name().unwrap_or_default())? {
                let id_on_host = FileId::of(descriptor.as_fd())?;
                let backing = Backing { descriptor: Arc::new(descriptor), id: id_on_host, ..outer.clone() };
                self.node_mut(id).content = Content::Backed(backing);
            }
        }
        Ok(())
    }

    fn locate_start(&mut self, path: &Path) -> Result<OpenFile> {
        let mut anchor = NodeId::ROOT;
        let mut names = path.iter();
        names.next();
        while let Some(&child) =
            names.clone().next().and_then(|name| self.node(anchor).children.get(name.as_bytes()))
        {
            anchor = child;
            names.next();
        }
        if let Some(backing) = self.node(anchor).backing()
            && let Some(descriptor) = backing.locate_folder(names.as_path().as_os_str())?
        {
            let kind = Kind::Granted { anchor, is_fifo: false };
            return Ok(OpenFile::new(kind, Host::Owned(descriptor), OFlags::PATH, backing.access));
        }
        let id = self.add(path);
        Ok(self.location(id))
    }
}

impl Node {
    pub fn backing(&self) -> Option<&Backing> {
        match &self.content {
            Content::Backed(backing) => Some(backing),
            _ => None,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.content, Content::Virtual | Content::Backed(_) | Content::Descriptors)
    }

    fn new(parent: NodeId, path: PathBuf) -> Self {
        Self {
            parent,
            path,
            children: BTreeMap::new(),
            content: Content::Virtual,
            is_listed: false,
            holds_read_only: false,
        }
    }
}

impl Backing {
    /// A link's target as the guest must spell it. Under `HOST::GUEST`, the host's own links say `HOST`.
    pub fn target_for_guest(&self, target: Vec<u8>) -> Vec<u8> {
        let ((host, guest), path) = (&*self.paths, Path::new(OsStr::from_bytes(&target)));
        let is_the_guests = path.starts_with(guest) && guest.as_os_str().len() >= host.as_os_str().len();
        match path.strip_prefix(host) {
            Ok(below) if !is_the_guests => {
                guest.iter().chain(below).collect::<PathBuf>().as_os_str().as_bytes().into()
            }
            _ => target,
        }
    }

    /// `folder`, as seen through the grant `view`.
    fn of(folder: &GrantedFolder, view: &GrantedFolder) -> Result<Self> {
        let id = FileId::of(folder.descriptor.as_fd())?;
        let paths = Arc::new((view.host.clone(), view.guest.clone()));
        Ok(Self { descriptor: folder.descriptor.clone(), id, access: folder.access, paths })
    }

    fn locate_folder(&self, path: &OsStr) -> Result<Option<OwnedFd>> {
        match beneath::locate(self.descriptor.as_fd(), path.as_bytes(), OFlags::DIRECTORY) {
            Err(shortage @ (Errno::MFILE | Errno::NFILE | Errno::NOMEM)) => Err(shortage),
            found => Ok(found.ok()),
        }
    }
}

/// The guest's name for the host's current folder: another one only if a grant renames it.
fn starting_path(policy: &Policy) -> PathBuf {
    let current = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let holders =
        policy.folders.iter().filter_map(|folder| Some((folder, current.strip_prefix(&folder.host).ok()?)));
    let best = holders.max_by_key(|(folder, _)| (folder.host == folder.guest, folder.host.as_os_str().len()));
    let renamed = best.map(|(folder, below)| folder.guest.join(below));
    simplified(
        &renamed
            .unwrap_or_else(|| current.clone())
            .join(policy.current_folder.as_deref().unwrap_or(Path::new(""))),
    )
}
