//! A guest thread, and calls into it.

use std::any::Any;
use std::sync::Arc;

use stockade_image::Callee;

use crate::frames::SiteCache;
use crate::stacks::{NativeStack, StackBounds};
use crate::x86_64::{self, Activation, Fault, Machine};
use crate::{FloatControl, Host, Interrupter, Isolate, IsolateError, Registers, Slots, Stop};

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
    /// The module's list. Reaching it through the isolate would be a third of a call's time.
    functions: Arc<[usize]>,
    own_stack: Option<NativeStack>,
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
            functions: Arc::clone(&isolate.module().functions),
            own_stack: Some(stack),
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
        self.enter(host, callee, registers, self.stack.top, 0)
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

    /// Runs `callee` below the native address `below`.
    #[inline(always)]
    pub(crate) fn enter<H: Host>(
        &mut self,
        host: &mut H,
        callee: Callee,
        registers: &mut Registers,
        below: usize,
        nesting: u32,
    ) -> Result<(), Stop> {
        let target = match callee {
            Callee::Function(function) => self.functions.get(function.0 as usize).copied(),
            Callee::Gate(_) => self.isolate.module().address_of_callee(callee),
        };
        let Some(target) = target else {
            return Err(self.fail("the image names a function that it does not have; build it again"));
        };
        let host_thread = x86_64::prepare_host_thread().map_err(|error| self.fail(error))?;
        self.interrupter.accept_kicks(host_thread);
        if self.interrupter.is_requested() {
            self.enter_while_interrupted()?;
        }
        let origin = Origin { stack: self.stack, suspended_at: 0, nesting };
        let stack = origin.stack;
        // SAFETY: the target starts a verified function or a gate of this thread's module, the host
        // thread is prepared, and callers pass an address in this stack with no live frame below it.
        unsafe { Activation::run(self, host, origin, target, registers, below & !15) };
        self.interrupter.refuse_kicks();
        // The guest must not find the host's return address in a later frame.
        // SAFETY: the call that pushed it has ended.
        unsafe { stack.push(below & !15, 0_usize) };
        if self.departure.is_some() {
            self.depart(stack)?;
        }
        Ok(())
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
    fn depart(&mut self, origin: StackBounds) -> Result<(), Stop> {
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
