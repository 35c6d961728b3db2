//! `epoll`, on an instance of the host's.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use crate::descriptors::{Kind, leave_room_for_the_host, unnamed};
use crate::errno::{Errno, Result};
use crate::guest::Timespec;
use crate::host::{self, PollEntry};
use crate::lock;
use crate::process::Task;

/// How many duplicates of one descriptor a guest can watch.
const MOST_ALIASES: usize = 16;

/// Linux tells duplicates of a descriptor apart by number, but the guest's duplicates share one host
/// descriptor. So the first number to be watched uses that, and each other number gets a copy.
#[derive(Default)]
pub struct Aliases(Mutex<Vec<(i32, Option<OwnedFd>)>>);

/// `struct epoll_event`.
#[repr(C, packed)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Event {
    flags: u32,
    data: u64,
}

pub fn create(task: &Task, flags: u32) -> Result {
    unnamed::add(
        task,
        Kind::Event,
        epoll::create(CreateFlags::from_bits_retain(flags) | CreateFlags::CLOEXEC)?,
        flags,
    )
}

pub fn control(task: &Task, instance: i32, operation: i32, descriptor: i32, event: u64) -> Result {
    let (instance, file) =
        (task.linux().descriptors.get(instance)?, task.linux().descriptors.get(descriptor)?);
    let (instance, host) = (instance.host().ok_or(Errno::INVAL)?, file.host().ok_or(Errno::PERM)?);
    let mut aliases = lock(&file.epoll_aliases.0);
    if operation == libc::EPOLL_CTL_ADD && aliases.iter().all(|&(number, _)| number != descriptor) {
        let copy = (!aliases.is_empty()).then(|| copy_of(&file.kind, host, aliases.len())).transpose()?;
        aliases.push((descriptor, copy));
    }
    let (_, copy) = aliases.iter().find(|&&(number, _)| number == descriptor).ok_or(Errno::NOENT)?;
    let watched = copy.as_ref().map_or(host, AsFd::as_fd);
    if operation == libc::EPOLL_CTL_DEL {
        return epoll::delete(instance, watched).map(|()| 0);
    }
    let event: Event = task.get(event)?;
    // EPOLLWAKEUP would keep the machine from suspending.
    let (data, flags) =
        (EventData::new_u64(event.data), EventFlags::from_bits_retain(event.flags) - EventFlags::WAKEUP);
    match operation {
        libc::EPOLL_CTL_ADD => epoll::add(instance, watched, data, flags).map(|()| 0),
        libc::EPOLL_CTL_MOD => epoll::modify(instance, watched, data, flags).map(|()| 0),
        _ => Err(Errno::INVAL),
    }
}

pub fn wait(task: &Task, instance: i32, events: u64, capacity: i32, mut timeout: Option<Timespec>) -> Result {
    let capacity = u32::try_from(capacity).map_err(|_| Errno::INVAL)?;
    let instance = task.linux().descriptors.get(instance)?;
    let host = instance.host().ok_or(Errno::INVAL)?;
    loop {
        let count = host::epoll_events(task, host, events, capacity, timeout.is_none())?;
        // Unlike `epoll_wait`, `ppoll` keeps track of the time left when a signal of the host interrupts it.
        let mut entry = [PollEntry { descriptor: host.as_raw_fd(), wanted: libc::POLLIN, ready: 0 }];
        if count > 0
            || timeout == Some(Timespec::default())
            || host::poll(task, &mut entry, timeout.as_mut())? == 0
        {
            return Ok(count);
        }
    }
}

fn copy_of(kind: &Kind, host: BorrowedFd, aliases: usize) -> Result<OwnedFd> {
    match kind {
        // Linux refuses to watch these, and closing a copy could drop a lock of the host's.
        Kind::Granted { is_fifo: false, .. } | Kind::Node(..) => Err(Errno::PERM),
        _ if aliases == MOST_ALIASES => Err(Errno::NOSPC),
        _ => rustix::io::fcntl_dupfd_cloexec(host, 0)
            .and_then(|copy| leave_room_for_the_host(copy.as_fd()).map(|()| copy)),
    }
}
