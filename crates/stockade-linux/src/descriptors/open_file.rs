//! What a descriptor refers to.

use std::io::{Cursor, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use rustix::fs::OFlags;

use super::closing::CarefullyClosed;
use crate::errno::{Errno, Result};
use crate::files::{Charge, Listing, NodeId};
use crate::net::Socket;
use crate::{Access, Input, Output, Streams, epoll, host};

/// An open file description: `dup` shares one between descriptors.
pub struct OpenFile {
    pub kind: Kind,
    /// Whether the guest may change the file's mode, times and links.
    pub access: Access,
    pub epoll_aliases: epoll::Aliases,
    host: Host,
    /// The access mode and status flags, as the guest sees them.
    flags: AtomicU32,
    id: OnceLock<FileId>,
}

pub enum Kind {
    /// A file or folder of the host, found below `anchor`.
    Granted {
        anchor: NodeId,
        is_fifo: bool,
    },
    /// A folder or link of the guest's own tree.
    Node(NodeId, Listing),
    /// A file in memory; `node` is its place in the tree, if it has one.
    Memory {
        node: Option<NodeId>,
        charge: Arc<Charge>,
    },
    Pipe,
    Socket(Socket),
    /// An eventfd, a timerfd or an epoll instance.
    Event,
    Device(Device),
    /// The standard stream of this number.
    Stream(i32, Stream),
}

pub enum Stream {
    /// The host's own, whose flags and locks the guest must not change.
    Inherited,
    Null,
    Reader(Arc<Mutex<dyn Read + Send>>),
    Writer(Arc<Mutex<dyn Write + Send>>),
}

/// A device that needs nothing of the host.
#[derive(Clone, Copy, PartialEq)]
pub enum Device {
    Null = 3,
    Zero = 5,
    Full = 7,
    Random = 8,
    Urandom = 9,
}

/// The host's descriptor behind an open file.
pub enum Host {
    None,
    Owned(OwnedFd),
    Careful(CarefullyClosed),
    Shared(Arc<OwnedFd>),
    Borrowed(BorrowedFd<'static>),
}

/// What tells one file from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

impl OpenFile {
    pub fn new(kind: Kind, host: Host, flags: OFlags, access: Access) -> Self {
        let only_for_opening =
            OFlags::CLOEXEC | OFlags::CREATE | OFlags::EXCL | OFlags::TRUNC | OFlags::NOCTTY;
        let flags = AtomicU32::new((flags - only_for_opening).bits());
        Self { kind, access, epoll_aliases: Default::default(), host, flags, id: OnceLock::new() }
    }

    /// An object with no name, which the guest made.
    pub fn unnamed(kind: Kind, descriptor: OwnedFd, flags: OFlags) -> Arc<Self> {
        Arc::new(Self::new(kind, Host::Owned(descriptor), flags, Access::ReadWrite))
    }

    pub fn standard_stream(streams: &Streams, number: i32) -> Self {
        let inherited = |descriptor| (Stream::Inherited, Host::Borrowed(descriptor));
        let output = |output: &Output, descriptor| match output {
            Output::Inherit => inherited(descriptor),
            Output::Discard => (Stream::Null, Host::None),
            Output::Capture(capture) => (Stream::Writer(Arc::new(Mutex::new(capture.clone()))), Host::None),
            Output::Writer(writer) => (Stream::Writer(writer.clone()), Host::None),
        };
        let (stream, host) = match (number, &streams.input) {
            (0, Input::Inherit) => inherited(rustix::stdio::stdin()),
            (0, Input::Empty) => (Stream::Null, Host::None),
            (0, Input::Bytes(bytes)) => {
                (Stream::Reader(Arc::new(Mutex::new(Cursor::new(bytes.clone())))), Host::None)
            }
            (0, Input::Reader(reader)) => (Stream::Reader(reader.clone()), Host::None),
            (1, _) => output(&streams.output, rustix::stdio::stdout()),
            _ => output(&streams.error, rustix::stdio::stderr()),
        };
        let flags = if number == 0 { OFlags::RDONLY } else { OFlags::WRONLY };
        Self::new(Kind::Stream(number, stream), host, flags, Access::ReadOnly)
    }

    #[inline]
    pub fn host(&self) -> Option<BorrowedFd<'_>> {
        match &self.host {
            Host::None => None,
            Host::Owned(descriptor) => Some(descriptor.as_fd()),
            Host::Careful(descriptor) => descriptor.get(),
            Host::Shared(descriptor) => Some(descriptor.as_fd()),
            Host::Borrowed(descriptor) => Some(*descriptor),
        }
    }

    pub fn flags(&self) -> OFlags {
        OFlags::from_bits_retain(self.flags.load(Relaxed))
    }

    pub fn set_flags(&self, flags: OFlags) {
        self.flags.store(flags.bits(), Relaxed);
    }

    pub fn is_readable(&self) -> bool {
        !self.flags().intersects(OFlags::WRONLY | OFlags::PATH)
    }

    pub fn is_writable(&self) -> bool {
        self.flags().intersects(OFlags::WRONLY | OFlags::RDWR)
    }

    /// Whether paths can start here. An inherited stream is no grant, even if it is a folder.
    pub fn is_in_the_tree(&self) -> bool {
        matches!(self.kind, Kind::Granted { .. } | Kind::Node(..))
    }

    pub fn is_inherited(&self) -> bool {
        matches!(self.kind, Kind::Stream(_, Stream::Inherited))
    }

    pub fn id(&self) -> Result<FileId> {
        match self.id.get() {
            Some(&id) => Ok(id),
            None => FileId::of(self.host().ok_or(Errno::INVAL)?).map(|id| *self.id.get_or_init(|| id)),
        }
    }
}

impl FileId {
    pub fn of(file: BorrowedFd) -> Result<Self> {
        host::stat(file, c"").map(Self::from)
    }
}

impl From<host::Stat> for FileId {
    fn from(status: host::Stat) -> Self {
        Self { device: status.device, inode: status.inode }
    }
}
