//! The trusted core of Stockade: it maps verified code, owns guest memory, and carries calls, traps
//! and interruptions over the boundary.
//!
//! A [`Module`] is code; an [`Isolate`] is memory for it; a [`Thread`] runs the one in the other, and
//! hands each call that leaves the guest to a [`Host`]. `docs/runtime.md` explains how.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("Stockade runs on x86-64 Linux");

mod caller;
mod census;
mod deadline;
mod frames;
mod heartbeat;
mod interrupt;
mod isolate;
mod jumps;
mod lock;
mod mapping;
mod memory;
mod meter;
mod module;
mod observer;
mod stacks;
mod stop;
mod thread;
mod watchdog;
mod x86_64;

pub use caller::{Caller, Host};
pub use census::{GuestCall, HostCall, ThreadState};
pub use deadline::Deadline;
pub use heartbeat::Heartbeat;
pub use interrupt::Interrupter;
pub use isolate::{Isolate, IsolateError, Limits};
pub use lock::Lock;
pub use memory::{Backing, BadAddress, Loan, Memory, Placement, Protection, Relocation, Template};
pub use meter::Meter;
pub use module::{EntryPoint, LoadError, Module};
pub use observer::Observer;
pub use stop::{Access, FaultCause, Stop, Trap, TrapKind};
pub use thread::{Attempt, Thread};
pub use watchdog::Timer;
pub use x86_64::{FloatControl, Registers, Slots};
