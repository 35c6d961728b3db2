//! A guest thread, and calls into it.

use std::any::Any;
use std::sync::Arc;

use stockade_image::Callee;

use crate::frames::SiteCache;
use crate::stacks::{NativeStack, StackBounds};
use crate::x86_64::{self, Activation, Fault, Machine};
use crate::{EntryPoint, FloatControl, Host, Interrupter, Isolate, IsolateError, Registers, Slots, Stop};

/// The state of one guest thread between calls. It can move from one host thread to another.
#[repr(C)]
pub struct Thread {
    pub(crate) machine: Machine,
    pub(crate) isolate: Arc<Isolate>,
    pub(crate) interrupter: Interrupter,
    /// The stack in use: the thread's own, or a coroutine's.
    pub(crate) stack: StackBounds,
    /// Of the innermost call, or between calls of the next.
    pub(crate) origin: Origin,
    pub(crate) sites: SiteCache,
    /// What the signal handler found, until the host has dealt with it.
    pub(crate) fault: Option<Fault>,
    /// Why the innermost call is about to end without returning.
    pub(crate) departure: Option<Departure>,
    /// What the next call starts with, and what the last one left.
    pub(crate) slots: Slots,
    /// Reaching it through the isolate would be a good part of a call's time.
    module_id: u64,
    own_stack: Option<NativeStack>,
    /// See [`crate::ThreadState::number`].
    pub(crate) number: u32,
    /// Outermost first. Those beyond the current nesting have ended.
    pub(crate) enclosing_calls: Vec<crate::census::EnclosingCall>,
    pub(crate) heartbeat: Option<crate::Heartbeat>,
}

pub(crate) enum Departure {
    Left,
    Stopped(Stop),
    Panicked(Box<dyn Any + Send>),
}

/// What came of [`Thread::try_call`].
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// The function returned.
    Returned,
    /// It ended in some other way. [`Thread::finish_attempt`] must come next.
    Departed,
    /// Nothing ran, as this call needs [`Thread::call`].
    Declined,
}

/// The native stack on which a call entered the guest. It holds the way back to the host, so no
/// other call may switch to it.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub stack: StackBounds,
    /// Where its innermost return address lies, while the call is on a coroutine's stack.
    pub suspended_at: usize,
    /// How many calls of the same thread enclose this one.
    pub nesting: u32,
    /// The number of the gate by which the guest last left, for reports.
    pub gate: u32,
}

impl Thread {
    /// A thread whose native stack has room for whatever recursion fits natively in `stack_size` bytes.
    pub fn new(isolate: &Arc<Isolate>, slots: Slots, stack_size: u32) -> Result<Self, IsolateError> {
        let stack = isolate.stacks.lock().take(stack_size)?;
        let interrupter = Interrupter::default();
        isolate.add_thread(&interrupter);
        Ok(Self {
            machine: Machine::new(isolate.memory().base(), isolate.module().verified().usage()),
            isolate: Arc::clone(isolate),
            interrupter,
            stack: stack.bounds(),
            origin: Origin { stack: stack.bounds(), suspended_at: 0, nesting: 0, gate: 0 },
            sites: SiteCache::default(),
            fault: None,
            departure: None,
            slots,
            module_id: isolate.module().id,
            own_stack: Some(stack),
            number: isolate.census.next_number(),
            enclosing_calls: Vec::new(),
            heartbeat: None,
        })
    }

    /// Calls `callee` with the arguments in `registers`, and leaves its results there. An error means
    /// that the isolate has stopped.
    ///
    /// # Panics
    /// If `host` does. The isolate is stopped first.
    #[inline]
    pub fn call(
        &mut self,
        host: &mut impl Host,
        callee: Callee,
        registers: &mut Registers,
    ) -> Result<(), Stop> {
        let entry = self.entry_point(callee)?;
        self.enter(host, entry, registers, self.stack.top).map_or(Ok(()), Departure::into_result)
    }

    /// The quickest way in. It serves the usual call: of this module's code, with no other call around it on
    /// this host thread, and no request waiting. What the guest does to its slots is forgotten.
    #[inline(always)]
    pub fn try_call(
        &mut self,
        host: &mut impl Host,
        entry: EntryPoint,
        registers: &mut Registers,
    ) -> Attempt {
        // SAFETY: the thread keeps its interrupter.
        let kicks = unsafe { self.interrupter.switch() };
        let (host_thread, top) = (x86_64::host_thread(), self.stack.top);
        let is_usual = entry.module_id == self.module_id
            && self.departure.is_none()
            && host_thread != 0
            && !x86_64::is_in_call();
        if !is_usual || !kicks.accept(host_thread) {
            std::hint::cold_path();
            kicks.refuse();
            return Attempt::Declined;
        }
        // SAFETY: the entry point is this module's, the host thread is prepared, and the stack is empty.
        let has_returned = unsafe { Activation::run_outermost(self, host, entry, registers, top) };
        kicks.refuse();
        if has_returned { Attempt::Returned } else { Attempt::Departed }
    }

