//! The start and the end of threads.

use bytemuck::{Pod, Zeroable};
use stockade_image::layout::{MAIN_STACK_SIZE, PAGE_SIZE};
use stockade_vm::{Interrupter, Slots, Stop, Thread};

use super::library::{CallingThread, Owner};
use super::signals::Pending;
use super::task::GuestThread;
use super::timers::processor_clock;
use super::{ProcessError, State, Task};
use crate::errno::{Errno, Result};

/// Each takes about ten of the 65,530 mappings that Linux allows the whole host.
const MAX_THREADS: usize = 4096;
/// Mutexes keep a thread's id in 30 bits, and reserve the highest value.
const MAX_THREAD_ID: i32 = (1 << 28) - 1;

pub(super) type Name = [u8; 16];

/// The part of a thread's state that other threads use.
pub(super) struct ThreadEntry {
    pub interrupter: Interrupter,
    /// The clock of the host thread's processor time.
    pub clock: Option<libc::clockid_t>,
    pub mask: u64,
    /// The signals that `sigtimedwait` is waiting for.
    pub awaited: u64,
    pub pending: Pending,
    pub name: Name,
}

impl State {
    /// Returns the thread's id. The first is that of the process.
    pub(super) fn add_thread(
        &mut self,
        process_id: i32,
        interrupter: Interrupter,
        parent: Option<i32>,
    ) -> i32 {
        let mut id = self.last_thread_id;
        while id == self.last_thread_id || self.threads.contains_key(&id) {
            id = if id == 0 { process_id } else { id % MAX_THREAD_ID + 1 };
        }
        self.last_thread_id = id;
        let parent = parent.and_then(|parent| self.threads.get(&parent));
        let (mask, name) = parent.map_or((0, *b"guest\0\0\0\0\0\0\0\0\0\0\0"), |it| (it.mask, it.name));
        let entry =
            ThreadEntry { interrupter, clock: None, mask, awaited: 0, pending: Pending::default(), name };
        self.threads.insert(id, entry);
        id
    }

    /// Called on the thread itself.
    pub(super) fn start_thread(&mut self, id: i32) {
        if let Some(thread) = self.threads.get_mut(&id) {
            thread.clock = processor_clock(None);
        }
        self.find_takers();
    }

    pub(super) fn remove_thread(&mut self, id: i32) {
        self.threads.remove(&id);
        self.find_takers();
    }
}

impl super::Process {
    /// The name that the guest gave a thread, which need not be text.
    pub fn name_of_thread(&self, thread: &Interrupter) -> Option<String> {
        let state = self.state.lock();
        let entry = state.threads.values().find(|entry| entry.interrupter.identity() == thread.identity())?;
        Some(String::from_utf8_lossy(entry.name.split(|&byte| byte == 0).next()?).into_owned())
    }
}

/// The start of `struct clone_args`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CloneArguments {
    flags: u64,
    process_descriptor: u64,
    child_id: u64,
    parent_id: u64,
    exit_signal: u64,
    stack: u64,
    stack_size: u64,
    thread_pointer: u64,
}

