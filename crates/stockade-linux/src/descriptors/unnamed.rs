//! Makes the objects that have no path: pipes, counters, timers and files in memory.

use std::sync::Arc;

use rustix::event::EventfdFlags;
use rustix::fs::{MemfdFlags, OFlags};
use rustix::pipe::PipeFlags;
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};

use super::{Kind, OpenFile};
use crate::errno::{Errno, Result};
use crate::guest::Timespec;
use crate::process::Task;

pub fn pipe(task: &Task, result: u64, flags: u32) -> Result {
    let flags = PipeFlags::from_bits_retain(flags);
    if !(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK | PipeFlags::DIRECT).contains(flags) {
        return Err(Errno::INVAL);
    }
    let (reader, writer) = rustix::pipe::pipe_with(flags | PipeFlags::CLOEXEC)?;
    let flags = OFlags::from_bits_retain(flags.bits());
    let ends = [
        OpenFile::unnamed(Kind::Pipe, reader, flags),
        OpenFile::unnamed(Kind::Pipe, writer, flags | OFlags::WRONLY),
    ];
    add_pair(task, ends, flags.contains(OFlags::CLOEXEC), result)
}

/// Stores the numbers of both ends at `result`, or leaves neither open.
pub fn add_pair(task: &Task, ends: [Arc<OpenFile>; 2], closes_on_exec: bool, result: u64) -> Result {
    let descriptors = &task.linux().descriptors;
    let numbers = ends.map(|end| descriptors.add(end, closes_on_exec).map(|number| number as i32));
    let [first, second] = numbers;
    let outcome = first.and_then(|first| task.put(result, &[first, second?]));
    if outcome.is_err() {
        numbers.into_iter().flatten().for_each(|number| drop(descriptors.remove(number)));
    }
    outcome.map(|()| 0)
}

/// Adds a socket, counter, timer or epoll instance. Their calls all use `open`'s values for these flags.
pub fn add(task: &Task, kind: Kind, descriptor: std::os::fd::OwnedFd, flags: u32) -> Result {
    let flags = OFlags::from_bits_retain(flags);
    let file = OpenFile::unnamed(kind, descriptor, OFlags::RDWR | (flags & OFlags::NONBLOCK));
    task.linux().descriptors.add(file, flags.contains(OFlags::CLOEXEC))
}

pub fn eventfd(task: &Task, count: u32, flags: u32) -> Result {
    let counter =
        rustix::event::eventfd(count, EventfdFlags::from_bits_retain(flags) | EventfdFlags::CLOEXEC)?;
    add(task, Kind::Event, counter, flags)
}

pub fn memfd_create(task: &Task, flags: u32) -> Result {
    let flags = MemfdFlags::from_bits_retain(flags);
    if !(MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING | MemfdFlags::NOEXEC_SEAL).contains(flags) {
        return Err(Errno::INVAL);
    }
    let may_seal = flags.intersects(MemfdFlags::ALLOW_SEALING | MemfdFlags::NOEXEC_SEAL);
    let file = task.linux().memory_files.unnamed(may_seal)?;
    task.linux().descriptors.add(file, flags.contains(MemfdFlags::CLOEXEC))
}

/// The alarm clocks are left out: they would wake a suspended host.
pub fn timerfd_create(task: &Task, clock: i32, flags: u32) -> Result {
    let clock = match clock {
        libc::CLOCK_REALTIME => TimerfdClockId::Realtime,
        libc::CLOCK_MONOTONIC => TimerfdClockId::Monotonic,
        libc::CLOCK_BOOTTIME => TimerfdClockId::Boottime,
        _ => return Err(Errno::INVAL),
    };
    let timer = time::timerfd_create(clock, TimerfdFlags::from_bits_retain(flags) | TimerfdFlags::CLOEXEC)?;
    add(task, Kind::Event, timer, flags)
}

pub fn timerfd_settime(task: &Task, descriptor: i32, flags: u32, new: u64, old: u64) -> Result {
    let [interval, value]: [Timespec; 2] = task.get(new)?;
    let setting = Itimerspec { it_interval: interval.into(), it_value: value.into() };
    let timer = task.linux().descriptors.get(descriptor)?;
    let flags = TimerfdTimerFlags::from_bits_retain(flags);
    let before = time::timerfd_settime(timer.host().ok_or(Errno::INVAL)?, flags, &setting)?;
    task.put_optional(old, &timer_setting(&before)).map(|()| 0)
}

pub fn timerfd_gettime(task: &Task, descriptor: i32, result: u64) -> Result {
    let setting =
        time::timerfd_gettime(task.linux().descriptors.get(descriptor)?.host().ok_or(Errno::INVAL)?)?;
    task.put(result, &timer_setting(&setting)).map(|()| 0)
}

fn timer_setting(setting: &Itimerspec) -> [Timespec; 2] {
    [setting.it_interval.into(), setting.it_value.into()]
}
