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
    pub(crate) heartbeat: Option<crate::Heartbeat>,
}

pub(crate) enum Departure {
    Left,
    Stopped(Stop),
    Panicked(Box<dyn Any + Send>),
}

/// The native stack on which a call entered the guest. It holds the way back to the host, so no
/// other call may switch to it.
pub(crate) struct Origin {
    pub stack: StackBounds,
    /// Where its innermost return address lies, while the call is on a coroutine's stack.
    pub suspended_at: usize,
    /// How many calls of the same thread enclose this one.
    pub nesting: u32,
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
            sites: SiteCache::default(),
            fault: None,
            departure: None,
            slots,
            module_id: isolate.module().id,
            own_stack: Some(stack),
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
        self.slots = self.enter(host, entry, registers, self.stack.top, 0)?;
        Ok(())
    }

    /// Whether `entry` belongs to this thread's module.
    #[inline]
    pub fn can_call(&self, entry: EntryPoint) -> bool {
        entry.module_id == self.module_id
    }

    /// Like [`Thread::call`], but quicker: it looks nothing up, and forgets what the guest does to its slots.
    #[inline(always)]
    pub fn call_quickly(&mut self, host: &mut impl Host, entry: EntryPoint, registers: &mut Registers) -> Result<(), Stop> {
        self.enter(host, entry, registers, self.stack.top, 0).map(drop)
    }

    /// Where the thread runs.
    pub fn isolate(&self) -> &Arc<Isolate> {
        &self.isolate
    }

    /// The way to get this thread's attention.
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

    /// Runs `entry` below the native address `below`, and returns the slots that it leaves.
    #[inline(always)]
    pub(crate) fn enter<H: Host>(
        &mut self,
        host: &mut H,
        entry: EntryPoint,
        registers: &mut Registers,
        below: usize,
        nesting: u32,
    ) -> Result<Slots, Stop> {
        if !self.can_call(entry) {
            return Err(self.fail("the function belongs to another module"));
        }
        let host_thread = x86_64::prepare_host_thread().map_err(|error| self.fail(error))?;
        self.interrupter.accept_kicks(host_thread);
        if self.interrupter.is_requested() {
            self.enter_while_interrupted()?;
        }
        let origin = Origin { stack: self.stack, suspended_at: 0, nesting };
        let stack = origin.stack;
        // SAFETY: the entry point is this module's, the host thread is prepared, and callers pass an
        // address in this stack with no live frame below it.
        let slots = unsafe { Activation::run(self, host, origin, entry, registers, below & !15) };
        self.interrupter.refuse_kicks();
        if self.departure.is_some() {
            self.depart(stack, below)?;
        }
        Ok(slots)
    }

    #[cold]
    fn enter_while_interrupted(&self) -> Result<(), Stop> {
        if let Some(stop) = self.isolate.stopped() {
            self.interrupter.refuse_kicks();
            return Err(stop.clone());
        }
        self.interrupter.repeat_kick();
        Ok(())
    }

    #[cold]
    fn depart(&mut self, origin: StackBounds, below: usize) -> Result<(), Stop> {
        // The guest must not find the host's return address in a later frame.
        // SAFETY: the call that pushed it has ended.
        unsafe { origin.push(below & !15, 0_usize) };
        if self.stack != origin {
            self.isolate.stacks.lock().end_coroutine(self.stack.bottom);
            self.stack = origin;
        }
        match self.departure.take() {
            None | Some(Departure::Left) => Ok(()),
            Some(Departure::Stopped(stop)) => Err(stop),
            Some(Departure::Panicked(payload)) => std::panic::resume_unwind(payload),
        }
    }

    #[cold]
    fn fail(&self, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Stop {
        self.isolate.stop(Stop::failed(error))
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
