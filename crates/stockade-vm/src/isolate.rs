//! One running copy of a module.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::memory::Lease;
use crate::stacks::{NativeStack, Stacks};
use crate::{Interrupter, Lock, Memory, Module, Stop, Template, Timer};

/// What an isolate may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The most that [`Memory::used`] may reach, in bytes.
    pub memory: Option<u64>,
}

/// A module's memory and stacks. [`crate::Thread`]s run in it until it stops.
#[derive(Debug)]
pub struct Isolate {
    module: Arc<Module>,
    memory: Memory,
    pub(crate) stacks: Lock<Stacks>,
    pub(crate) threads: Lock<BTreeMap<usize, Interrupter>>,
    pub(crate) observer: OnceLock<Arc<dyn crate::Observer>>,
    pub(crate) census: crate::census::Census,
    stop: OnceLock<Stop>,
    lease: Option<Lease>,
}

/// Why an isolate, a thread or a template cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum IsolateError {
    /// The limit is too low to start with.
    #[error("the guest's variables take {needed} bytes, and its memory limit is {limit}; raise the limit")]
    DataOverLimit {
        /// The size of the variables.
        needed: u64,
        /// The limit.
        limit: u64,
    },
    /// The isolate has all the native stacks that it may have.
    #[error("the guest has more threads and coroutines than {0} allows")]
    TooManyStacks(&'static str),
    /// The kernel refused a mapping.
    #[error(
        "cannot reserve address space for the guest: {0}; an isolate takes a little over 4 GiB, so raise `ulimit -v` or `vm.max_map_count`"
    )]
    NoMemory(#[from] rustix::io::Errno),
    /// Isolates that started from this memory could reach each other.
    #[error("the guest has a writable mapping of a file; unmap it before the snapshot")]
    WritableFileMapping,
    /// There is no room for a template's pages.
    #[error("cannot save the guest's memory: {0}; free some memory or raise `ulimit -n`")]
    NotSaved(io::Error),
}

impl Isolate {
    /// Gives `module` fresh memory. No guest code runs.
    pub fn new(module: Arc<Module>, limits: Limits) -> Result<Arc<Self>, IsolateError> {
        let memory = Memory::new(&module.image().data, module.layout(), limits.memory)?;
        Ok(Self::of_parts(module, limits, memory, None, None))
    }

    /// Gives `module` the memory that `template` holds, in a slot that goes back there afterwards.
    pub fn from_template(
        module: Arc<Module>,
        template: &Arc<Template>,
        limits: Limits,
    ) -> Result<Arc<Self>, IsolateError> {
        let (lease, memory, stack) = Lease::new(template, limits.memory)?;
        Ok(Self::of_parts(module, limits, memory, Some(stack), Some(lease)))
    }

    /// Saves the memory. No thread may be running, and the first has the given stack pointer.
    pub fn save_memory(&self, stack_pointer: u64) -> Result<Arc<Template>, IsolateError> {
        Template::of_memory(&self.memory, stack_pointer).map(Arc::new)
    }

    /// The code that runs here.
    #[inline]
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// The guest's memory.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Makes every thread leave the guest soon, blocked ones too, and every later call fail.
    /// Returns the first reason that was given.
    pub fn stop(&self, reason: Stop) -> Stop {
        if self.stop.set(reason).is_ok() {
            self.census.blame_caller(self.threads.lock().values());
            self.threads.lock().values().for_each(Interrupter::interrupt);
            self.observer.get().inspect(|observer| observer.stopped(self));
        }
        self.stop.wait().clone()
    }

    /// Stops the isolate at `deadline`, unless the timer is dropped first.
    pub fn stop_at(self: &Arc<Self>, deadline: Instant, reason: Stop) -> io::Result<Timer> {
        let isolate = Arc::downgrade(self);
        Timer::new(deadline, move || drop(isolate.upgrade().map(|isolate| isolate.stop(reason))))
    }

    /// Why the isolate has stopped, if it has.
    pub fn stopped(&self) -> Option<&Stop> {
        self.stop.get()
    }

    pub(crate) fn add_thread(&self, thread: &Interrupter) {
        self.threads.lock().insert(thread.identity(), thread.clone());
        self.observer.get().inspect(|observer| observer.thread_started(thread));
        if self.stopped().is_some() {
            thread.request();
        }
    }

    pub(crate) fn remove_thread(&self, thread: &Interrupter) {
        self.threads.lock().remove(&thread.identity());
        self.observer.get().inspect(|observer| observer.thread_ended(thread));
    }

    fn of_parts(
        module: Arc<Module>,
        limits: Limits,
        memory: Memory,
        stack: Option<NativeStack>,
        lease: Option<Lease>,
    ) -> Arc<Self> {
        let stacks = Lock::new(Stacks::new(limits, stack));
        Arc::new(Self {
            module,
            memory,
            stacks,
            threads: Lock::default(),
            observer: OnceLock::new(),
            census: crate::census::Census::default(),
            stop: OnceLock::new(),
            lease,
        })
    }
}

impl Drop for Isolate {
    fn drop(&mut self) {
        let stack = self.stacks.lock().take_spare_main();
        if let Some((lease, stack)) = self.lease.take().zip(stack) {
            lease.end(&mut self.memory, stack);
        }
    }
}
