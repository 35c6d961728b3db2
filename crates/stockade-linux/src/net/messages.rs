//! Sends and receives. Control messages are left out: they carry descriptors and source routes.

use std::mem::offset_of;
use std::os::fd::BorrowedFd;

use bytemuck::{Pod, Zeroable};

use super::address;
use super::sockets::{Socket, with_socket};
use crate::descriptors::transfer::signal_broken_pipe;
use crate::errno::{Errno, Result};
use crate::guest::Buffer;
use crate::host::{self, Received};
use crate::process::Task;

const LARGEST_DATAGRAM: u64 = 64 << 10;
const SEND_FLAGS: i32 =
    libc::MSG_DONTWAIT | libc::MSG_MORE | libc::MSG_EOR | libc::MSG_OOB | libc::MSG_FASTOPEN;
const RECEIVE_FLAGS: i32 =
    libc::MSG_DONTWAIT | libc::MSG_PEEK | libc::MSG_TRUNC | libc::MSG_WAITALL | libc::MSG_OOB;

/// `struct msghdr`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    name: u64,
    name_size: u32,
    padding: u32,
    buffers: u64,
    buffer_count: u64,
    control: u64,
    control_size: u64,
    flags: i32,
    tail_padding: u32,
}

/// `peer` is a pointer and a size.
pub fn send(task: &Task, descriptor: i32, buffers: &[Buffer], flags: i32, peer: (u64, u32)) -> Result {
    let result = with_socket(task, descriptor, |socket, host| {
        let peer = if peer.0 == 0 || peer.1 == 0 {
            Vec::new()
        } else {
            socket.granted_peer(task, peer.0, peer.1)?
        };
        host::send(task, host, buffers, &peer, flags & SEND_FLAGS)
    });
    if flags & libc::MSG_NOSIGNAL == 0 { signal_broken_pipe(task, result) } else { result }
}

pub fn sendmsg(task: &Task, descriptor: i32, pointer: u64, flags: i32) -> Result {
    let header: Header = task.get(pointer)?;
    if header.control_size != 0 {
        return Err(Errno::OPNOTSUPP);
    }
    send(
        task,
        descriptor,
        &task.get_buffers(header.buffers, header.buffer_count)?,
        flags,
        (header.name, header.name_size),
    )
}

pub fn recvfrom(
    task: &Task,
    descriptor: i32,
    buffer: Buffer,
    flags: i32,
    sender: u64,
    size_pointer: u64,
) -> Result {
    with_socket(task, descriptor, |socket, host| {
        let received = receive(task, socket, host, &[buffer], flags)?;
        if sender != 0 {
            address::put(task, &received.sender, sender, size_pointer)?;
        }
        Ok(received.length)
    })
}

pub fn recvmsg(task: &Task, descriptor: i32, pointer: u64, flags: i32) -> Result {
    let header: Header = task.get(pointer)?;
    let field = |offset: usize| pointer.wrapping_add(offset as u64);
    with_socket(task, descriptor, |socket, host| {
        let received =
            receive(task, socket, host, &task.get_buffers(header.buffers, header.buffer_count)?, flags)?;
        if header.name != 0 {
            address::put(task, &received.sender, header.name, field(offset_of!(Header, name_size)))?;
        }
        task.put(field(offset_of!(Header, control_size)), &0u64)?;
        task.put(field(offset_of!(Header, flags)), &received.flags)?;
        Ok(received.length)
    })
}

pub fn receive(
    task: &Task,
    socket: &Socket,
    host: BorrowedFd,
    buffers: &[Buffer],
    flags: i32,
) -> Result<Received> {
    let flags = flags & RECEIVE_FLAGS;
    if !socket.screens_senders() {
        return host::receive(task, host, buffers, flags);
    }
    // A stranger's datagram must not reach guest memory, even for a moment. Peeking takes none from the
    // queue, so the first stranger's has to be read to get past it.
    let mut bytes = vec![0; Buffer::total(buffers).min(LARGEST_DATAGRAM) as usize];
    loop {
        let received = host::receive_privately(task, host, &mut bytes, flags)?;
        if address::decode(&received.sender).is_none_or(|sender| task.linux().policy.network.allows(sender)) {
            bytes.truncate(received.length as usize);
            return task.scatter(buffers, &bytes).map(|_| received);
        }
        if flags & libc::MSG_PEEK != 0 {
            host::receive_privately(task, host, &mut [], libc::MSG_DONTWAIT).ok();
        }
    }
}