/// Makes a thread. It cannot return from this call on another native stack, so it calls `function`.
pub(super) fn clone3(task: &mut Task, pointer: u64, function: u64, argument: u64) -> Result {
    let arguments: CloneArguments = task.get(pointer)?;
    let has = |flag: i32| arguments.flags & flag as u64 != 0;
    if !has(libc::CLONE_THREAD) {
        return Err(Errno::NOSYS);
    }
    let isolate = &task.process.isolate;
    let start = isolate.module().callee_of_pointer(function).ok_or(Errno::INVAL)?;
    let slots = Slots {
        stack_pointer: arguments.stack.wrapping_add(arguments.stack_size) & !15,
        stack_limit: arguments.stack,
        thread_pointer: arguments.thread_pointer,
    };
    // The guest stack may be smaller than the default only to save guest addresses.
    let least = if task.memory().limit().is_some() { 0 } else { MAIN_STACK_SIZE };
    let stack_size = u32::try_from(arguments.stack_size).map_err(|_| Errno::INVAL)?.max(least);
    let mut thread = Thread::new(isolate, slots, stack_size).map_err(|_| Errno::AGAIN)?;
    thread.set_float_control(task.caller.float_control());

    let mut state = task.process.state.lock();
    if state.threads.len() >= MAX_THREADS {
        return Err(Errno::AGAIN);
    }
    let mut guest = GuestThread::register(task.process, &mut state, &thread, Some(task.thread.id));
    drop(state);
    let id = guest.state.id;
    if has(libc::CLONE_PARENT_SETTID) {
        task.put(arguments.parent_id, &id)?;
    }
    let exit_futex = if has(libc::CLONE_CHILD_CLEARTID) { arguments.child_id } else { 0 };
    if let Owner::HostAdopting(child @ None) = &mut task.thread.owner {
        guest.state.exit_futex = exit_futex;
        *child = Some(Box::new(CallingThread { thread, guest }));
        return Ok(id as u64);
    }
    let run = move || {
        guest.state.exit_futex = exit_futex;
        guest.run(thread, start, [argument, 0, 0]);
    };
    let host =
        std::thread::Builder::new().name("stockade-guest".into()).spawn(run).map_err(|_| Errno::AGAIN)?;
    // The guest may ask for it before the thread has started.
    if let Some(entry) = task.process.state.lock().threads.get_mut(&id) {
        entry.clock = processor_clock(Some(&host));
    }
    Ok(id as u64)
}

/// The size for the stack of a new thread that asks for none.
///
/// The first threads get glibc's 8 MiB. Later ones get less, so that thousands fit in 4 GiB. Their
/// return addresses and spills, which are most of a deep recursion, still have the full room.
pub(super) fn default_stack_size(task: &Task) -> u64 {
    let size: u64 = match task.process.state.lock().threads.len() {
        ..=64 => MAIN_STACK_SIZE.into(),
        65..=256 => 2 << 20,
        257..=1024 => 1 << 20,
        _ => 256 << 10,
    };
    let memory = task.memory();
    let share = memory.limit().map_or(size, |limit| limit.saturating_sub(memory.used()) / 16);
    share.clamp(128 << 10, size).next_multiple_of(PAGE_SIZE.into())
}

pub(super) fn exit(task: &mut Task, status: i32) -> Result {
    if !matches!(task.thread.owner, Owner::Guest) {
        task.process.isolate.stop(Stop::failed(ProcessError::HostThreadEnded));
        return Ok(0);
    }
    if task.thread.id == task.process.id {
        task.process.state.lock().exit_status = status & 0xff;
    }
    task.caller.leave();
    Ok(0)
}

pub(super) fn exit_group(task: &Task, status: i32) -> Result {
    task.process.isolate.stop(Stop::Exited(status & 0xff));
    Ok(0)
}

pub(super) fn set_tid_address(task: &mut Task, pointer: u64) -> Result {
    task.thread.exit_futex = pointer;
    Ok(task.thread.id as u64)
}

pub(super) fn prctl(task: &Task, option: i32, pointer: u64) -> Result {
    match option {
        libc::PR_SET_NAME => exchange_name(task, task.thread.id, pointer, 0),
        libc::PR_GET_NAME => exchange_name(task, task.thread.id, 0, pointer),
        _ => Err(Errno::INVAL),
    }
}

/// Sets a thread's name, reads it, or both. Natively, another thread's is a file in `/proc`.
pub(super) fn exchange_name(task: &Task, thread_id: i32, new: u64, old: u64) -> Result {
    let mut name = Name::default();
    for (byte, pointer) in
        name.iter_mut().take(size_of::<Name>() - 1).zip(new..=u64::MAX).filter(|_| new != 0)
    {
        *byte = task.get(pointer)?;
        if *byte == 0 {
            break;
        }
    }
    let mut state = task.process.state.lock();
    let thread = state.threads.get_mut(&thread_id).ok_or(Errno::SRCH)?;
    task.put_optional(old, &thread.name)?;
    if new != 0 {
        thread.name = name;
    }
    Ok(0)
}
