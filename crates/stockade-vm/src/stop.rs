//! The ways in which an isolate ends.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use stockade_image::{CodeOffset, GuestAddress};

/// Why an isolate stopped. The first reason wins, and stops all of its threads.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The guest called `exit` with this status.
    Exited(i32),
    /// The guest took the default action of this signal. `abort` ends so.
    Signalled(i32),
    /// The guest did something that it may not.
    Trapped(Arc<Trap>),
    /// A deadline passed.
    TimedOut,
    /// The host asked for it.
    Cancelled,
    /// Something failed on the host's side of the boundary.
    Failed(Arc<dyn Error + Send + Sync>),
}

impl Stop {
    /// A failure on the host's side.
    pub fn failed(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Failed(error.into().into())
    }

    /// The status that a shell would show for a process that ended this way.
    pub fn status(&self) -> u8 {
        let status = match self {
            Self::Exited(status) => *status,
            Self::Signalled(signal) => 128 + signal,
            Self::Trapped(trap) => 128 + trap.kind.signal(),
            Self::TimedOut => 124,
            Self::Cancelled => 128 + libc::SIGINT,
            Self::Failed(_) => 125,
        };
        status as u8
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(formatter, "the guest exited with status {status}"),
            Self::Signalled(libc::SIGABRT) => formatter.write_str("the guest aborted"),
            Self::Signalled(signal) => write!(formatter, "the guest was ended by signal {signal}"),
            Self::Trapped(trap) => match &trap.finding {
                Some(finding) => formatter.write_str(&finding.replace('\n', "; ")),
                None => trap.kind.fmt(formatter),
            },
            Self::TimedOut => formatter.write_str("the guest timed out"),
            Self::Cancelled => formatter.write_str("the guest was cancelled"),
            Self::Failed(error) => error.fmt(formatter),
        }
    }
}

impl Error for Stop {}

/// What a guest thread did, and where.
#[derive(Clone, Debug)]
pub struct Trap {
    /// What it did.
    pub kind: TrapKind,
    /// The general registers, by their number in machine code. After a call to the host, those that
    /// a call need not keep are zero.
    pub registers: [u64; 16],
    /// A position inside the current instruction of each frame, innermost first.
    pub backtrace: Vec<CodeOffset>,
    /// For [`TrapKind::Finding`], the guest's own words: a line for what was done to which object, then
    /// lines for where that was allocated and freed. They are not yet safe to print.
    pub finding: Option<String>,
}

/// Something that a guest may not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TrapKind {
    /// An access that the page does not allow.
    #[error("memory fault: {access} {cause} (address {:#x})", address.0)]
    MemoryFault {
        /// The first byte that was refused.
        address: GuestAddress,
        /// What was tried.
        access: Access,
        /// What is there.
        cause: FaultCause,
    },
    /// A checked guest found a memory bug in itself.
    #[error("memory bug")]
    Finding,
    /// An instruction that needs an aligned operand did not get one.
    #[error("memory fault: misaligned access, or an operand that the processor refuses")]
    Misaligned,
    /// The guest stack or the native stack is full.
    #[error("stack overflow")]
    StackOverflow,
    /// An indirect call selected no function.
    #[error("call through a bad function pointer")]
    BadFunctionPointer,
    /// The guest gave the host a token that names none of its objects, or one of another type.
    #[error("use of a handle that is stale, forged, from another isolate or of the wrong type")]
    BadHandle,
    /// A jump table or a computed goto selected no label.
    #[error("jump to a bad label")]
    BadJump,
    /// `longjmp`, `setcontext` or an exception aimed at a frame that is not live.
    #[error("longjmp or context switch to a function that is no longer running")]
    DeadFrame,
    /// Integer division by zero, or of the lowest number by minus one.
    #[error("integer division by zero, or overflow in a division")]
    Division,
    /// A floating-point exception that the guest had unmasked.
    #[error("floating-point exception")]
    FloatingPoint {
        /// Which one, as `si_code` names it.
        code: i32,
    },
    /// `ud2`, as from `__builtin_trap`.
    #[error("trap instruction")]
    TrapInstruction,
    /// An instruction that this processor lacks.
    #[error("an instruction that this processor does not have")]
    UnsupportedInstruction,
    /// `int3`, as from `__builtin_debugtrap`.
    #[error("breakpoint instruction")]
    Breakpoint,
}

impl TrapKind {
    /// The signal that a native program would get.
    pub fn signal(self) -> i32 {
        match self {
            Self::MemoryFault { cause: FaultCause::BeyondFile, .. } => libc::SIGBUS,
            Self::MemoryFault { .. }
            | Self::Finding
            | Self::Misaligned
            | Self::StackOverflow
            | Self::BadFunctionPointer
            | Self::BadHandle
            | Self::BadJump
            | Self::DeadFrame => libc::SIGSEGV,
            Self::Division | Self::FloatingPoint { .. } => libc::SIGFPE,
            Self::TrapInstruction | Self::UnsupportedInstruction => libc::SIGILL,
            Self::Breakpoint => libc::SIGTRAP,
        }
    }
}

/// The direction of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Access {
    /// A load.
    #[error("read")]
    Read,
    /// A store.
    #[error("write")]
    Write,
}

/// Why a page refused an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultCause {
    /// The address is null, or a small offset from it.
    #[error("through a null pointer")]
    Null,
    /// Nothing is mapped there.
    #[error("in unmapped memory")]
    Unmapped,
    /// The page holds the image's constants.
    #[error("to constant data")]
    Constant,
    /// The guest itself protected the page.
    #[error("in protected memory")]
    Protected,
    /// The page maps a part of a file that does not exist.
    #[error("beyond the end of a mapped file")]
    BeyondFile,
}
