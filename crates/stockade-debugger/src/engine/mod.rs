//! Stops and resumes the threads of one isolate.
//!
//! All threads stop together. A stopped thread waits inside a call to the host, after it has noted where it
//! is, and the front end then reads all else from guest memory.

mod breakpoints;
mod hooks;
mod stack;
mod stepping;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Condvar, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use stockade_image::CodeOffset;
use stockade_inspect::DebugInfo;
use stockade_linux::Process;
use stockade_vm::{Interrupter, Lock, Memory, Slots, Stop};

pub use self::breakpoints::{BreakpointId, Breakpoints, Rule, Target};
pub use self::stack::Frame;
pub use self::stepping::Motion;
use self::stepping::Step;
use crate::Result;
use crate::program::Program;
use crate::values::{Reader, Value};

/// How long a thread may take to come out of a host function, before a stop is reported without it.
const PATIENCE_WITH_HOST: Duration = Duration::from_millis(20);
/// The same for a thread in guest code, which only a very busy machine delays.
const PATIENCE_WITH_GUEST: Duration = Duration::from_secs(5);

/// From 1, in the order of birth.
pub type ThreadId = u32;

/// An isolate that a debugger can control. It outlasts resets of that isolate.
pub struct Debuggee {
    pub(crate) program: Program,
    state: Lock<State>,
    changed: Condvar,
}

/// What a front end hears. Any thread may tell it.
pub enum Event {
    Stopped(ThreadId, Reason),
    /// The text of a log point, or a notice. It ends with a line break.
    Message(String),
    ThreadStarted(ThreadId),
    ThreadEnded(ThreadId),
    /// The variable of this data breakpoint is gone, and so is the breakpoint.
    WatchEnded(BreakpointId),
    /// The isolate has stopped for this reason, and runs no more unless its host resets it.
    Failed(String),
    /// The host has dropped the isolate.
    Closed,
}

#[derive(Clone)]
pub enum Reason {
    Entry,
    /// With the result of the function that has just returned.
    Step(Option<Value>),
    Pause,
    Breakpoint(Vec<BreakpointId>),
    Change {
        breakpoint: BreakpointId,
        old: String,
        new: String,
    },
    Trap(String),
    Throw(String),
}

#[derive(Default)]
struct State {
    process: Weak<Process>,
    /// By the identity of the interrupter.
    threads: BTreeMap<usize, Thread>,
    last_thread: ThreadId,
    client: Option<Client>,
    /// Whether a client has finished its preparations.
    is_configured: bool,
}

struct Thread {
    id: ThreadId,
    interrupter: Interrupter,
    parked: Option<Arc<Parked>>,
}

/// Where a stopped thread is.
struct Parked {
    backtrace: Vec<CodeOffset>,
    slots: Slots,
}

/// All that lasts only while a front end is attached.
struct Client {
    tell: Box<dyn Fn(Event) + Send>,
    breakpoints: Breakpoints,
    is_stopped: bool,
    step: Option<Step>,
    /// The statements at which to stop once, for [`Reason::Entry`].
    entries: Vec<u32>,
    turn: hooks::Turn,
}

impl Debuggee {
    /// `None` unless `process` runs a debug image, and has no debuggee yet.
    pub fn new(process: &Arc<Process>, debug: &Arc<DebugInfo>) -> Option<Arc<Self>> {
        let program = Program::new(process.isolate().module(), debug)?;
        let debuggee = Arc::new(Self { program, state: Lock::default(), changed: Condvar::new() });
        debuggee.follow(process).then_some(debuggee)
    }

    /// Moves on to a new process of the same module, with the same breakpoints. Returns whether it could.
    pub fn follow(self: &Arc<Self>, process: &Arc<Process>) -> bool {
        let mut state = self.state.lock();
        (state.process, state.last_thread) = (Arc::downgrade(process), 0);
        let threads = std::mem::take(&mut state.threads);
        if let Some(client) = &mut state.client {
            threads.values().for_each(|thread| (client.tell)(Event::ThreadEnded(thread.id)));
            client.step = None;
            client.breakpoints.restart(&Reader::new(&self.program, process.isolate().memory()));
        }
        self.arm(&state);
        drop(state);
        process.isolate().observe(Arc::clone(self) as _)
    }

