//! The host's signal handler. It claims faults in guest code and kicks, and passes on the rest.
//!
//! It only edits the interrupted registers: the work is done after it has returned, on the host's stack.

use std::ffi::{c_int, c_void};

use libc::{REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RIP, REG_RSP, mcontext_t, siginfo_t};
use stockade_image::abi::Marker;
use stockade_image::{CodeOffset, GuestAddress};

use super::crossing::{is_in_crossing, stockade_interrupt, stockade_overflow};
use super::{Activation, Interruption, SavedRegisters, chain, cpuid, guarded, host_thread};
use crate::caller::Builtin;
use crate::{Access, FaultCause, Isolate, Lock, TrapKind, watchdog};

/// Nothing happens by default on this signal, debuggers do not stop at it, and its few users expect
/// spurious ones.
pub(super) const KICK: c_int = libc::SIGURG;
/// Tells our kicks from the host's own use of the signal.
const KICK_CODE: c_int = -0x5354;

pub(super) const HANDLED_SIGNALS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, KICK];

/// What the kernel said about a guest instruction that failed.
pub(crate) struct Fault {
    pub offset: CodeOffset,
    /// By their number in machine code.
    pub registers: [u64; 16],
    signal: c_int,
    code: c_int,
    address: usize,
    is_write: bool,
}

impl Fault {
    pub(crate) fn stack_pointer(&self) -> usize {
        self.registers[4] as usize
    }

    pub(crate) fn saved(&self) -> SavedRegisters {
        [3, 5, 12, 13, 14, 15].map(|number| self.registers[number])
    }

    pub(crate) fn kind(&self, isolate: &Isolate) -> TrapKind {
        const FPE_INTDIV: c_int = 1;
        const UD2: [u8; 2] = [0x0f, 0x0b];
        let instruction = &isolate.module().code().bytes[self.offset.0 as usize..];
        match self.signal {
            libc::SIGFPE if self.code == FPE_INTDIV => TrapKind::Division,
            libc::SIGFPE => TrapKind::FloatingPoint { code: self.code },
            libc::SIGTRAP => TrapKind::Breakpoint,
            libc::SIGILL => match Marker::decode(instruction) {
                Some(Marker::StackOverflow) => TrapKind::StackOverflow,
                Some(Marker::BadFunctionPointer) => TrapKind::BadFunctionPointer,
                Some(Marker::BadJump) => TrapKind::BadJump,
                _ if instruction.starts_with(&UD2) => TrapKind::TrapInstruction,
                _ => TrapKind::UnsupportedInstruction,
            },
            _ if self.code == libc::SI_KERNEL || self.address == 0 => TrapKind::Misaligned,
            _ => self.memory_fault(isolate),
        }
    }

    fn memory_fault(&self, isolate: &Isolate) -> TrapKind {
        let address = GuestAddress(self.address.wrapping_sub(isolate.memory().base()) as u32);
        let access = if self.is_write { Access::Write } else { Access::Read };
        let cause = match self.signal {
            libc::SIGBUS => FaultCause::BeyondFile,
            _ => isolate.memory().cause_of_fault(address),
        };
        TrapKind::MemoryFault { address, access, cause }
    }
}

/// Installs the handler, once for the process, and keeps it in front of those that come later.
pub(crate) fn install_signal_handlers() {
    static INSTALLED: Lock<bool> = Lock::new(false);
    let mut is_installed = INSTALLED.lock();
    if !std::mem::replace(&mut *is_installed, true) {
        // SAFETY: the handler has that signature. `after_fork` only writes atomics and its thread's own block.
        unsafe {
            chain::take_signals(handle as *const () as usize);
            libc::pthread_atfork(None, None, Some(after_fork));
        }
    }
    chain::watch_later_handlers();
}

/// Sends a kick to one of this process's threads.
pub(crate) fn kick(thread: i32) {
    // SAFETY: the information is valid, and the signal's handler is ours.
    unsafe {
        let mut information: siginfo_t = std::mem::zeroed();
        (information.si_signo, information.si_code) = (KICK, KICK_CODE);
        libc::syscall(libc::SYS_rt_tgsigqueueinfo, libc::getpid(), thread, KICK, &information);
    }
}

extern "C" fn after_fork() {
    chain::adopt_process();
    watchdog::forget_after_fork();
    host_thread::renew_after_fork();
}

unsafe extern "C" fn handle(signal: c_int, information: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid structures, which nothing else uses during the handler.
    let (details, machine) =
        unsafe { (&*information, &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext) };
    let is_claimed = if signal == KICK {
        // Two of these signals can merge, so each counts as a kick.
        handle_kick(machine);
        details.si_code == KICK_CODE
    } else {
        // A code above zero comes from the processor, and not from `kill`.
        details.si_code > 0 && handle_fault(signal, details, machine)
    };
    if !is_claimed {
        // SAFETY: these are the kernel's own arguments.
        unsafe { chain::pass_on(signal, information, context) };
    }
}

fn handle_kick(machine: &mut mcontext_t) {
    let address = machine.gregs[REG_RIP as usize] as usize;
    if let Some(recovery) = guarded::recovery_from_kick(address) {
        machine.gregs[REG_RIP as usize] = recovery as i64;
    } else if let Some(guest) = Guest::at(address).filter(|guest| guest.thread.interrupter.is_requested()) {
        guest.leave(machine, None);
    }
}

