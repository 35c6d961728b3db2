//! Where each guest thread is, or was when its isolate stopped.
//!
//! Only a thread can walk its own stack, so each is interrupted and leaves its state here.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

use stockade_image::{CodeOffset, GateIndex};

use crate::caller::Builtin;
use crate::frames::Walker;
use crate::stacks::StackBounds;
use crate::{Caller, Interrupter, Isolate, Lock, Slots, Stop, Thread, Trap, x86_64};

/// A thread in a short call to the host answers within this time. One that is idle never does.
const SHORT_WAIT: Duration = Duration::from_millis(5);
/// A thread in the guest answers as soon as it gets a processor.
const LONG_WAIT: Duration = Duration::from_secs(1);
const POLLING_INTERVAL: Duration = Duration::from_micros(200);

/// What one guest thread was doing.
#[derive(Clone, Debug)]
pub struct ThreadState {
    /// From 1, in the order in which the isolate's threads were made.
    pub number: u32,
    /// Whether it stopped the isolate.
    pub is_culprit: bool,
    /// Its slots.
    pub slots: Slots,
    /// Each call from the host that it was in, innermost first.
    pub calls: Vec<GuestCall>,
    /// As in [`Trap`], if it trapped.
    pub registers: Option<[u64; 16]>,
}

/// One call from the host into the guest.
#[derive(Clone, Debug)]
pub struct GuestCall {
    /// What it had called in turn.
    pub waits_for: Option<HostCall>,
    /// As in [`Trap::backtrace`].
    pub frames: Vec<CodeOffset>,
}

/// A call from the guest to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostCall {
    /// Of an import or a service.
    Gate(GateIndex),
    /// Of a host closure or a callable handle.
    Pointer(u64),
}

/// States by the identity of their thread. The interrupter keeps that from being used again.
type States = BTreeMap<usize, (Interrupter, ThreadState)>;

#[derive(Debug, Default)]
pub(crate) struct Census {
    threads_made: AtomicU32,
    culprit: AtomicUsize,
    /// The first that each thread left once it had trapped or the isolate had stopped.
    last: Lock<States>,
    has_waited: AtomicBool,
    /// Present while someone asks about a running isolate.
    live: Lock<Option<States>>,
    /// Lets one ask at a time.
    turn: Lock<()>,
}

/// A call into the guest whose host function has called the guest again.
#[derive(Clone, Copy)]
pub(crate) struct EnclosingCall {
    stack: StackBounds,
    return_slot: usize,
    gate: u32,
    pointer: u64,
}

impl Isolate {
    /// The state of each thread that is in the guest or in a blocking system call. They go on at once.
    /// If the isolate has stopped, it is their state then.
    pub fn thread_states(&self) -> Vec<ThreadState> {
        let census = &self.census;
        let _turn = census.turn.lock();
        let copy = |states: &States| states.values().map(|(_, state)| state.clone()).collect();
        if self.stopped().is_some() {
            if !census.has_waited.swap(true, SeqCst) {
                self.wait_for_answers(|identity| census.last.lock().contains_key(&identity));
            }
            let (mut last, culprit) = (census.last.lock(), census.culprit.load(SeqCst));
            last.entry(culprit).and_modify(|(_, state)| state.is_culprit = true);
            return copy(&last);
        }
        *census.live.lock() = Some(States::new());
        self.threads.lock().values().for_each(Interrupter::interrupt);
        self.wait_for_answers(|identity| {
            census.live.lock().as_ref().is_some_and(|live| live.contains_key(&identity))
        });
        let live = census.live.lock().take();
        copy(&live.unwrap_or_default())
    }

    fn wait_for_answers(&self, has_answered: impl Fn(usize) -> bool) {
        let start = Instant::now();
        loop {
            let silent = self
                .threads
                .lock()
                .values()
                .filter(|thread| !has_answered(thread.identity()))
                .map(Interrupter::is_reachable)
                .max();
            match silent {
                Some(is_in_guest) if start.elapsed() < if is_in_guest { LONG_WAIT } else { SHORT_WAIT } => {
                    std::thread::sleep(POLLING_INTERVAL);
                }
                _ => return,
            }
        }
    }
}

