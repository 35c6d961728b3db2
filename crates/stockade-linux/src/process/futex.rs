//! Futexes. The host's kernel serves them, on the guest's own words.

#![allow(unsafe_code)]

use std::time::Duration;

use libc::{
    FUTEX_CLOCK_REALTIME, FUTEX_CMP_REQUEUE, FUTEX_PRIVATE_FLAG, FUTEX_REQUEUE, FUTEX_WAIT,
    FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET, FUTEX_WAKE_OP,
};
use rustix::time::{ClockId, clock_gettime};
use stockade_vm::Memory;

use super::Task;
use crate::errno::{Errno, Result, of_io_error};
use crate::guest::Timespec;

/// The operations that inherit priority are absent: they would take a guest's word for the id of a
/// host thread.
pub(super) fn futex(task: &Task, [pointer, operation, value, fourth, other, last]: [u64; 6]) -> Result {
    let (memory, operation) = (task.memory(), operation as i32);
    let first = word(memory, pointer)?;
    match operation & !(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME) {
        FUTEX_WAIT => {
            let timeout = task.get_optional::<Timespec>(fourth)?.map(Timespec::duration).transpose()?;
            wait_for(task, first, operation & FUTEX_PRIVATE_FLAG, value as u32, timeout)
        }
        FUTEX_WAIT_BITSET => {
            wait_until(task, first, operation, value as u32, task.get_optional(fourth)?, last as u32)
        }
        FUTEX_WAKE | FUTEX_WAKE_BITSET => wake(memory, pointer, operation, [value, 0, 0, last]),
        FUTEX_REQUEUE | FUTEX_CMP_REQUEUE | FUTEX_WAKE_OP => {
            wake(memory, pointer, operation, [value, fourth, other, last])
        }
        _ => Err(Errno::NOSYS),
    }
}

/// What Linux does for `CLONE_CHILD_CLEARTID`.
pub(super) fn clear_and_wake(memory: &Memory, pointer: u64) {
    if pointer != 0 && memory.write_value(pointer, &0_u32).is_ok() {
        let _ = wake(memory, pointer, FUTEX_WAKE, [1, 0, 0, 0]);
    }
}

/// The timeout becomes a deadline, so that a repeated wait does not start it again.
pub(super) fn wait_for(
    task: &Task,
    word: *mut u32,
    flags: i32,
    expected: u32,
    timeout: Option<Duration>,
) -> Result {
    let now = || Timespec::from(clock_gettime(ClockId::Monotonic)).duration().unwrap_or_default();
    let deadline = timeout.map(|timeout| now().saturating_add(timeout).into());
    wait_until(task, word, FUTEX_WAIT_BITSET | flags, expected, deadline, u32::MAX)
}

fn wait_until(
    task: &Task,
    word: *mut u32,
    operation: i32,
    expected: u32,
    deadline: Option<Timespec>,
    bits: u32,
) -> Result {
    let deadline = deadline.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    let arguments = [word as u64, operation as u64, expected.into(), deadline as u64, 0, bits.into()];
    // SAFETY: `FUTEX_WAIT_BITSET` only reads the word and the deadline, which outlives the call.
    unsafe { task.blocking_syscall(libc::SYS_futex, arguments) }
}

fn wake(
    memory: &Memory,
    pointer: u64,
    operation: i32,
    [count, other_count, other, last]: [u64; 4],
) -> Result {
    let (first, second) = (word(memory, pointer)?, word(memory, other)?);
    // SAFETY: both words lie in guest memory, and the operations that come here take no other pointer.
    let woken = unsafe { libc::syscall(libc::SYS_futex, first, operation, count, other_count, second, last) };
    u64::try_from(woken).map_err(|_| of_io_error(std::io::Error::last_os_error()))
}

fn word(memory: &Memory, pointer: u64) -> Result<*mut u32> {
    Ok(memory.span(pointer, 4).map_err(|_| Errno::FAULT)?.cast())
}