fn handle_fault(signal: c_int, details: &siginfo_t, machine: &mut mcontext_t) -> bool {
    // The processor reports a breakpoint after it.
    let address = (machine.gregs[REG_RIP as usize] as usize).wrapping_sub((signal == libc::SIGTRAP).into());
    let Some(guest) = Guest::at(address) else { return recover_host(signal, address, machine) };
    let instruction = &guest.thread.isolate.module().code().bytes[guest.offset.0 as usize..];
    let (leaf, subleaf) = (machine.gregs[REG_RAX as usize] as u32, machine.gregs[REG_RCX as usize] as u32);
    match (signal, Marker::decode(instruction)) {
        (libc::SIGILL, Some(marker @ Marker::Cpuid)) => {
            emulate(machine, marker, [REG_RAX, REG_RBX, REG_RCX, REG_RDX], cpuid::cpuid(leaf, subleaf));
        }
        (libc::SIGILL, Some(marker @ Marker::Xgetbv)) => {
            emulate(machine, marker, [REG_RAX, REG_RDX], [cpuid::enabled_state(), 0]);
        }
        // A debugger's single step is no `int3`, and the byte before it starts no instruction.
        (libc::SIGTRAP, _) if details.si_code != libc::SI_KERNEL => return false,
        _ => guest.leave(machine, Some(details)),
    }
    true
}

fn emulate<const N: usize>(
    machine: &mut mcontext_t,
    marker: Marker,
    registers: [c_int; N],
    values: [u32; N],
) {
    for (register, value) in registers.into_iter().zip(values) {
        machine.gregs[register as usize] = value.into();
    }
    machine.gregs[REG_RIP as usize] += marker.encoding().len() as i64;
}

/// Deals with the two faults that a guest can cause in the host's code.
fn recover_host(signal: c_int, address: usize, machine: &mut mcontext_t) -> bool {
    const X87_EXCEPTIONS: u16 = 0x80ff;
    match (signal, guarded::recovery_from_fault(address)) {
        (libc::SIGSEGV | libc::SIGBUS, Some(recovery)) => machine.gregs[REG_RIP as usize] = recovery as i64,
        // SAFETY: the kernel points this at the saved state in the signal frame.
        (libc::SIGFPE, _) if is_in_crossing(address) => unsafe { (*machine.fpregs).swd &= !X87_EXCEPTIONS },
        _ => return false,
    }
    true
}

/// A thread that a signal found in guest code.
struct Guest<'a> {
    activation: *mut Activation,
    thread: &'a mut crate::Thread,
    offset: CodeOffset,
}

impl Guest<'_> {
    fn at(address: usize) -> Option<Self> {
        let activation = host_thread::block().activation.get();
        if activation.is_null() {
            return None;
        }
        // SAFETY: an activation and its thread outlive their place in the block, and the thread's
        // isolate never changes. While guest code runs, no host code is using the thread.
        unsafe {
            let thread = (*activation).thread;
            let offset = (*thread).isolate.module().offset_of(address)?;
            Some(Self { activation, thread: &mut *thread, offset })
        }
    }

    /// Makes the thread go to the host as soon as the handler returns.
    fn leave(self, machine: &mut mcontext_t, fault: Option<&siginfo_t>) {
        use libc::{REG_ERR, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
        use libc::{REG_RBP, REG_RDI, REG_RSI};
        const BY_NUMBER: [c_int; 16] = [
            REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9, REG_R10,
            REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
        ];
        const PAGE_FAULT_ON_WRITE: i64 = 2;

        let registers = &mut machine.gregs;
        let (stack, stack_pointer) = (self.thread.stack, registers[REG_RSP as usize] as usize);
        let has_room = stack_pointer >= stack.bottom + Interruption::TOTAL_SIZE + size_of::<usize>();
        if fault.is_some() || !has_room {
            self.thread.fault = Some(Fault {
                offset: self.offset,
                registers: BY_NUMBER.map(|register| registers[register as usize] as u64),
                signal: fault.map_or(0, |fault| fault.si_signo),
                code: fault.map_or(0, |fault| fault.si_code),
                // SAFETY: the information about any fault has an address.
                address: fault.map_or(0, |fault| unsafe { fault.si_addr() }.addr()),
                is_write: registers[REG_ERR as usize] & PAGE_FAULT_ON_WRITE != 0,
            });
        }
        let module = self.thread.isolate.module();
        // SAFETY: verified code keeps nothing below its stack pointer, and `stockade_resume` returns to
        // the interrupted instruction with every register as it is now.
        let pushed = has_room.then(|| unsafe { stack.push(stack_pointer, module.address_of(self.offset)) });
        if let Some(Some(below)) = pushed {
            // SAFETY: the activation is live, and only the assembly reads this field.
            unsafe { (*self.activation).resume_stub.write(module.address_of_stub(Builtin::Interrupted)) };
            registers[REG_RSP as usize] = below as i64;
            registers[REG_RIP as usize] = stockade_interrupt as *const () as i64;
        } else {
            registers[REG_RIP as usize] = stockade_overflow as *const () as i64;
        }
    }
}
