//! The host's side of a call out of the guest.

use std::ffi::c_long;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rustix::io::Errno;
use stockade_image::{Callee, CodeOffset, GateIndex};

use crate::frames::{Frame, Walker};
use crate::interrupt::KickSwitch;
use crate::thread::Departure;
use crate::x86_64::{self, Context};
use crate::{FloatControl, Isolate, Registers, Slots, Stop, Thread, Trap, TrapKind};

/// Each level takes some of the host's stack, which has no guard that we could recover from.
const MAX_NESTING: u32 = 200;
/// The native stack that a nested call or a diversion must find free.
const MIN_ROOM: usize = 4096;

/// What a guest thread calls. An error stops the isolate.
pub trait Host {
    /// The guest called an import, or a service that this crate does not provide itself.
    fn call(&mut self, caller: Caller<'_>, gate: GateIndex) -> Result<(), Stop>;

    /// The guest called a pointer whose low half is [`stockade_image::abi::HOST_CALLABLE_POINTER`].
    fn call_pointer(&mut self, caller: Caller<'_>, _pointer: u64) -> Result<(), Stop> {
        Err(caller.trap(TrapKind::BadFunctionPointer))
    }

    /// Someone used the thread's [`crate::Interrupter`]. The guest goes on unchanged afterwards.
    fn interrupted(&mut self, _caller: Caller<'_>) -> Result<(), Stop> {
        Ok(())
    }

    /// The guest trapped. After `Ok` it repeats the instruction, except that a stack overflow has
    /// lost its innermost frames, and a call through a bad pointer returns.
    fn trapped(&mut self, caller: Caller<'_>, kind: TrapKind) -> Result<(), Stop> {
        Err(caller.trap(kind))
    }

    /// The function of a [`Caller::divert`] returned, and the guest is back where it was.
    fn diversion_returned(&mut self, _caller: Caller<'_>, _token: u64) -> Result<(), Stop> {
        Ok(())
    }
}

/// A guest thread that waits for the host.
pub struct Caller<'a> {
    pub(crate) context: &'a mut Context,
    pub(crate) thread: &'a mut Thread,
    /// The slots live in the host thread's own storage.
    pub(crate) not_send: std::marker::PhantomData<*const ()>,
}

