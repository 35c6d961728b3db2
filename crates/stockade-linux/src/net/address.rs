//! Socket addresses, in and out of guest memory.

use std::net::{SocketAddr, SocketAddrV6};

use bytemuck::{Pod, Zeroable};

use crate::errno::{Errno, Result};
use crate::process::Task;

/// The size of `struct sockaddr_storage`.
const LONGEST: u32 = 128;
const IPV4_SIZE: u32 = 16;

/// `struct sockaddr_in6`. `struct sockaddr_in` is its first 16 bytes, with the address in place of `flow`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
struct Encoded {
    family: u16,
    port: [u8; 2],
    flow: [u8; 4],
    address: [u8; 16],
    scope: u32,
}

/// `None` stands for `AF_UNSPEC`.
pub fn get(task: &Task, pointer: u64, size: u32) -> Result<Option<SocketAddr>> {
    let mut bytes: Vec<u8> = task.get_array(pointer, size.min(LONGEST) as usize)?;
    bytes.resize(size_of::<Encoded>(), 0);
    match i32::from(bytemuck::pod_read_unaligned::<Encoded>(&bytes).family) {
        _ if !(2..=LONGEST).contains(&size) => Err(Errno::INVAL),
        libc::AF_UNSPEC => Ok(None),
        libc::AF_INET | libc::AF_INET6 if size < IPV4_SIZE => Err(Errno::INVAL),
        _ => decode(&bytes).map(Some).ok_or(Errno::AFNOSUPPORT),
    }
}

/// Stores as much of `address` as the size at `size_pointer` allows, and then its whole size there.
pub fn put(task: &Task, address: &[u8], pointer: u64, size_pointer: u64) -> Result<()> {
    let room = usize::try_from(task.get::<i32>(size_pointer)?).map_err(|_| Errno::INVAL)?;
    task.put_bytes(pointer, address.get(..room).unwrap_or(address))?;
    task.put(size_pointer, &(address.len() as u32))
}

pub fn decode(bytes: &[u8]) -> Option<SocketAddr> {
    let mut encoded = Encoded::default();
    bytemuck::bytes_of_mut(&mut encoded).get_mut(..bytes.len())?.copy_from_slice(bytes);
    let port = u16::from_be_bytes(encoded.port);
    match encoded.family.into() {
        libc::AF_INET => Some((encoded.flow, port).into()),
        libc::AF_INET6 => Some(SocketAddrV6::new(encoded.address.into(), port, 0, encoded.scope).into()),
        _ => None,
    }
}

pub fn encode(address: SocketAddr) -> Vec<u8> {
    let base = Encoded { port: address.port().to_be_bytes(), ..Encoded::default() };
    let encoded = match address {
        SocketAddr::V4(address) => {
            Encoded { family: libc::AF_INET as u16, flow: address.ip().octets(), ..base }
        }
        SocketAddr::V6(address) => Encoded {
            family: libc::AF_INET6 as u16,
            address: address.ip().octets(),
            scope: address.scope_id(),
            ..base
        },
    };
    bytemuck::bytes_of(&encoded).into()
}