    /// Returns once a debugger has attached and set its breakpoints.
    pub fn wait_for_client(&self) {
        drop(self.wait_while(self.state.lock(), |state| !state.is_configured));
    }

    /// Makes `tell` the one client. It must not call back.
    pub(crate) fn attach(&self, tell: impl Fn(Event) + Send + 'static) -> Result<()> {
        let mut state = self.state.lock();
        if state.client.is_some() {
            return Err("another debugger is attached to this isolate; detach that one first".into());
        }
        state.client = Some(Client {
            tell: Box::new(tell),
            breakpoints: Breakpoints::default(),
            is_stopped: false,
            step: None,
            entries: Vec::new(),
            turn: hooks::Turn::default(),
        });
        Ok(())
    }

    /// Lets the guest run on as if no debugger had been there.
    pub(crate) fn detach(&self) {
        self.change(|state| state.client = None);
    }

    pub(crate) fn close(&self) {
        self.change(|state| state.client.take().inspect(|client| (client.tell)(Event::Closed)));
    }

    pub(crate) fn finish_configuration(&self) {
        self.change(|state| state.is_configured = true);
    }

    /// Stops at the start of `main`, or without one at the first statement that runs.
    pub(crate) fn stop_on_entry(&self) {
        let all = || (0..self.program.map.statements.len() as u32).collect();
        let entries = self.program.entries_named("main").unwrap_or_else(|_| all());
        self.change(|state| state.client.as_mut().map(|client| client.entries = entries));
    }

    pub(crate) fn with_breakpoints<T>(
        &self,
        act: impl FnOnce(&mut Breakpoints, &Reader) -> Result<T>,
    ) -> Result<T> {
        self.with_reader(|reader| {
            self.change(|state| act(&mut state.client.as_mut().ok_or(GONE)?.breakpoints, reader))
        })
    }

    pub(crate) fn with_reader<T>(&self, act: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let state = self.state.lock();
        let process = state.process.upgrade().ok_or(GONE)?;
        let threads =
            state.threads.values().filter_map(|thread| Some(thread.parked.as_ref()?.slots)).collect();
        drop(state);
        act(&Reader { threads, ..Reader::new(&self.program, process.isolate().memory()) })
    }

    /// Makes the C library write each line of standard output at once, as it does to a terminal.
    pub(crate) fn flush_lines(&self) {
        let flag = self.program.address_of("__stockade_flushes_lines");
        let _ = self.with_reader(|reader| Ok(flag.map(|flag| reader.memory.write(flag, &[1]))));
    }

    /// Stops all threads, and returns one to show. `None` if they had stopped already.
    pub(crate) fn pause(&self) -> Option<ThreadId> {
        let was_running = self.change(|state| !state.is_stopped() && state.stop_all());
        self.wait_until_settled();
        let state = self.state.lock();
        let first = state.threads.values().min_by_key(|thread| (thread.parked.is_none(), thread.id));
        was_running.then(|| first.map_or(1, |thread| thread.id))
    }

    /// After a stop, waits for the threads that are still on their way to it.
    pub(crate) fn wait_until_settled(&self) {
        let (start, mut state) = (Instant::now(), self.state.lock());
        while state.is_stopped() {
            let patience = |thread: &Thread| match thread.interrupter.is_reachable() {
                true => PATIENCE_WITH_GUEST,
                false => PATIENCE_WITH_HOST,
            };
            let running: Vec<_> = state.threads.values().filter(|thread| thread.parked.is_none()).collect();
            running.iter().for_each(|thread| thread.interrupter.interrupt());
            if running.into_iter().all(|thread| start.elapsed() > patience(thread)) {
                break;
            }
            state = self.wait_briefly(state).0;
        }
    }

    pub(crate) fn resume(&self) {
        self.resume_with(None);
    }

    /// Runs all threads until `thread` has moved on from the frame at `depth`, or anything else stops them.
    pub(crate) fn step(&self, thread: ThreadId, depth: usize, motion: Motion) -> Result<()> {
        let frames = self.frames(thread)?;
        self.resume_with(Some(Step::new(&self.program, thread, &frames, depth, motion)));
        Ok(())
    }

