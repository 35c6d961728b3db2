//! What runs on the guest's threads: deciding whether to stop, and waiting while stopped.

use std::sync::Arc;

use stockade_image::CodeOffset;
use stockade_inspect::text;
use stockade_vm::{Caller, Interrupter, Isolate, Memory, Observer, Stop};

use super::{Debuggee, Event, Guard, Parked, Reason, Thread, ThreadId};
use crate::values::{Reader, Viewpoint};

const STATEMENTS_PER_TURN: u64 = 1024;

/// While memory is watched, threads run one at a time, so that the one which finds a change has made it.
#[derive(Default)]
pub struct Turn {
    owner: Option<ThreadId>,
    statements: u64,
    waiting: usize,
}

impl Observer for Debuggee {
    fn statement(&self, caller: &Caller<'_>) {
        let [frame, index, result, ..] = caller.arguments().integer;
        let (frame, index) = (u64::from(frame as u32), index as u32);
        let Some(statement) = self.program.map.statements.get(index as usize) else { return };
        let Some((state, thread)) = self.arrive(caller) else { return };
        let state = self.take_turn(state, thread);
        // A step that begins while the thread waits here cannot end here.
        let has_waited = state.is_stopped();
        let mut state = self.park(state, caller, None);

        if let Some(client) = state.client.as_mut().filter(|client| client.entries.contains(&index)) {
            client.entries.clear();
            state = self.halt(state, caller, thread, Reason::Entry, None);
            if state.client.as_ref().is_some_and(|client| client.step.is_some()) {
                return;
            }
        }
        let Some(client) = &mut state.client else { return };
        let reader = Reader::new(&self.program, caller.isolate().memory());
        let viewpoint = Viewpoint {
            frame: Some((statement.position, frame)),
            thread_pointer: caller.slots().thread_pointer,
        };
        let reason = client.breakpoints.pass(&reader, index, thread, viewpoint, &client.tell);
        let stepped = || {
            client.step.as_ref().filter(|_| !has_waited)?.end_at(&self.program, thread, index, frame, result)
        };
        if let Some(reason) = reason.or_else(stepped) {
            state = self.halt(state, caller, thread, reason, None);
        }
        drop(self.park(self.offer_turn(state, thread), caller, None));
    }

    fn throwing(&self, caller: &Caller<'_>) {
        let Some((state, thread)) = self.arrive(caller) else { return };
        let state = self.park(state, caller, None);
        if state.client.as_ref().is_some_and(|client| client.breakpoints.stops_on_throw) {
            let what = describe_exception(caller.isolate().memory(), caller.arguments().integer[0]);
            let reason = Reason::Throw(what.unwrap_or_else(|| "an exception was thrown".into()));
            drop(self.halt(state, caller, thread, reason, None));
        }
    }

    fn interrupted(&self, caller: &Caller<'_>) {
        let Some((state, _)) = self.arrive(caller).filter(|(state, _)| state.is_stopped()) else { return };
        // The user's own code stops at its next statement, where its frame is whole.
        if caller.backtrace().next().and_then(|offset| self.program.symbol_with_frame(offset)).is_none() {
            drop(self.park(state, caller, None));
        }
    }

    fn failing(&self, caller: &Caller<'_>, reason: &Stop) {
        let backtrace = match reason {
            Stop::Trapped(trap) => Some(&trap.backtrace[..]),
            Stop::Signalled(_) | Stop::Failed(_) => None,
            _ => return,
        };
        let Some((state, thread)) = self.arrive(caller) else { return };
        let state = self.park(state, caller, backtrace);
        if state.client.as_ref().is_some_and(|client| client.breakpoints.stops_on_trap) {
            let reason = Reason::Trap(text::printable(&reason.to_string()));
            drop(self.halt(state, caller, thread, reason, backtrace));
        }
    }

    fn stopped(&self, isolate: &Isolate) {
        self.change(|state| {
            let is_current = state.threads.is_empty()
                || state.process.upgrade().is_some_and(|process| std::ptr::eq(&**process.isolate(), isolate));
            if let (true, Some(client), Some(reason)) = (is_current, &mut state.client, isolate.stopped()) {
                (client.is_stopped, client.step) = (false, None);
                (client.tell)(Event::Failed(text::printable(&reason.to_string())));
            }
        });
    }

    fn thread_started(&self, thread: &Interrupter) {
        let mut state = self.state.lock();
        if !state.threads.contains_key(&thread.identity()) {
            state.last_thread += 1;
            let id = state.last_thread;
            state.threads.insert(thread.identity(), Thread { id, interrupter: thread.clone(), parked: None });
            state.tell(Event::ThreadStarted(id));
        }
    }

