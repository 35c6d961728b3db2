//! Clocks and sleeps. A guest cannot set a clock.

use std::time::Duration;

use crate::errno::{Errno, Result};
use crate::guest::{Timespec, Timeval};
use crate::host;
use crate::process::Task;

#[inline]
pub fn clock_gettime(task: &Task, clock: i32, result: u64) -> Result {
    task.put(result, &host::clock_time(host_clock(task, clock)?)?).map(|()| 0)
}

pub fn clock_getres(task: &Task, clock: i32, result: u64) -> Result {
    task.put_optional(result, &host::clock_resolution(host_clock(task, clock)?)?).map(|()| 0)
}

pub fn gettimeofday(task: &Task, result: u64, zone: u64) -> Result {
    task.put_optional(result, &Timeval::from(host::clock_time(libc::CLOCK_REALTIME)?))?;
    task.put_optional(zone, &[0i32; 2]).map(|()| 0)
}

pub fn time(task: &Task, result: u64) -> Result {
    let seconds = host::clock_time(libc::CLOCK_REALTIME)?.seconds;
    task.put_optional(result, &seconds).map(|()| seconds as u64)
}

pub fn sleep(task: &Task, clock: i32, flags: i32, time: u64, time_left: u64) -> Result {
    let (clock, time) = (host_clock(task, clock)?, task.get::<Timespec>(time)?);
    if flags & libc::TIMER_ABSTIME != 0 {
        return host::sleep_until(task, clock, time);
    }
    // Setting the time of day does not change how long a relative sleep takes.
    let clock = if clock == libc::CLOCK_REALTIME { libc::CLOCK_MONOTONIC } else { clock };
    let deadline = now(clock)?.saturating_add(time.duration()?);
    let result = host::sleep_until(task, clock, deadline.into());
    if result == Err(Errno::INTR) {
        task.put_optional(time_left, &Timespec::from(deadline.saturating_sub(now(clock)?)))?;
    }
    result
}

pub fn now(clock: i32) -> Result<Duration> {
    host::clock_time(clock)?.duration()
}

/// A negative id names the processor time of some process or thread: only the guest's own are offered.
#[inline]
fn host_clock(task: &Task, clock: i32) -> Result<i32> {
    const OF_A_PROCESS: i32 = 2;
    const OF_A_THREAD: i32 = 6;
    let owner = !(clock >> 3);
    match (clock, clock & 7) {
        (libc::CLOCK_REALTIME..=libc::CLOCK_BOOTTIME | libc::CLOCK_TAI, _) => Ok(clock),
        (..0, OF_A_PROCESS) if owner == 0 || owner == task.process_id() => Ok(libc::CLOCK_PROCESS_CPUTIME_ID),
        (..0, OF_A_THREAD) if owner == 0 => Ok(libc::CLOCK_THREAD_CPUTIME_ID),
        (..0, OF_A_THREAD) => task.thread_clock(owner).ok_or(Errno::INVAL),
        _ => Err(Errno::INVAL),
    }
}