impl Caller<'_> {
    /// The arguments that came in registers. The rest start at the guest stack pointer.
    #[inline]
    pub fn arguments(&self) -> &Registers {
        &self.context.registers
    }

    /// Sets the results that go back in `%rax` and `%rdx`. They are zero otherwise.
    #[inline]
    pub fn set_integer_results(&mut self, results: [u64; 2]) {
        self.context.results = results;
    }

    /// Sets the results that go back in `%xmm0` and `%xmm1`.
    #[inline]
    pub fn set_vector_results(&mut self, results: [[u64; 2]; 2]) {
        self.context.registers.vector[..2].copy_from_slice(&results);
    }

    /// Where the guest runs.
    #[inline]
    pub fn isolate(&self) -> &Arc<Isolate> {
        &self.thread.isolate
    }

    /// The thread's slots, as the guest left them.
    #[inline]
    pub fn slots(&self) -> Slots {
        x86_64::slots()
    }

    /// Moves the guest stack pointer. It must be back where it was before the guest goes on.
    #[inline]
    pub fn set_stack_pointer(&mut self, stack_pointer: u64) {
        x86_64::set_slots(Slots { stack_pointer, ..self.slots() });
    }

    /// See [`Thread::keep_x87_results`].
    pub fn keep_x87_results(&mut self, keeps: bool) -> (bool, [[u8; 16]; 2]) {
        self.thread.keep_x87_results(keeps)
    }

    /// The guest's floating-point controls.
    pub fn float_control(&self) -> FloatControl {
        self.thread.machine.other_float_control
    }

    /// A position inside the current instruction of each frame, innermost first, as far as the call
    /// that entered the guest or the start of the coroutine.
    pub fn backtrace(&self) -> impl Iterator<Item = CodeOffset> {
        let fault = self.thread.fault.as_ref().map(|fault| fault.offset);
        let frames = self.walker().frames_from(self.innermost_frame());
        // A trap instruction that several paths share has a position, but no frame.
        fault.into_iter().chain(frames.skip(fault.iter().count()).map(|frame| frame.position()))
    }

    /// The reason to stop the isolate for something that the guest did here.
    #[cold]
    pub fn trap(&self, kind: TrapKind) -> Stop {
        let registers = self.thread.fault.as_ref().map_or(self.context.general(), |fault| fault.registers);
        let trap = Trap { kind, registers, backtrace: self.backtrace().collect(), finding: None };
        self.note_trap(&trap);
        Stop::Trapped(Arc::new(trap))
    }

    /// The reason to stop a checked guest that reports the bug in `text`. No handler of its own can catch that.
    #[cold]
    fn finding(&self, text: u64) -> Stop {
        const MAX_LENGTH: usize = 1024;
        let (isolate, registers) = (self.isolate(), self.context.general());
        let text = isolate.memory().read_string(text, MAX_LENGTH).ok().flatten();
        let is_checking = |&offset: &CodeOffset| {
            let function = isolate.module().code().function_at(offset);
            let name = function.and_then(|function| isolate.module().function_name(function));
            name.is_some_and(|name| name.starts_with(stockade_image::abi::CHECK_PREFIX))
        };
        Stop::Trapped(Arc::new(Trap {
            kind: TrapKind::Finding,
            registers,
            backtrace: self.backtrace().skip_while(is_checking).collect(),
            finding: text.map(|text| String::from_utf8_lossy(&text).into_owned()),
        }))
    }

    /// Calls back into the guest, on the same thread. See [`Thread::call`].
    #[inline]
    pub fn call(
        &mut self,
        host: &mut impl Host,
        callee: Callee,
        registers: &mut Registers,
    ) -> Result<(), Stop> {
        if self.thread.origin.nesting == MAX_NESTING || !self.has_room() || x86_64::is_host_stack_low() {
            return Err(self.isolate().stop(self.trap(TrapKind::StackOverflow)));
        }
        let (entry, slots) = (self.thread.entry_point(callee)?, self.slots());
        self.note_nested_call();
        let thread = &mut *self.thread;
        let outer = (std::mem::replace(&mut thread.slots, slots), thread.origin);
        (thread.origin.stack, thread.origin.nesting) = (thread.stack, outer.1.nesting + 1);
        let departure = thread.enter(host, entry, registers, self.context.stack);
        (thread.slots, thread.origin) = outer;
        departure.map_or(Ok(()), Departure::into_result)
    }

    /// Makes the guest call `function` before it goes on, as the kernel does for a signal handler.
    ///
    /// No host frame lies in between, so the function may leave by `longjmp` or by an exception. If it
    /// returns, [`Host::diversion_returned`] gets `token`.
    pub fn divert(
        &mut self,
        function: u64,
        arguments: [u64; 3],
        slots: Slots,
        token: u64,
    ) -> Result<(), Stop> {
        let module = self.thread.isolate.module();
        let target = module.callee_of_pointer(function).and_then(|callee| module.address_of_callee(callee));
        let target = target.ok_or_else(|| self.trap(TrapKind::BadFunctionPointer))?;
        let float_control = self.float_control().to_words();
        let record =
            Diversion { context: *self.context, slots: self.slots(), float_control, token, padding: 0 };
        let addresses = [target, module.address_of_stub(Builtin::DiversionReturned)];
        let stack = self.thread.stack;
        // SAFETY: nothing lives below the context. The guest returns to the start of a function, and
        // from there to the stub that takes the record off again.
        let pushed = unsafe {
            stack.push(self.context.stack & !15, record).and_then(|below| stack.push(below, addresses))
        };
        self.context.stack = pushed.ok_or_else(|| self.trap(TrapKind::StackOverflow))?;
        self.context.set_arguments(arguments);
        self.thread.machine.other_float_control = FloatControl::default();
        x86_64::set_slots(slots);
        Ok(())
    }

    /// Ends the call that entered the guest as if it had returned, and leaves the isolate running.
    pub fn leave(&mut self) {
        self.thread.departure = Some(Departure::Left);
    }

    /// Makes a system call that the thread's [`crate::Interrupter`] can end, with `EINTR`. A request
    /// that came earlier counts too.
    ///
    /// # Safety
    /// As for the system call itself.
    #[inline(always)]
    pub unsafe fn blocking_syscall(&self, number: c_long, arguments: [u64; 6]) -> Result<u64, Errno> {
        let interrupter = &self.thread.interrupter;
        interrupter.accept_kicks(x86_64::host_thread());
        // SAFETY: the caller vouches for the call.
        let result = unsafe { x86_64::interruptible_syscall(interrupter.flag(), number, arguments) };
        interrupter.refuse_kicks();
        match result {
            -4095..0 => Err(Errno::from_raw_os_error(-result as i32)),
            _ => Ok(result as u64),
        }
    }

    /// Whether an interruption waits that matters: the isolate has stopped, or `matters` says so.
    /// One that does not is withdrawn.
    #[inline]
    pub fn is_interrupted(&self, matters: impl FnOnce() -> bool) -> bool {
        let interrupter = &self.thread.interrupter;
        if !interrupter.take_request() {
            return false;
        }
        self.tell_observer(|observer, caller| observer.interrupted(caller));
        self.beat();
        self.answer_census();
        let is_interrupted = self.isolate().stopped().is_some() || matters();
        if is_interrupted {
            interrupter.request();
        }
        is_interrupted
    }

    /// Serves one crossing, and says whether the guest goes on.
    #[inline(always)]
    pub(crate) fn serve(mut self, host: &mut impl Host, gate: u32) -> bool {
        // SAFETY: the thread keeps its interrupter.
        let kicks = unsafe { self.thread.interrupter.switch() };
        kicks.refuse();
        self.thread.origin.gate = gate;
        let served = catch_unwind(AssertUnwindSafe(
            #[inline(always)]
            || {
                match Builtin::of_gate_number(gate) {
                    None => host.call(self.reborrow(), GateIndex(gate))?,
                    Some(builtin) => self.reborrow().serve_builtin(host, builtin)?,
                }
                Ok(self.is_ready(kicks) || self.reborrow().get_ready(host, kicks)?)
            },
        ));
        match served {
            Ok(Ok(goes_on)) => return goes_on,
            Ok(Err(stop)) => self.stop(stop, None),
            Err(payload) => self.stop(Stop::failed("a host function panicked"), Some(payload)),
        }
        false
    }

    /// Whether the guest can go on at once. If so, it takes kicks from here on.
    #[inline(always)]
    fn is_ready(&self, kicks: KickSwitch<'_>) -> bool {
        self.thread.departure.is_none() && kicks.accept(x86_64::host_thread())
    }

    /// Serves the requests that wait, and says whether the guest goes on.
    #[cold]
    fn get_ready(mut self, host: &mut impl Host, kicks: KickSwitch<'_>) -> Result<bool, Stop> {
        while self.thread.departure.is_none() {
            self.attend(host)?;
            if self.is_ready(kicks) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    pub(crate) fn walker(&self) -> Walker<'_> {
        Walker::new(self.thread.isolate.module(), self.thread.stack, &self.thread.sites)
    }

    fn innermost_frame(&self) -> Option<Frame> {
        match &self.thread.fault {
            Some(fault) => {
                self.walker().interrupted_frame(fault.offset, fault.stack_pointer(), fault.saved())
            }
            None => self.walker().find(self.context.stack, Some(self.context.saved), |_| true),
        }
    }

    #[inline]
    fn reborrow(&mut self) -> Caller<'_> {
        Caller { context: self.context, thread: self.thread, not_send: self.not_send }
    }

    #[inline]
    fn has_room(&self) -> bool {
        self.context.stack >= self.thread.stack.bottom + MIN_ROOM
    }

    #[inline(never)]
    fn serve_builtin(mut self, host: &mut impl Host, builtin: Builtin) -> Result<(), Stop> {
        let [first, second, third, ..] = self.context.registers.integer;
        match builtin {
            Builtin::HostPointer => {
                let pointer = self.context.callee_pointer;
                host.call_pointer(self.reborrow(), pointer)
            }
            Builtin::BadPointer => host.trapped(self.reborrow(), TrapKind::BadFunctionPointer),
            Builtin::Interrupted => match &self.thread.fault {
                Some(fault) => self.report(host, fault.kind(&self.thread.isolate)),
                None => Ok(()),
            },
            Builtin::Overflowed => {
                self.make_room()?;
                self.report(host, TrapKind::StackOverflow)
            }
            Builtin::DiversionReturned => {
                let record = self.thread.stack.read::<Diversion>(self.context.stack);
                let record = record.ok_or_else(|| self.trap(TrapKind::DeadFrame))?;
                *self.context = record.context;
                self.thread.machine.other_float_control = FloatControl::from_words(record.float_control);
                x86_64::set_slots(record.slots);
                host.diversion_returned(self.reborrow(), record.token)
            }
            Builtin::CoroutineReturned => Err(self.trap(TrapKind::DeadFrame)),
            Builtin::Finding => Err(self.finding(first)),
            Builtin::Save => self.save(first),
            Builtin::Jump => self.jump(first, second, third != 0),
            Builtin::Swap => self.save(first).and_then(|()| self.jump(second, 0, false)),
            Builtin::NextFrame => self.next_frame(first, second != 0),
            Builtin::Land => self.land(first, [second, third]),
            Builtin::FunctionStart => self.function_start(first),
            Builtin::Statement | Builtin::Throw => {
                self.tell_observer(|observer, caller| match builtin {
                    Builtin::Throw => observer.throwing(caller),
                    _ => observer.statement(caller),
                });
                Ok(())
            }
        }
    }

    fn report(&mut self, host: &mut impl Host, kind: TrapKind) -> Result<(), Stop> {
        let result = host.trapped(self.reborrow(), kind);
        self.thread.fault = None;
        result
    }

    /// Gives up the innermost frames of a full native stack, so that a handler can run.
    fn make_room(&mut self) -> Result<(), Stop> {
        let stack = self.thread.stack;
        let wanted = stack.bottom + ((stack.top - stack.bottom) / 4).min(1 << 20);
        let mut frames = self.walker().frames_from(self.innermost_frame());
        let frame = frames.find(|frame| frame.site.is_return_point && frame.stack_pointer >= wanted);
        drop(frames);
        let frame = frame.ok_or_else(|| self.trap(TrapKind::StackOverflow))?;
        self.context.stack = frame.stack_pointer - size_of::<usize>();
        self.context.saved = frame.saved;
        Ok(())
    }

    #[cold]
    fn attend(&mut self, host: &mut impl Host) -> Result<(), Stop> {
        self.thread.interrupter.refuse_kicks();
        self.thread.interrupter.take_request();
        self.tell_observer(|observer, caller| observer.interrupted(caller));
        self.beat();
        self.answer_census();
        match self.isolate().stopped() {
            Some(stop) => Err(stop.clone()),
            None => host.interrupted(self.reborrow()),
        }
    }

    #[cold]
    fn stop(self, reason: Stop, panic: Option<Box<dyn std::any::Any + Send>>) {
        if self.isolate().stopped().is_none() {
            self.tell_observer(|observer, caller| observer.failing(caller, &reason));
        }
        let stop = self.isolate().stop(reason);
        self.answer_census();
        // Enclosing and later calls look at the isolate only when they find a request.
        self.thread.interrupter.request();
        self.thread.departure = Some(panic.map_or(Departure::Stopped(stop), Departure::Panicked));
    }
}