    fn thread_ended(&self, thread: &Interrupter) {
        let mut state = self.state.lock();
        if let Some(thread) = state.threads.remove(&thread.identity()) {
            state.tell(Event::ThreadEnded(thread.id));
            self.changed.notify_all();
        }
    }
}

impl Debuggee {
    /// `None` if no debugger cares about this thread.
    fn arrive(&self, caller: &Caller<'_>) -> Option<(Guard<'_>, ThreadId)> {
        let state = self.state.lock();
        let thread = state.threads.get(&caller.interrupter().identity())?.id;
        state.client.is_some().then_some((state, thread))
    }

    /// Stops all threads because of this one, and returns when they may go on.
    fn halt<'a>(
        &self,
        mut state: Guard<'a>,
        caller: &Caller<'_>,
        thread: ThreadId,
        reason: Reason,
        backtrace: Option<&[CodeOffset]>,
    ) -> Guard<'a> {
        if caller.isolate().stopped().is_none() {
            state.stop_all();
            self.arm(&state);
            state.tell(Event::Stopped(thread, reason));
        }
        self.park(state, caller, backtrace)
    }

    /// Waits for as long as the threads are stopped.
    fn park<'a>(
        &self,
        mut state: Guard<'a>,
        caller: &Caller<'_>,
        backtrace: Option<&[CodeOffset]>,
    ) -> Guard<'a> {
        if !state.is_stopped() {
            return state;
        }
        let backtrace = backtrace.map_or_else(|| caller.backtrace().collect(), <[_]>::to_vec);
        let parked = Arc::new(Parked { backtrace, slots: caller.slots() });
        let identity = caller.interrupter().identity();
        state.threads.entry(identity).and_modify(|thread| thread.parked = Some(parked));
        self.changed.notify_all();
        state = self.wait_while(state, |state| state.is_stopped() && caller.isolate().stopped().is_none());
        state.threads.entry(identity).and_modify(|thread| thread.parked = None);
        state
    }

    /// Waits for the turn, and takes it from an owner that has gone to sleep with it.
    fn take_turn<'a>(&self, mut state: Guard<'a>, thread: ThreadId) -> Guard<'a> {
        let mut was_idle_at = None;
        while let Some(client) =
            state.client.as_mut().filter(|it| it.breakpoints.is_watching() && !it.is_stopped)
        {
            let turn = &mut client.turn;
            if turn.owner.is_none_or(|owner| owner == thread) || was_idle_at == Some(turn.statements) {
                (turn.owner, turn.statements) = (Some(thread), turn.statements + 1);
                break;
            }
            let statements = turn.statements;
            turn.waiting += 1;
            let (woken, has_timed_out) = self.wait_briefly(state);
            (state, was_idle_at) = (woken, has_timed_out.then_some(statements));
            state
                .client
                .iter_mut()
                .for_each(|client| client.turn.waiting = client.turn.waiting.saturating_sub(1));
        }
        state
    }

    /// Now and then lets a waiting thread have the turn, and then waits to get it back.
    fn offer_turn<'a>(&self, mut state: Guard<'a>, thread: ThreadId) -> Guard<'a> {
        let turn = state.client.as_mut().map(|client| &mut client.turn);
        if let Some(turn) = turn.filter(|turn| turn.waiting > 0 && turn.statements % STATEMENTS_PER_TURN == 0)
        {
            turn.owner = None;
            self.changed.notify_all();
            state = self.take_turn(self.wait_briefly(state).0, thread);
        }
        state
    }
}

/// `exception` is an `_Unwind_Exception`, which in C++ ends a `__cxa_exception`.
fn describe_exception(memory: &Memory, exception: u64) -> Option<String> {
    const TYPE_BEFORE_HEADER: u64 = 80;
    let class = memory.read_value::<[u8; 8]>(exception).ok()?;
    if class.ends_with(b"RUST") {
        return Some("a Rust panic".into());
    }
    let pointer_at = |address| memory.read_value::<u64>(address).ok();
    let type_info =
        pointer_at(exception.wrapping_sub(TYPE_BEFORE_HEADER)).filter(|_| class.starts_with(b"\0++C"))?;
    let name = memory.read_string(pointer_at(type_info.wrapping_add(8))?, 1024).ok()??;
    let described = text::demangle(&format!("_ZTS{}", String::from_utf8_lossy(&name)));
    Some(format!("an exception of type {} was thrown", described.strip_prefix("typeinfo name for ")?))
}
