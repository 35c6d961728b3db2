//! All that is particular to the processor.

mod chain;
mod checks;
mod cpuid;
mod crossing;
mod guarded;
mod host_thread;
mod redirect;
mod signals;
mod state;

pub(crate) use self::checks::failed_check;
pub(crate) use self::crossing::{Activation, gates_size, write_gates};
pub(crate) use self::guarded::{guarded_copy, interruptible_syscall};
pub(crate) use self::host_thread::{
    host_thread, is_calling_thread, is_host_stack_low, is_in_call, prepare_host_thread, set_slots, slots,
    slots_offset,
};
pub(crate) use self::signals::{Fault, install_signal_handlers, kick};
pub(crate) use self::state::{Context, Interruption, Machine, SavedRegisters};
pub use self::state::{FloatControl, Registers, Slots};

/// Whether a process may write `%gs`, and can save the vector registers.
pub(crate) fn is_supported() -> bool {
    const HWCAP2_FSGSBASE: u64 = 1 << 1;
    // SAFETY: this only reads the auxiliary vector.
    let capabilities = unsafe { libc::getauxval(libc::AT_HWCAP2) };
    capabilities & HWCAP2_FSGSBASE != 0 && is_x86_feature_detected!("xsave")
}

/// The processor's clock.
#[inline]
pub(crate) fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has this instruction, and it changes nothing.
    unsafe { std::arch::x86_64::_rdtsc() }
}
