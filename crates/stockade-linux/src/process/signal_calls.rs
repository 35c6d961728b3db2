//! The system calls that send, mask and wait for signals.

use super::Task;
use super::signals::{Action, Recipient, SIGNALS, SignalInfo, UNBLOCKABLE, bit};
use crate::errno::{Errno, Result};
use crate::guest::Timespec;

pub(super) fn sigaction(task: &Task, signal: i32, new: u64, old: u64) -> Result {
    let new: Option<Action> = task.get_optional(new)?;
    if !SIGNALS.contains(&signal) || (new.is_some() && bit(signal) & UNBLOCKABLE != 0) {
        return Err(Errno::INVAL);
    }
    let mut state = task.process.state.lock();
    let previous = state.action(signal);
    if let Some(action) = new {
        state.actions.insert(signal, action);
        if action.ignores(signal) {
            state.pending.discard(signal);
            state.threads.values_mut().for_each(|thread| thread.pending.discard(signal));
        }
    }
    task.put_optional(old, &previous).map(|()| 0)
}

pub(super) fn sigprocmask(task: &Task, how: i32, new: u64, old: u64) -> Result {
    let (keep, add) = match (task.get_optional::<u64>(new)?, how) {
        (None, _) => (u64::MAX, 0),
        (Some(set), libc::SIG_BLOCK) => (u64::MAX, set),
        (Some(set), libc::SIG_UNBLOCK) => (!set, 0),
        (Some(set), libc::SIG_SETMASK) => (0, set),
        _ => return Err(Errno::INVAL),
    };
    let previous = task.process.state.lock().change_mask(task.thread.id, |mask| mask & keep | add);
    task.put_optional(old, &previous).map(|()| 0)
}

pub(super) fn sigpending(task: &Task, pointer: u64) -> Result {
    let state = task.process.state.lock();
    let thread = state.threads.get(&task.thread.id).ok_or(Errno::SRCH)?;
    task.put(pointer, &((thread.pending.set() | state.pending.set()) & thread.mask)).map(|()| 0)
}

pub(super) fn sigsuspend(task: &mut Task, mask: u64) -> Result {
    task.set_temporary_mask(task.get(mask)?);
    pause(task)
}

pub(super) fn pause(task: &Task) -> Result {
    Err(task.wait_for_signal(None))
}

pub(super) fn sigtimedwait(task: &Task, set: u64, information: u64, timeout: u64) -> Result {
    let set = task.get::<u64>(set)? & !UNBLOCKABLE;
    let timeout = task.get_optional::<Timespec>(timeout)?.map(Timespec::duration).transpose()?;
    let take_or_await = |awaited: u64| {
        let mut state = task.process.state.lock();
        let taken = state.take_signal(task.thread.id, set);
        state.threads.get_mut(&task.thread.id)?.awaited = if taken.is_some() { 0 } else { awaited };
        // This thread may have been chosen for more signals than it took.
        state.find_takers();
        taken
    };
    let taken = match take_or_await(set) {
        Some(taken) => taken,
        None => {
            let error = task.wait_for_signal(timeout);
            take_or_await(0).ok_or(if error == Errno::TIMEDOUT { Errno::AGAIN } else { error })?
        }
    };
    task.put_optional(information, &taken)?;
    Ok(taken.signal as u64)
}

/// The guest is alone in its process group, and sees no other process.
pub(super) fn kill(task: &Task, process_id: i32, signal: i32) -> Result {
    let own = task.process.id;
    let process_id = if process_id == 0 || process_id == -own { own } else { process_id };
    send(task, process_id, Recipient::Process, SignalInfo::from_process(signal, libc::SI_USER, own))
}

pub(super) fn tgkill(task: &Task, process_id: i32, thread_id: i32, signal: i32) -> Result {
    let information = SignalInfo::from_process(signal, libc::SI_TKILL, task.process.id);
    send(task, process_id, Recipient::Thread(thread_id), information)
}

pub(super) fn sigqueue(
    task: &Task,
    process_id: i32,
    recipient: Recipient,
    signal: i32,
    pointer: u64,
) -> Result {
    let mut information: SignalInfo = task.get(pointer)?;
    information.signal = signal;
    send(task, process_id, recipient, information)
}

fn send(task: &Task, process_id: i32, recipient: Recipient, information: SignalInfo) -> Result {
    if process_id != task.process.id {
        return Err(Errno::SRCH);
    }
    task.process.send(&mut task.process.state.lock(), recipient, information).map(|()| 0)
}