/// What lies on the native stack above the return address of a diverted function.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Diversion {
    pub context: Context,
    pub slots: Slots,
    float_control: [u32; 2],
    token: u64,
    padding: u64,
}

const _: () = assert!(size_of::<Diversion>().is_multiple_of(16), "the function needs an aligned stack");

/// The ways out of the guest that this crate serves itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Contiguous)]
#[repr(u32)]
pub(crate) enum Builtin {
    HostPointer = 0x8000_0000,
    BadPointer,
    /// A kick or a fault, with all registers saved on the native stack.
    Interrupted,
    /// The same, with no room to save them.
    Overflowed,
    DiversionReturned,
    CoroutineReturned,
    Save,
    Jump,
    Swap,
    NextFrame,
    Land,
    FunctionStart,
    Finding,
    Statement,
    Throw,
}

impl Builtin {
    pub(crate) fn of_service(name: &str) -> Option<Self> {
        Some(match name {
            "save" => Self::Save,
            "jump" => Self::Jump,
            "swap" => Self::Swap,
            "next_frame" => Self::NextFrame,
            "finding" => Self::Finding,
            "land" => Self::Land,
            "function_start" => Self::FunctionStart,
            stockade_image::debug_map::STATEMENT_SERVICE => Self::Statement,
            stockade_image::debug_map::THROW_SERVICE => Self::Throw,
            _ => return None,
        })
    }

    /// What its gate passes in place of a [`GateIndex`].
    pub(crate) const fn gate_number(self) -> u32 {
        self as u32
    }

    #[inline]
    pub(crate) fn of_gate_number(number: u32) -> Option<Self> {
        bytemuck::Contiguous::from_integer(number)
    }
}
