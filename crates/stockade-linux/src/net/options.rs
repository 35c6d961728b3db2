//! The socket options that a guest may use: none that routes, filters, joins a group or needs a privilege.

use libc::{IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, SOL_SOCKET};

use super::sockets::with_socket;
use crate::errno::{Errno, Result};
use crate::host;
use crate::process::Task;

/// More than any of these options needs.
const LARGEST_VALUE: usize = 256;

pub fn setsockopt(task: &Task, descriptor: i32, level: i32, name: i32, pointer: u64, size: i32) -> Result {
    with_socket(task, descriptor, |_, host| {
        let value: Vec<u8> = task.get_array(pointer, bounded(size)?)?;
        match (level, name) {
            // A `close` that lingers could not be interrupted. The kernel sends the data all the same.
            (SOL_SOCKET, libc::SO_LINGER) if value.iter().skip(4).take(4).any(|&byte| byte != 0) => Ok(0),
            _ if is_settable(level, name) => host::set_socket_option(host, level, name, &value),
            _ => Err(Errno::NOPROTOOPT),
        }
    })
}

pub fn getsockopt(
    task: &Task,
    descriptor: i32,
    level: i32,
    name: i32,
    pointer: u64,
    size_pointer: u64,
) -> Result {
    with_socket(task, descriptor, |_, host| {
        if !is_settable(level, name) && !is_informative(level, name) {
            return Err(Errno::NOPROTOOPT);
        }
        let value = host::socket_option(host, level, name, bounded(task.get(size_pointer)?)?)?;
        task.put_bytes(pointer, &value)?;
        task.put(size_pointer, &(value.len() as u32)).map(|()| 0)
    })
}

fn is_settable(level: i32, name: i32) -> bool {
    use libc::*;
    matches!(
        (level, name),
        (SOL_SOCKET, SO_REUSEADDR | SO_REUSEPORT | SO_KEEPALIVE | SO_LINGER | SO_BROADCAST | SO_OOBINLINE)
            | (SOL_SOCKET, SO_SNDBUF | SO_RCVBUF | SO_RCVLOWAT | SO_SNDTIMEO | SO_RCVTIMEO)
            | (
                IPPROTO_TCP,
                TCP_NODELAY | TCP_CORK | TCP_QUICKACK | TCP_MAXSEG | TCP_NOTSENT_LOWAT | TCP_DEFER_ACCEPT
            )
            | (IPPROTO_TCP, TCP_KEEPIDLE | TCP_KEEPINTVL | TCP_KEEPCNT | TCP_USER_TIMEOUT | TCP_SYNCNT)
            | (IPPROTO_IP, IP_TTL | IP_TOS | IP_MTU_DISCOVER)
            | (IPPROTO_IPV6, IPV6_V6ONLY | IPV6_UNICAST_HOPS | IPV6_TCLASS | IPV6_MTU_DISCOVER)
    )
}

fn is_informative(level: i32, name: i32) -> bool {
    matches!(
        (level, name),
        (
            SOL_SOCKET,
            libc::SO_ERROR | libc::SO_TYPE | libc::SO_DOMAIN | libc::SO_PROTOCOL | libc::SO_ACCEPTCONN
        ) | (IPPROTO_TCP, libc::TCP_INFO)
            | (IPPROTO_IP, libc::IP_MTU)
            | (IPPROTO_IPV6, libc::IPV6_MTU)
    )
}

fn bounded(size: i32) -> Result<usize> {
    usize::try_from(size).map(|size| size.min(LARGEST_VALUE)).map_err(|_| Errno::INVAL)
}
