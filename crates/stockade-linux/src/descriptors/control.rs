//! Closes, duplicates and configures descriptors.

use rustix::fs::{self, OFlags, SealFlags};

use super::{Kind, OpenFile, Slot, locks, terminal};
use crate::errno::{Errno, Result};
use crate::process::Task;

/// Linux reports this flag on every 64-bit file.
const LARGE_FILE: u32 = 0o100_000;

#[inline]
pub fn close(task: &Task, descriptor: i32) -> Result {
    let slot = task.linux().descriptors.remove(descriptor)?;
    task.linux().locks.release(&slot.file);
    Ok(0)
}

pub fn close_range(task: &Task, first: u32, last: u32, flags: u32) -> Result {
    if first > last || flags & !(libc::CLOSE_RANGE_CLOEXEC | libc::CLOSE_RANGE_UNSHARE) != 0 {
        return Err(Errno::INVAL);
    }
    for descriptor in first..last.saturating_add(1).min(task.linux().descriptors.extent()) {
        // A gap in the range is no error.
        match flags & libc::CLOSE_RANGE_CLOEXEC {
            0 => close(task, descriptor as i32).ok(),
            _ => set_closes_on_exec(task, descriptor as i32, true).ok(),
        };
    }
    Ok(0)
}

pub fn dup(task: &Task, descriptor: i32, lowest: usize, closes_on_exec: bool) -> Result {
    let descriptors = &task.linux().descriptors;
    descriptors.add_from(lowest, Slot { file: descriptors.get(descriptor)?, closes_on_exec })
}

pub fn dup2(task: &Task, old: i32, new: i32) -> Result {
    if old == new { task.linux().descriptors.with_slot(old, |_| new as u64) } else { dup3(task, old, new, 0) }
}

pub fn dup3(task: &Task, old: i32, new: i32, flags: u32) -> Result {
    if old == new || flags & !OFlags::CLOEXEC.bits() != 0 {
        return Err(Errno::INVAL);
    }
    let linux = task.linux();
    let slot = Slot { file: linux.descriptors.get(old)?, closes_on_exec: flags != 0 };
    if let Some(closed) = linux.descriptors.replace(new, slot)? {
        linux.locks.release(&closed.file);
    }
    Ok(new as u64)
}

/// Leases, notifications and signal-driven I/O are left out: they would signal the host.
pub fn fcntl(task: &Task, descriptor: i32, command: i32, argument: u64) -> Result {
    let descriptors = &task.linux().descriptors;
    let file = descriptors.get(descriptor)?;
    let value = argument as u32;
    match (command, &file.kind, file.host()) {
        (libc::F_DUPFD | libc::F_DUPFD_CLOEXEC, ..) if value < descriptors.limit() => {
            dup(task, descriptor, value as usize, command == libc::F_DUPFD_CLOEXEC)
        }
        (libc::F_GETFD, ..) => descriptors.with_slot(descriptor, |slot| slot.closes_on_exec.into()),
        (libc::F_SETFD, ..) => set_closes_on_exec(task, descriptor, value as i32 & libc::FD_CLOEXEC != 0),
        (libc::F_GETFL, _, Some(host)) if file.is_inherited() => {
            Ok(((fs::fcntl_getfl(host)? - OFlags::NONBLOCK) | (file.flags() & OFlags::NONBLOCK))
                .bits()
                .into())
        }
        (libc::F_GETFL, Kind::Pipe | Kind::Socket(_) | Kind::Event, _) => Ok(file.flags().bits().into()),
        (libc::F_GETFL, ..) => Ok((file.flags().bits() | LARGE_FILE).into()),
        (libc::F_SETFL, ..) => set_status_flags(&file, OFlags::from_bits_retain(value)),
        (libc::F_GETLK..=libc::F_SETLKW | libc::F_OFD_GETLK..=libc::F_OFD_SETLKW, ..) => {
            locks::control(task, &file, command, argument)
        }
        (libc::F_GETPIPE_SZ, _, Some(host)) => Ok(rustix::pipe::fcntl_getpipe_size(host)? as u64),
        // This is the most that Linux gives a user without privileges.
        (libc::F_SETPIPE_SZ, Kind::Pipe, _) if value > 1 << 20 => Err(Errno::PERM),
        (libc::F_SETPIPE_SZ, Kind::Pipe, Some(host)) => {
            Ok(rustix::pipe::fcntl_setpipe_size(host, value as usize)? as u64)
        }
        (libc::F_GET_SEALS, Kind::Memory { .. }, Some(host)) => Ok(fs::fcntl_get_seals(host)?.bits().into()),
        (libc::F_ADD_SEALS, Kind::Memory { .. }, Some(host)) => {
            fs::fcntl_add_seals(host, SealFlags::from_bits_retain(value)).map(|()| 0)
        }
        _ => Err(Errno::INVAL),
    }
}

pub fn ioctl(task: &Task, descriptor: i32, request: u32, argument: u64) -> Result {
    let file = task.linux().descriptors.get(descriptor)?;
    match (request.into(), file.host()) {
        (libc::FIOCLEX, _) => set_closes_on_exec(task, descriptor, true),
        (libc::FIONCLEX, _) => set_closes_on_exec(task, descriptor, false),
        (libc::FIONBIO, _) => {
            let mut flags = file.flags();
            flags.set(OFlags::NONBLOCK, task.get::<i32>(argument)? != 0);
            set_status_flags(&file, flags)
        }
        (libc::FIONREAD, Some(host)) => {
            task.put(argument, &(rustix::io::ioctl_fionread(host)? as i32)).map(|()| 0)
        }
        (request, Some(_)) if file.is_inherited() => terminal::control(task, &file, request, argument),
        _ => Err(Errno::NOTTY),
    }
}

fn set_closes_on_exec(task: &Task, descriptor: i32, closes: bool) -> Result {
    task.linux().descriptors.with_slot(descriptor, |slot| slot.closes_on_exec = closes).map(|()| 0)
}

fn set_status_flags(file: &OpenFile, wanted: OFlags) -> Result {
    let changeable = OFlags::APPEND | OFlags::NONBLOCK | OFlags::DIRECT | OFlags::NOATIME;
    let flags = (file.flags() - changeable) | (wanted & changeable);
    // Other processes share the flags of an inherited stream, so the guest's stay on our side.
    if let Some(host) = file.host().filter(|_| !file.is_inherited()) {
        fs::fcntl_setfl(host, flags)?;
    }
    file.set_flags(flags);
    Ok(0)
}