    /// What [`Thread::call`] would have done at the end of a call that has [`Attempt::Departed`].
    #[cold]
    pub fn finish_attempt(&mut self) -> Result<(), Stop> {
        self.depart().map_or(Ok(()), Departure::into_result)
    }

    /// Where the thread runs.
    pub fn isolate(&self) -> &Arc<Isolate> {
        &self.isolate
    }

    /// The way to get this thread's attention.
    #[inline]
    pub fn interrupter(&self) -> &Interrupter {
        &self.interrupter
    }

    /// The slots that the next call starts with.
    #[inline]
    pub fn slots(&self) -> Slots {
        self.slots
    }

    /// Moves the guest stack pointer for the next call.
    #[inline]
    pub fn set_stack_pointer(&mut self, pointer: u64) {
        self.slots.stack_pointer = pointer;
    }

    /// The floating-point controls that the next call starts with.
    pub fn float_control(&self) -> FloatControl {
        self.machine.other_float_control
    }

    /// Sets the rounding mode and the other floating-point controls that the next call starts with.
    pub fn set_float_control(&mut self, control: FloatControl) {
        self.machine.other_float_control = control;
    }

    /// Starts or stops keeping the `long double` results of calls, and returns the last ones: `%st(0)` and
    /// `%st(1)`. Uses can nest, so this also returns whether they were being kept.
    pub fn keep_x87_results(&mut self, keeps: bool) -> (bool, [[u8; 16]; 2]) {
        let area = std::mem::replace(&mut self.machine.x87_area, keeps.then(Box::default));
        area.map_or_else(Default::default, |area| (true, [area.0[2], area.0[3]]))
    }

    #[inline]
    pub(crate) fn entry_point(&self, callee: Callee) -> Result<EntryPoint, Stop> {
        let entry = self.isolate.module().entry_point(callee);
        entry.ok_or_else(|| self.fail("the image names a function that it does not have; build it again"))
    }

    /// Runs `entry`, which is this module's, below the native address `below`. The result says why it did
    /// not return, if it did not.
    #[inline(always)]
    pub(crate) fn enter<H: Host>(
        &mut self,
        host: &mut H,
        entry: EntryPoint,
        registers: &mut Registers,
        below: usize,
    ) -> Option<Departure> {
        let host_thread = match x86_64::prepare_host_thread() {
            Ok(host_thread) => host_thread,
            Err(error) => return Some(Departure::Stopped(self.fail(error))),
        };
        self.interrupter.accept_kicks(host_thread);
        if self.interrupter.is_requested()
            && let Err(stop) = self.enter_while_interrupted()
        {
            return Some(Departure::Stopped(stop));
        }
        // SAFETY: the host thread is prepared, and callers pass an entry point of this module's, and an
        // address in this stack with no live frame below it.
        let has_returned = unsafe { Activation::run(self, host, entry, registers, below & !15) };
        self.interrupter.refuse_kicks();
        // After a nested call, the guest must not find the host's return address in a later frame.
        // SAFETY: the call that pushed it has ended.
        unsafe { self.origin.stack.push(below & !15, 0_usize) };
        if has_returned { None } else { self.depart() }
    }

    #[cold]
    fn enter_while_interrupted(&self) -> Result<(), Stop> {
        if let Some(stop) = self.isolate.stopped() {
            self.interrupter.refuse_kicks();
            return Err(stop.clone());
        }
        if !self.interrupter.withdraw_glance() {
            self.interrupter.repeat_kick();
        }
        Ok(())
    }

    #[cold]
    fn depart(&mut self) -> Option<Departure> {
        let origin = self.origin.stack;
        if self.stack != origin {
            self.isolate.stacks.lock().end_coroutine(self.stack.bottom);
            self.stack = origin;
        }
        self.departure.take()
    }

    #[cold]
    fn fail(&self, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Stop {
        self.isolate.stop(Stop::failed(error))
    }
}

impl Departure {
    #[cold]
    pub(crate) fn into_result(self) -> Result<(), Stop> {
        match self {
            Self::Left => Ok(()),
            Self::Stopped(stop) => Err(stop),
            Self::Panicked(payload) => std::panic::resume_unwind(payload),
        }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.isolate.remove_thread(&self.interrupter);
        if let Some(stack) = self.own_stack.take() {
            self.isolate.stacks.lock().give_back(stack);
        }
    }
}