impl Census {
    pub(crate) fn next_number(&self) -> u32 {
        self.threads_made.fetch_add(1, SeqCst).wrapping_add(1)
    }

    /// The calling thread has stopped the isolate. It may be one of `threads`.
    pub(crate) fn blame_caller<'a>(&self, mut threads: impl Iterator<Item = &'a Interrupter>) {
        if let Some(thread) = threads.find(|thread| x86_64::is_calling_thread(thread)) {
            self.culprit.store(thread.identity(), SeqCst);
        }
    }
}

impl Thread {
    /// Between calls, so with no frames.
    pub fn state(&self) -> ThreadState {
        ThreadState {
            number: self.number,
            is_culprit: false,
            slots: self.slots,
            calls: Vec::new(),
            registers: None,
        }
    }
}

impl Caller<'_> {
    /// Where this thread is.
    pub fn state(&self) -> ThreadState {
        self.state_with(self.backtrace().collect())
    }

    /// The frames of a trap are only known while it is being raised.
    pub(crate) fn note_trap(&self, trap: &Trap) {
        let mut frames = trap.backtrace.clone();
        if let Some(innermost) = frames.first_mut() {
            *innermost = x86_64::failed_check(self.isolate().module(), *innermost).unwrap_or(*innermost);
        }
        let state = ThreadState { registers: Some(trap.registers), ..self.state_with(frames) };
        self.leave_state(&mut self.isolate().census.last.lock(), || state);
    }

    /// Leaves this thread's state, if a report will need it or someone has asked.
    #[cold]
    pub(crate) fn answer_census(&self) {
        let census = &self.isolate().census;
        match self.isolate().stopped() {
            Some(Stop::Exited(_)) => {}
            Some(_) => self.leave_state(&mut census.last.lock(), || self.state()),
            None => census.live.lock().iter_mut().for_each(|live| self.leave_state(live, || self.state())),
        }
    }

    /// The host function is about to call the guest again.
    #[inline]
    pub(crate) fn note_nested_call(&mut self) {
        let (stack, return_slot) = (self.thread.stack, self.context.stack);
        let call = EnclosingCall {
            stack,
            return_slot,
            gate: self.thread.origin.gate,
            pointer: self.context.callee_pointer,
        };
        self.thread.enclosing_calls.truncate(self.thread.origin.nesting as usize);
        self.thread.enclosing_calls.push(call);
    }

    fn leave_state(&self, states: &mut States, state: impl FnOnce() -> ThreadState) {
        let thread = &self.thread.interrupter;
        states.entry(thread.identity()).or_insert_with(|| (thread.clone(), state()));
    }

    fn state_with(&self, frames: Vec<CodeOffset>) -> ThreadState {
        let innermost =
            GuestCall { waits_for: host_call(self.thread.origin.gate, self.context.callee_pointer), frames };
        let walk = |call: &EnclosingCall| {
            let walker = Walker::new(self.isolate().module(), call.stack, &self.thread.sites);
            let frames = walker.frames_from(walker.find(call.return_slot, Some([0; 6]), |_| true));
            GuestCall {
                waits_for: host_call(call.gate, call.pointer),
                frames: frames.map(|frame| frame.position()).collect(),
            }
        };
        let enclosing = self.thread.enclosing_calls.iter().take(self.thread.origin.nesting as usize).rev();
        let calls = std::iter::once(innermost).chain(enclosing.map(walk)).collect();
        ThreadState { slots: self.slots(), calls, ..self.thread.state() }
    }
}

fn host_call(gate: u32, pointer: u64) -> Option<HostCall> {
    match Builtin::of_gate_number(gate) {
        None => Some(HostCall::Gate(GateIndex(gate))),
        Some(builtin) => (builtin == Builtin::HostPointer).then_some(HostCall::Pointer(pointer)),
    }
}
