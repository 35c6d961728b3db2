//! Running a guest's signal handler.
//!
//! The interrupted registers stay on the native stack, out of the guest's reach. The `ucontext_t`
//! that a handler gets only describes them, and nothing but its signal mask is read back.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use stockade_image::abi::DEBUG_CODE_BASE;
use stockade_vm::{Access, FaultCause, Slots, Stop, TrapKind};

use super::Task;
use super::signals::{Action, SignalInfo, bit};
use crate::errno::{Errno, Result};

/// Marks the token of a handler that must not return.
const FATAL: u64 = 1 << 63;
/// How far below the stack an overflow is said to be. Rust's handler aborts if it finds the address in
/// the guard page, and otherwise lets the trap take its course, which names the function.
const OVERFLOW_DISTANCE: u32 = 64 << 10;

/// `stack_t`. The size is zero if there is none.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct AlternateStack {
    bottom: u64,
    flags: i32,
    padding: i32,
    size: u64,
}

impl AlternateStack {
    fn holds(&self, stack_pointer: u64) -> bool {
        (1..=self.size).contains(&u64::from(stack_pointer.wrapping_sub(self.bottom) as u32))
    }

    fn as_seen_from(self, stack_pointer: u64) -> Self {
        let flags = match self.size {
            0 => libc::SS_DISABLE,
            _ if self.holds(stack_pointer) => libc::SS_ONSTACK,
            _ => 0,
        };
        Self { flags, ..self }
    }
}

/// What a handler finds above its stack: glibc's `ucontext_t`, and a `siginfo_t`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct HandlerFrame {
    flags_and_link: [u64; 2],
    stack: AlternateStack,
    general_registers: [u64; 15],
    stack_pointer: u64,
    instruction: u64,
    flags_and_segments: [u64; 2],
    error_code: u64,
    trap_details: [u64; 3],
    float_registers: u64,
    reserved: [u64; 8],
    mask: [u64; 16],
    float_area: [u64; 64],
    shadow_stack: [u64; 4],
    information: SignalInfo,
}

const _: () = {
    let registers = offset_of!(libc::ucontext_t, uc_mcontext);
    assert!(offset_of!(HandlerFrame, instruction) == registers + 8 * libc::REG_RIP as usize);
    assert!(offset_of!(HandlerFrame, error_code) == registers + 8 * libc::REG_ERR as usize);
    assert!(offset_of!(HandlerFrame, mask) == offset_of!(libc::ucontext_t, uc_sigmask));
};

pub(super) fn sigaltstack(task: &mut Task, new: u64, old: u64) -> Result {
    let previous = task.thread.alternate_stack.as_seen_from(task.caller.slots().stack_pointer);
    if let Some(new) = task.get_optional::<AlternateStack>(new)? {
        task.thread.alternate_stack = match new.flags {
            _ if previous.flags == libc::SS_ONSTACK => return Err(Errno::PERM),
            libc::SS_DISABLE => AlternateStack::default(),
            0 | libc::SS_ONSTACK if new.size < libc::MINSIGSTKSZ as u64 => return Err(Errno::NOMEM),
            0 | libc::SS_ONSTACK => new,
            _ => return Err(Errno::INVAL),
        };
    }
    task.put_optional(old, &previous).map(|()| 0)
}

