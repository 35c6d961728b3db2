//! Makes, binds and connects sockets.

use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::OFlags;
use rustix::net::{self, AddressFamily, Shutdown, SocketFlags, SocketType};

use super::address;
use crate::descriptors::{Kind, OpenFile, unnamed};
use crate::errno::{Errno, Result};
use crate::process::Task;
use crate::{Refusal, host};

const TYPE_FLAGS: i32 = libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;

/// `getaddrinfo` connects a UDP socket to this port, and sends nothing, to learn which families work.
const PROBE_PORT: u16 = 65535;

pub struct Socket {
    transport: Transport,
    /// Whether it is bound to a granted address, where anyone may reach it.
    is_serving: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
enum Transport {
    Tcp,
    Udp,
    /// One end of a `socketpair`, which never gets an address.
    Pair,
}

impl Socket {
    /// A UDP client has a port that all the world can send to, though it was granted only some peers.
    pub fn screens_senders(&self) -> bool {
        self.transport == Transport::Udp && !self.is_serving.load(Relaxed)
    }

    /// Reads the address that the guest wants to reach, and encodes it if it is granted.
    pub fn granted_peer(&self, task: &Task, pointer: u64, size: u32) -> Result<Vec<u8>> {
        let peer = self.read_address(task, pointer, size)?.ok_or(Errno::AFNOSUPPORT)?;
        require_grant(task, peer).map(|()| address::encode(peer))
    }

    fn read_address(&self, task: &Task, pointer: u64, size: u32) -> Result<Option<SocketAddr>> {
        if self.transport == Transport::Pair { Err(Errno::ACCESS) } else { address::get(task, pointer, size) }
    }

    fn kind(transport: Transport) -> Kind {
        Kind::Socket(Self { transport, is_serving: AtomicBool::new(false) })
    }
}

/// Runs `call` on one of the guest's own sockets. An inherited stream is none, whatever it is to the host.
pub fn with_socket(task: &Task, descriptor: i32, call: impl FnOnce(&Socket, BorrowedFd) -> Result) -> Result {
    let file = task.linux().descriptors.get(descriptor)?;
    let (Kind::Socket(socket), Some(host)) = (&file.kind, file.host()) else { return Err(Errno::NOTSOCK) };
    call(socket, host)
}

pub fn socket(task: &Task, family: i32, kind: i32, protocol: i32) -> Result {
    let family = match family {
        libc::AF_INET => AddressFamily::INET,
        libc::AF_INET6 => AddressFamily::INET6,
        _ => return Err(Errno::AFNOSUPPORT),
    };
    let (transport, socket_type) = match (kind & !TYPE_FLAGS, protocol) {
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => (Transport::Tcp, SocketType::STREAM),
        (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => (Transport::Udp, SocketType::DGRAM),
        _ => return Err(Errno::PROTONOSUPPORT),
    };
    let socket = net::socket_with(family, socket_type, host_flags(kind), None)?;
    unnamed::add(task, Socket::kind(transport), socket, kind as u32)
}

pub fn socketpair(task: &Task, family: i32, kind: i32, protocol: i32, result: u64) -> Result {
    let socket_type = match (family, protocol) {
        (libc::AF_UNIX, 0) => SocketType::from_raw((kind & !TYPE_FLAGS) as u32),
        _ => return Err(Errno::OPNOTSUPP),
    };
    let ends: [_; 2] = net::socketpair(AddressFamily::UNIX, socket_type, host_flags(kind), None)?.into();
    let flags = OFlags::RDWR | OFlags::from_bits_retain((kind & TYPE_FLAGS) as u32);
    let ends = ends.map(|end| OpenFile::unnamed(Socket::kind(Transport::Pair), end, flags));
    unnamed::add_pair(task, ends, flags.contains(OFlags::CLOEXEC), result)
}

pub fn bind(task: &Task, descriptor: i32, pointer: u64, size: u32) -> Result {
    with_socket(task, descriptor, |socket, host| {
        let grants = &task.linux().policy.network;
        let own = socket.read_address(task, pointer, size)?.ok_or(Errno::AFNOSUPPORT)?;
        // This is what the kernel does by itself when a UDP socket first sends.
        let is_client = socket.transport == Transport::Udp
            && own.port() == 0
            && (grants.mentions(own.ip()) || own.ip().is_unspecified() && !grants.is_empty());
        if !is_client {
            require_grant(task, own)?;
        }
        net::bind(host, &own)?;
        socket.is_serving.store(grants.allows(own), Relaxed);
        Ok(0)
    })
}

pub fn listen(task: &Task, descriptor: i32, backlog: i32) -> Result {
    with_socket(task, descriptor, |socket, host| {
        if socket.transport != Transport::Tcp {
            return Err(Errno::OPNOTSUPP);
        }
        if !socket.is_serving.load(Relaxed) {
            // The kernel would bind it to every address.
            let own =
                address::decode(&host::socket_address(host, false)?).filter(|own| own.ip().is_unspecified());
            require_grant(task, SocketAddr::new(own.ok_or(Errno::INVAL)?.ip(), 0))?;
        }
        net::listen(host, backlog).map(|()| 0)
    })
}

pub fn accept(task: &Task, descriptor: i32, pointer: u64, size_pointer: u64, flags: i32) -> Result {
    with_socket(task, descriptor, |_, host| {
        let (connection, peer) = host::accept(task, host, flags)?;
        if pointer != 0 {
            address::put(task, &peer, pointer, size_pointer)?;
        }
        unnamed::add(task, Socket::kind(Transport::Tcp), connection, flags as u32)
    })
}

pub fn connect(task: &Task, descriptor: i32, pointer: u64, size: u32) -> Result {
    with_socket(task, descriptor, |socket, host| {
        let grants = &task.linux().policy.network;
        let Some(peer) = socket.read_address(task, pointer, size)? else {
            return net::connect_unspec(host).map(|()| 0);
        };
        let is_probe = socket.transport == Transport::Udp && peer.port() == PROBE_PORT && !grants.is_empty();
        if is_probe && !grants.allows(peer) {
            // The socket stays unconnected, so it can send nothing there.
            return Ok(0);
        }
        require_grant(task, peer)?;
        host::connect(task, host, &address::encode(peer))
    })
}

pub fn shutdown(task: &Task, descriptor: i32, how: i32) -> Result {
    let how = match how {
        libc::SHUT_RD => Shutdown::Read,
        libc::SHUT_WR => Shutdown::Write,
        libc::SHUT_RDWR => Shutdown::Both,
        _ => return Err(Errno::INVAL),
    };
    with_socket(task, descriptor, |_, host| net::shutdown(host, how).map(|()| 0))
}

pub fn name(task: &Task, descriptor: i32, pointer: u64, size_pointer: u64, of_peer: bool) -> Result {
    with_socket(task, descriptor, |_, host| {
        address::put(task, &host::socket_address(host, of_peer)?, pointer, size_pointer).map(|()| 0)
    })
}

fn require_grant(task: &Task, address: SocketAddr) -> Result<()> {
    if task.linux().policy.network.allows(address) {
        return Ok(());
    }
    task.linux().refuse(Refusal::Address(SocketAddr::new(address.ip().to_canonical(), address.port())));
    Err(Errno::ACCESS)
}

fn host_flags(kind: i32) -> SocketFlags {
    SocketFlags::from_bits_retain((kind & TYPE_FLAGS) as u32) | SocketFlags::CLOEXEC
}