    /// Ends the guest.
    pub(crate) fn kill(&self) {
        let process = self.state.lock().process.upgrade();
        process.inspect(|process| drop(process.isolate().stop(Stop::Cancelled)));
    }

    /// Each thread with its name, oldest first.
    pub(crate) fn threads(&self) -> Vec<(ThreadId, String)> {
        let state = self.state.lock();
        let threads: BTreeMap<_, _> =
            state.threads.values().map(|it| (it.id, it.interrupter.clone())).collect();
        let process = state.process.upgrade();
        // The process takes its own lock first, and ours second.
        drop(state);
        let describe = |(id, thread)| {
            let given = process.as_ref().and_then(|process| process.name_of_thread(&thread));
            match given.filter(|name| !matches!(name.as_str(), "" | "guest")) {
                Some(name) => (id, stockade_inspect::text::printable_line(&name)),
                None if id == 1 => (id, "main".to_owned()),
                None => (id, format!("thread {id}")),
            }
        };
        threads.into_iter().map(describe).collect()
    }

    /// Innermost first. A thread that is in the host's own code has none.
    pub(crate) fn frames(&self, thread: ThreadId) -> Result<Vec<Frame>> {
        let state = self.state.lock();
        if !state.is_stopped() {
            return Err("the program is not stopped; pause it first".into());
        }
        let found = state.threads.values().find(|found| found.id == thread);
        let parked = found.ok_or_else(|| format!("there is no thread {thread}"))?.parked.clone();
        drop(state);
        self.with_reader(|reader| Ok(parked.map_or_else(Vec::new, |parked| stack::walk(reader, &parked))))
    }

    fn resume_with(&self, step: Option<Step>) {
        self.change(|state| {
            state.client.as_mut().map(|client| (client.is_stopped, client.step) = (false, step))
        });
    }

    /// Makes a change, and lets the guest and all who wait see it.
    fn change<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = act(&mut state);
        self.arm(&state);
        self.changed.notify_all();
        result
    }

    fn arm(&self, state: &State) {
        let mut armed = vec![0; self.program.map.statements.len()];
        if let Some(client) = &state.client {
            if client.is_stopped || client.breakpoints.is_watching() {
                armed.fill(1);
            }
            let stepped = client.step.iter().flat_map(|step| step.statements(&self.program));
            for statement in
                client.breakpoints.statements().chain(client.entries.iter().copied()).chain(stepped)
            {
                armed[statement as usize] = 1;
            }
        }
        // A guest that has unmapped these bytes traps at its next statement.
        let write = |memory: &Memory| memory.write(self.program.armed_statements, &armed);
        let _ = state.process.upgrade().map(|process| write(process.isolate().memory()));
    }

    fn wait_while<'a>(&self, state: Guard<'a>, holds: impl FnMut(&mut State) -> bool) -> Guard<'a> {
        self.changed.wait_while(state, holds).unwrap_or_else(PoisonError::into_inner)
    }

    /// Also returns whether the whole time passed.
    fn wait_briefly<'a>(&self, state: Guard<'a>) -> (Guard<'a>, bool) {
        let waited = self.changed.wait_timeout(state, Duration::from_millis(2));
        let (state, outcome) = waited.unwrap_or_else(PoisonError::into_inner);
        (state, outcome.timed_out())
    }
}

type Guard<'a> = MutexGuard<'a, State>;

const GONE: &str = "the program has ended";

impl State {
    fn is_stopped(&self) -> bool {
        self.client.as_ref().is_some_and(|client| client.is_stopped)
    }

    /// Returns whether there is a client to stop for.
    fn stop_all(&mut self) -> bool {
        let Some(client) = &mut self.client else { return false };
        (client.is_stopped, client.step) = (true, None);
        self.threads.values().for_each(|thread| thread.interrupter.interrupt());
        true
    }

    fn tell(&self, event: Event) {
        if let Some(client) = &self.client {
            (client.tell)(event);
        }
    }
}

impl fmt::Debug for Debuggee {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Debuggee").finish_non_exhaustive()
    }
}