impl Task<'_> {
    /// Acts on the next signal. If more wait, the thread is interrupted again.
    pub(super) fn deliver_signal(&mut self) -> std::result::Result<(), Stop> {
        loop {
            let mut state = self.process.state.lock();
            let unblocked = !state.mask(self.thread.id);
            let Some(information) = state.take_signal(self.thread.id, unblocked) else { break };
            let action = state.action(information.signal);
            drop(state);
            if action.has_handler() {
                return self.start_handler(action, information, 0, 0);
            } else if !action.ignores(information.signal) {
                return Err(Stop::Signalled(information.signal));
            }
        }
        self.restore_saved_mask();
        Ok(())
    }

    /// Gives a trap to the guest's handler, if it has one that can run.
    pub(super) fn deliver_trap(&mut self, kind: TrapKind) -> std::result::Result<(), Stop> {
        let state = self.process.state.lock();
        let (action, mask) = (state.action(kind.signal()), state.mask(self.thread.id));
        drop(state);
        let has_stack = kind != TrapKind::StackOverflow || self.moves_to_alternate_stack(&action);
        if !action.has_handler() || mask & bit(kind.signal()) != 0 || !has_stack {
            return Err(self.caller.trap(kind));
        }
        let can_retry =
            !matches!(kind, TrapKind::StackOverflow | TrapKind::BadFunctionPointer | TrapKind::Breakpoint);
        if !can_retry {
            self.thread.fatal_trap = Some(self.caller.trap(kind));
        }
        let (information, error_code) = self.describe(kind);
        self.start_handler(action, information, error_code, if can_retry { 0 } else { FATAL })
    }

    pub(super) fn finish_handler(&mut self, token: u64) -> std::result::Result<(), Stop> {
        if token & FATAL != 0 {
            return Err(self.thread.fatal_trap.take().unwrap_or(Stop::Signalled(libc::SIGSEGV)));
        }
        let mask = self.get(token + offset_of!(HandlerFrame, mask) as u64);
        let mask = mask.map_err(|_| Stop::Signalled(libc::SIGSEGV))?;
        self.process.state.lock().change_mask(self.thread.id, |_| mask);
        Ok(())
    }

    fn moves_to_alternate_stack(&self, action: &Action) -> bool {
        let stack = self.thread.alternate_stack.as_seen_from(self.caller.slots().stack_pointer);
        action.has(libc::SA_ONSTACK) && stack.flags == 0
    }

    fn start_handler(
        &mut self,
        action: Action,
        information: SignalInfo,
        error_code: u64,
        token_flags: u64,
    ) -> std::result::Result<(), Stop> {
        let (signal, slots, alternate) =
            (information.signal, self.caller.slots(), self.thread.alternate_stack);
        let mut state = self.process.state.lock();
        let own = if action.has(libc::SA_NODEFER) { 0 } else { bit(signal) };
        let old_mask = state.change_mask(self.thread.id, |mask| mask | action.mask | own);
        if action.has(libc::SA_RESETHAND) {
            state.actions.remove(&signal);
        }
        drop(state);

        let (stack_limit, top) = match self.moves_to_alternate_stack(&action) {
            true => (alternate.bottom, alternate.bottom.wrapping_add(alternate.size)),
            false => (slots.stack_limit, slots.stack_pointer),
        };
        let address = u64::from(top as u32).saturating_sub(size_of::<HandlerFrame>() as u64) & !15;
        let mut frame = HandlerFrame {
            stack: alternate.as_seen_from(slots.stack_pointer),
            information,
            ..Zeroable::zeroed()
        };
        frame.mask[0] = self.thread.saved_mask.take().unwrap_or(old_mask);
        frame.float_registers = address + offset_of!(HandlerFrame, float_area) as u64;
        frame.stack_pointer = slots.stack_pointer;
        frame.error_code = error_code;
        frame.instruction =
            self.caller.backtrace().next().map_or(0, |offset| DEBUG_CODE_BASE + u64::from(offset.0));
        if (address as u32) < stack_limit as u32 || self.put(address, &frame).is_err() {
            return Err(self.caller.trap(TrapKind::StackOverflow));
        }
        let arguments = [signal as u64, address + offset_of!(HandlerFrame, information) as u64, address];
        let slots = Slots { stack_pointer: address, stack_limit: (stack_limit as u32).into(), ..slots };
        self.caller.divert(action.handler, arguments, slots, address | token_flags)
    }

    /// What the kernel would say about a trap, with the processor's error code.
    fn describe(&self, kind: TrapKind) -> (SignalInfo, u64) {
        // SEGV_MAPERR, FPE_INTDIV and TRAP_BRKPT; then SEGV_ACCERR, BUS_ADRERR and ILL_ILLOPN.
        const FIRST_CODE: i32 = 1;
        const SECOND_CODE: i32 = 2;
        const USER_READ: u64 = 4;
        const USER_WRITE: u64 = 6;
        let (code, address, error_code) = match kind {
            TrapKind::MemoryFault { address, access, cause } => {
                let is_unmapped = matches!(cause, FaultCause::Null | FaultCause::Unmapped);
                let error_code = if access == Access::Write { USER_WRITE } else { USER_READ };
                (if is_unmapped { FIRST_CODE } else { SECOND_CODE }, address.0, error_code)
            }
            TrapKind::StackOverflow => (
                FIRST_CODE,
                (self.caller.slots().stack_limit as u32).wrapping_sub(OVERFLOW_DISTANCE),
                USER_WRITE,
            ),
            TrapKind::FloatingPoint { code } => (code, 0, 0),
            TrapKind::Misaligned => (libc::SI_KERNEL, 0, 0),
            TrapKind::TrapInstruction | TrapKind::UnsupportedInstruction => (SECOND_CODE, 0, 0),
            _ => (FIRST_CODE, 0, 0),
        };
        let mut information = SignalInfo::new(kind.signal(), code);
        information.source = [address, 0];
        (information, error_code)
    }
}
