//! What a guest can learn about its machine, its user and its limits.

use stockade_image::layout::{MAIN_STACK_SIZE, MEMORY_SIZE};

use crate::errno::{Errno, Result};
use crate::guest::{Buffer, Timeval};
use crate::process::Task;
use crate::{clocks, host};

/// How the kernel reports a niceness of zero.
pub const USUAL_PRIORITY: u64 = 20;

/// The oldest Linux that Stockade runs on, and so the one whose calls it offers.
const RELEASE: &str = "6.1.0";
const TICKS_PER_SECOND: i64 = 100;

/// The host's, so that the guest's files show the guest as their owner.
pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn group_id() -> u32 {
    rustix::process::getegid().as_raw()
}

pub fn put_ids(task: &Task, id: u32, pointers: [u64; 3]) -> Result {
    pointers.into_iter().try_for_each(|pointer| task.put(pointer, &id)).map(|()| 0)
}

/// A guest can "change" its ids only to what they are.
pub fn set_ids(id: u32, wanted: &[i32]) -> Result {
    if wanted.iter().all(|&wanted| wanted == -1 || wanted as u32 == id) { Ok(0) } else { Err(Errno::PERM) }
}

/// `answer`, if `process` is the guest itself.
pub fn for_own_process(task: &Task, process: i32, answer: u64) -> Result {
    if process == 0 || process == task.process_id() { Ok(answer) } else { Err(Errno::SRCH) }
}

pub fn is_real_time(policy: i32) -> bool {
    matches!(policy, libc::SCHED_FIFO | libc::SCHED_RR)
}

pub fn uname(task: &Task, result: u64) -> Result {
    let fields = ["Linux", "stockade", RELEASE, "#1", "x86_64", "(none)"];
    task.put_bytes(result, fields.map(|field| format!("{field:\0<65}")).concat().as_bytes()).map(|()| 0)
}

pub fn sysinfo(task: &Task, result: u64) -> Result {
    let (uptime, total) = (clocks::now(libc::CLOCK_BOOTTIME)?.as_secs(), memory_size(task));
    let (free, processes, unit) = (total.saturating_sub(task.memory().used()), 1, 1);
    task.put(result, &[uptime, 0, 0, 0, total, free, 0, 0, 0, 0, processes, 0, 0, unit]).map(|()| 0)
}

pub fn getrandom(task: &Task, buffer: Buffer, flags: u32) -> Result {
    if flags & !(libc::GRND_NONBLOCK | libc::GRND_RANDOM | libc::GRND_INSECURE) != 0 {
        return Err(Errno::INVAL);
    }
    host::fill_randomly(task, buffer)
}

/// Only the limit on descriptors can move. Another limit can be set to what it is, and the stack's to less.
pub fn prlimit(task: &Task, resource: u32, new: u64, old: u64) -> Result {
    let linux = task.linux();
    let limits = match resource {
        libc::RLIMIT_NOFILE => [linux.descriptors.limit().into(), linux.policy.descriptor_limit().into()],
        libc::RLIMIT_STACK => [MAIN_STACK_SIZE.into(); 2],
        libc::RLIMIT_AS | libc::RLIMIT_DATA => [memory_size(task); 2],
        libc::RLIMIT_CORE | libc::RLIMIT_NICE | libc::RLIMIT_RTPRIO => [0; 2],
        0..=libc::RLIMIT_RTTIME => [libc::RLIM_INFINITY; 2],
        _ => return Err(Errno::INVAL),
    };
    let [_, ceiling] = limits;
    match task.get_optional::<[u64; 2]>(new)? {
        Some([soft, hard]) if soft > hard => return Err(Errno::INVAL),
        Some([_, hard]) if hard > ceiling => return Err(Errno::PERM),
        Some([soft, _]) if resource == libc::RLIMIT_NOFILE => linux.descriptors.set_limit(soft as u32),
        Some(wanted) if wanted != limits && resource != libc::RLIMIT_STACK => return Err(Errno::PERM),
        _ => {}
    }
    task.put_optional(old, &limits).map(|()| 0)
}

pub fn getrusage(task: &Task, who: i32, result: u64) -> Result {
    let mut usage = [0i64; 18];
    match who {
        libc::RUSAGE_CHILDREN => {}
        libc::RUSAGE_SELF | libc::RUSAGE_THREAD => {
            let [user, system] = host::processor_times(who)?;
            let kibibytes = (task.memory().used() >> 10) as i64;
            let known = [user.seconds, user.microseconds, system.seconds, system.microseconds, kibibytes];
            usage.iter_mut().zip(known).for_each(|(field, value)| *field = value);
        }
        _ => return Err(Errno::INVAL),
    }
    task.put(result, &usage).map(|()| 0)
}

pub fn times(task: &Task, result: u64) -> Result {
    let ticks =
        |time: Timeval| time.seconds * TICKS_PER_SECOND + time.microseconds * TICKS_PER_SECOND / 1_000_000;
    let [user, system] = host::processor_times(libc::RUSAGE_SELF)?.map(ticks);
    task.put_optional(result, &[user, system, 0, 0])?;
    Ok(ticks(host::clock_time(libc::CLOCK_MONOTONIC)?.into()) as u64)
}

/// The guest sees as many processors as the host may use, numbered from zero.
pub fn sched_getaffinity(task: &Task, size: u32, result: u64) -> Result {
    let count = rustix::thread::sched_getaffinity(None)?.count();
    let word = |index: u32| u64::MAX >> 64u32.saturating_sub(count - index * 64);
    let mask: Vec<_> = (0..count.div_ceil(64)).flat_map(|index| word(index).to_ne_bytes()).collect();
    if (size as usize) < mask.len() {
        return Err(Errno::INVAL);
    }
    task.put_bytes(result, &mask).map(|()| mask.len() as u64)
}

fn memory_size(task: &Task) -> u64 {
    task.memory().limit().unwrap_or(MEMORY_SIZE)
}
