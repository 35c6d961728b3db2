//! A guest whose threads are the host's own, and are in the guest only during a call.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Weak};

use stockade_image::Callee;
use stockade_image::layout::MAIN_STACK_SIZE;
use stockade_vm::{
    FloatControl, Isolate, IsolateError, Limits, Module, Registers, Slots, Stop, Template, Thread,
};

use super::delivery::AlternateStack;
use super::signals::Action;
use super::task::GuestThread;
use super::threads::Name;
use super::timers::Timers;
use super::{Process, ProcessError, start};
use crate::{Linux, Snapshot, SnapshotError, Streams};

/// Serves the calls that this crate does not know, on the threads that the guest runs by itself.
pub trait Embedder: Send + Sync {
    /// Calls `start` on the new thread, and drops the thread when that has returned.
    fn run_thread(self: Arc<Self>, thread: CallingThread, start: Callee, registers: Registers);
}

/// Both halves of a guest thread.
pub struct CallingThread {
    /// Runs the guest. It must be dropped first.
    pub thread: Thread,
    /// Serves its system calls and signals.
    pub guest: GuestThread,
}

/// A library and its only thread, at one moment.
pub struct SavedProcess {
    memory: Arc<Template>,
    linux: Snapshot,
    /// The guest's C library remembers these.
    id: i32,
    last_thread_id: i32,
    actions: BTreeMap<i32, Action>,
    mask: u64,
    name: Name,
    exit_futex: u64,
    alternate_stack: AlternateStack,
    slots: Slots,
    float_control: FloatControl,
}

/// Why a library cannot be saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// A thread's native stack cannot be copied.
    #[error("the isolate has other threads; let the guest's end, and drop the host's, before the snapshot")]
    OtherThreads,
    /// Its clock would run on while the snapshot lies idle.
    #[error("the guest has a timer; delete it before the snapshot")]
    Timer,
    /// The trouble is with a file.
    #[error(transparent)]
    Files(#[from] SnapshotError),
    /// The trouble is with the memory.
    #[error(transparent)]
    Memory(#[from] IsolateError),
}

/// Who decides when a thread ends.
#[derive(Default)]
pub(super) enum Owner {
    #[default]
    Guest,
    Host,
    /// The host, which also wants the next thread that this one makes.
    HostAdopting(Option<Box<CallingThread>>),
}

impl Process {
    /// Makes a library's isolate and first thread, and returns the arguments for `library_start`.
    pub fn for_library(
        module: Arc<Module>,
        linux: Linux,
        limits: Limits,
    ) -> Result<(CallingThread, [u64; 3]), ProcessError> {
        let template = module.template()?;
        let isolate = Isolate::from_template(module, &template, limits)?;
        let process = Self::around(isolate, linux, std::process::id() as i32);
        let (mut first, arguments) = start::main_thread(&process, &["library".as_ref()])?;
        first.guest.state.owner = Owner::Host;
        Ok((first, arguments))
    }

    /// Makes a library's isolate and first thread, as they were saved.
    pub fn restore(
        module: Arc<Module>,
        saved: &SavedProcess,
        streams: Streams,
        limits: Limits,
    ) -> io::Result<CallingThread> {
        let isolate = Isolate::from_template(module, &saved.memory, limits).map_err(io::Error::other)?;
        let process = Self::around(isolate, Linux::from_snapshot(&saved.linux, streams)?, saved.id);
        let mut thread =
            Thread::new(&process.isolate, saved.slots, MAIN_STACK_SIZE).map_err(io::Error::other)?;
        thread.set_float_control(saved.float_control);
        let mut state = process.state.lock();
        let mut guest = GuestThread::register(&process, &mut state, &thread, None);
        (guest.state.exit_futex, guest.state.alternate_stack) = (saved.exit_futex, saved.alternate_stack);
        guest.state.owner = Owner::Host;
        (state.actions, state.last_thread_id) = (saved.actions.clone(), saved.last_thread_id);
        if let Some(entry) = state.threads.get_mut(&guest.state.id) {
            (entry.mask, entry.name) = (saved.mask, saved.name);
        }
        Ok(CallingThread { thread, guest })
    }

    /// Has `embedder` run the threads that start from now on. The first one that is set stays.
    pub fn set_embedder(&self, embedder: Weak<dyn Embedder>) {
        let _ = self.embedder.set(embedder);
    }

    /// How many threads could be running guest code.
    pub fn thread_count(&self) -> usize {
        self.state.lock().threads.len()
    }

    /// Ends a library that no call of its first thread is in. Its other threads leave soon.
    pub fn close(&self, reason: impl FnOnce() -> Stop) {
        let mut state = self.state.lock();
        state.timers = Timers::default();
        // To stop an isolate takes longer than to make one, and only other threads could notice.
        if state.threads.keys().any(|&id| id != self.id) {
            drop(state);
            self.isolate.stop(reason());
            self.linux.close_all();
        }
    }
}

impl GuestThread {
    /// Where the thread belongs.
    pub fn process(&self) -> &Arc<Process> {
        &self.process
    }

    /// Saves the process of which this and `thread` are the first thread.
    pub fn save(&self, thread: &Thread) -> Result<SavedProcess, SaveError> {
        let process = &self.process;
        let state = process.state.lock();
        let entry = state.threads.get(&process.id).filter(|_| state.threads.len() == 1);
        let entry = entry.ok_or(SaveError::OtherThreads)?;
        if state.timers.is_in_use() {
            return Err(SaveError::Timer);
        }
        Ok(SavedProcess {
            linux: process.linux.snapshot()?,
            memory: process.isolate.save_memory(thread.slots().stack_pointer)?,
            id: process.id,
            last_thread_id: state.last_thread_id,
            actions: state.actions.clone(),
            mask: entry.mask,
            name: entry.name,
            exit_futex: self.state.exit_futex,
            alternate_stack: self.state.alternate_stack,
            slots: thread.slots(),
            float_control: thread.float_control(),
        })
    }

    /// Until the result is passed to [`GuestThread::finish_adoption`], the next thread that this one
    /// makes does not start. Returns whether this thread is the host's.
    pub fn begin_adoption(&mut self) -> bool {
        !matches!(std::mem::replace(&mut self.state.owner, Owner::HostAdopting(None)), Owner::Guest)
    }

    /// The thread that was made meanwhile, for the host to call.
    pub fn finish_adoption(&mut self, is_host_thread: bool) -> Option<CallingThread> {
        let owner = if is_host_thread { Owner::Host } else { Owner::Guest };
        let Owner::HostAdopting(Some(mut child)) = std::mem::replace(&mut self.state.owner, owner) else {
            return None;
        };
        child.guest.state.owner = Owner::Host;
        // The C library blocks signals around the birth of a thread, which then unblocks them itself.
        let mut state = self.process.state.lock();
        let mask = state.mask(self.state.id);
        state.change_mask(child.guest.state.id, |_| mask);
        Some(*child)
    }

    /// Lets the guest end this thread, which is otherwise an error on one of the host's.
    pub fn allow_exit(&mut self) {
        self.state.owner = Owner::Guest;
    }
}
