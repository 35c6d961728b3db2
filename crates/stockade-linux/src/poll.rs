//! `poll` and `select`.

use std::os::fd::AsRawFd;
use std::time::Duration;

use libc::{POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLPRI, POLLRDNORM, POLLWRNORM};

use crate::errno::{Errno, Result};
use crate::guest::{Timespec, Timeval};
use crate::host::{self, PollEntry};
use crate::process::Task;

/// For each of `select`'s three sets: what to ask for, and what counts as an answer.
const SETS: [(i16, i16); 3] =
    [(POLLIN, POLLIN | POLLHUP | POLLERR), (POLLOUT, POLLOUT | POLLERR), (POLLPRI, POLLPRI)];

pub fn poll(task: &Task, pointer: u64, count: u32, mut timeout: Option<Timespec>) -> Result {
    poll_in_place(task, pointer, count, timeout.as_mut())
}

pub fn ppoll(task: &Task, pointer: u64, count: u32, timeout: u64) -> Result {
    with_timeout::<Timespec>(task, timeout, |timeout| poll_in_place(task, pointer, count, timeout))
}

pub fn select(task: &Task, count: i32, sets: [u64; 3], timeout: u64) -> Result {
    with_timeout::<Timeval>(task, timeout, |timeout| select_in_place(task, count, sets, timeout))
}

pub fn pselect(task: &Task, count: i32, sets: [u64; 3], timeout: u64) -> Result {
    with_timeout::<Timespec>(task, timeout, |timeout| select_in_place(task, count, sets, timeout))
}

/// A negative number of milliseconds is for ever.
pub fn milliseconds(count: i32) -> Option<Timespec> {
    u64::try_from(count).ok().map(|count| Duration::from_millis(count).into())
}

/// Blocks the signals at `mask`, unless that is null, until the call in progress returns.
pub fn mask_signals(task: &mut Task, [mask, size]: [u64; 2]) -> Result<()> {
    match task.get_optional(mask)? {
        Some(_) if size != 8 => return Err(Errno::INVAL),
        Some(mask) => task.set_temporary_mask(mask),
        None => {}
    }
    Ok(())
}

/// Reads a timeout, and stores what is left of it afterwards.
fn with_timeout<T>(task: &Task, pointer: u64, wait: impl FnOnce(Option<&mut Timespec>) -> Result) -> Result
where
    T: bytemuck::Pod + From<Timespec> + Into<Timespec>,
{
    let mut timeout = task.get_optional::<T>(pointer)?.map(Into::<Timespec>::into);
    // Linux carries whole seconds over from a `struct timeval`.
    if let Some(time) = timeout.as_mut().filter(|time| time.nanoseconds >= 1_000_000_000) {
        let seconds = time.seconds.saturating_add(time.nanoseconds / 1_000_000_000);
        *time = Timespec { seconds, nanoseconds: time.nanoseconds % 1_000_000_000 };
    }
    let result = wait(timeout.as_mut());
    // The timeout may be constant data, which is no error.
    timeout.map(|left| task.put(pointer, &T::from(left)));
    result
}

fn poll_in_place(task: &Task, pointer: u64, count: u32, timeout: Option<&mut Timespec>) -> Result {
    if count > task.linux().policy.descriptor_limit() {
        return Err(Errno::INVAL);
    }
    let mut entries: Vec<PollEntry> = task.get_array(pointer, count as usize)?;
    wait(task, &mut entries, timeout)?;
    task.put_bytes(pointer, bytemuck::cast_slice(&entries))?;
    Ok(entries.iter().filter(|entry| entry.ready != 0).count() as u64)
}

fn select_in_place(task: &Task, count: i32, pointers: [u64; 3], timeout: Option<&mut Timespec>) -> Result {
    let count =
        u32::try_from(count).map_err(|_| Errno::INVAL)?.min(task.linux().policy.descriptor_limit()) as usize;
    let words = count.div_ceil(64);
    let mut entries: Vec<_> =
        (0..count as i32).map(|descriptor| PollEntry { descriptor, wanted: 0, ready: 0 }).collect();
    let given = || pointers.into_iter().zip(SETS).filter(|&(pointer, _)| pointer != 0);
    for (pointer, (wanted, _)) in given() {
        for (entries, word) in entries.chunks_mut(64).zip(task.get_array::<u64>(pointer, words)?) {
            let members = entries.iter_mut().enumerate().filter(|&(bit, _)| word >> bit & 1 != 0);
            members.for_each(|(_, entry)| entry.wanted |= wanted);
        }
    }
    entries.retain(|entry| entry.wanted != 0);
    wait(task, &mut entries, timeout)?;
    if entries.iter().any(|entry| entry.ready & POLLNVAL != 0) {
        return Err(Errno::BADF);
    }
    let mut total = 0;
    for (pointer, (wanted, answers)) in given() {
        let mut set = vec![0u64; words];
        for entry in entries.iter().filter(|entry| entry.wanted & wanted != 0 && entry.ready & answers != 0) {
            set.get_mut(entry.descriptor as usize / 64)
                .into_iter()
                .for_each(|word| *word |= 1 << (entry.descriptor % 64));
            total += 1;
        }
        task.put_bytes(pointer, bytemuck::cast_slice(&set))?;
    }
    Ok(total)
}

/// Fills in what is ready. A file with no host descriptor always is.
fn wait(task: &Task, entries: &mut [PollEntry], timeout: Option<&mut Timespec>) -> Result<()> {
    // Holding the files keeps their host descriptors from being closed and reused meanwhile.
    let mut files = Vec::with_capacity(entries.len());
    let mut on_host = Vec::with_capacity(entries.len());
    for entry in entries.iter_mut() {
        let file = task.linux().descriptors.get(entry.descriptor).ok();
        let host = file.as_ref().and_then(|file| file.host()).map(|host| host.as_raw_fd());
        entry.ready = match (&file, host) {
            (None, _) if entry.descriptor >= 0 => POLLNVAL,
            (Some(_), None) => entry.wanted & (POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM),
            _ => 0,
        };
        on_host.push(PollEntry { descriptor: host.unwrap_or(-1), ..*entry });
        files.push(file);
    }
    let mut no_time = Timespec::default();
    let is_answered = entries.iter().any(|entry| entry.ready != 0);
    host::poll(task, &mut on_host, if is_answered { Some(&mut no_time) } else { timeout })?;
    entries.iter_mut().zip(on_host).for_each(|(entry, found)| entry.ready |= found.ready);
    Ok(())
}
