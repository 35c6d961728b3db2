//! What each host thread needs before it can run a guest.

use std::arch::{asm, global_asm};
use std::cell::Cell;
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::signals::HANDLED_SIGNALS;
use super::{Activation, Slots};
use crate::Interrupter;
use crate::stacks::NativeStack;

const SIGNAL_STACK_SIZE: usize = 64 << 10;
/// A smaller stack that the host has installed might not hold our handler on top of its own.
const MIN_SIGNAL_STACK_SIZE: usize = 32 << 10;

/// Thread-local storage at the same distance from `%fs` in every thread, so that guest code can name
/// it with a constant. It starts out zeroed.
#[repr(C)]
pub(super) struct ThreadBlock {
    /// The guest writes single words, and a wider load of them would stall. Atomics are never merged.
    slots: [AtomicU64; 3],
    /// The innermost call into a guest, or null.
    pub activation: Cell<*mut Activation>,
    /// Where the host's stack goes on, while guest code runs. Only `crossing.s` uses it.
    pub host_stack: Cell<usize>,
    /// The kernel's id of this thread once it is prepared.
    id: Cell<i32>,
}

/// The block of the calling thread. `Cell` keeps the reference from reaching another.
#[inline]
pub(super) fn block() -> &'static ThreadBlock {
    let thread_pointer: usize;
    // SAFETY: the first word at `%fs` is its own address, and the block lives as long as the thread.
    unsafe {
        asm!("mov %fs:0, {}", out(reg) thread_pointer, options(att_syntax, nostack, preserves_flags, pure, nomem));
        &*std::ptr::with_exposed_provenance(thread_pointer.wrapping_add_signed(block_offset()))
    }
}

/// The distance from `%fs` to the first slot.
pub(crate) fn slots_offset() -> i32 {
    i32::try_from(block_offset() + offset_of!(ThreadBlock, slots) as isize)
        .expect("thread-locals fit in 2 GiB")
}

#[inline]
pub(crate) fn slots() -> Slots {
    let [stack_pointer, stack_limit, thread_pointer] = &block().slots;
    Slots {
        stack_pointer: stack_pointer.load(Relaxed),
        stack_limit: stack_limit.load(Relaxed),
        thread_pointer: thread_pointer.load(Relaxed),
    }
}

#[inline]
pub(crate) fn set_slots(slots: Slots) {
    let [stack_pointer, stack_limit, thread_pointer] = &block().slots;
    stack_pointer.store(slots.stack_pointer, Relaxed);
    stack_limit.store(slots.stack_limit, Relaxed);
    thread_pointer.store(slots.thread_pointer, Relaxed);
}

/// The kernel's id of this thread, which must have been prepared.
#[inline]
pub(crate) fn host_thread() -> i32 {
    block().id.get()
}

/// Makes this thread able to take traps and kicks, and returns its id.
#[inline]
pub(crate) fn prepare_host_thread() -> io::Result<i32> {
    match host_thread() {
        0 => prepare(),
        id => Ok(id),
    }
}

/// Whether this host thread is anywhere inside a call to a guest.
#[inline]
pub(crate) fn is_in_call() -> bool {
    !block().activation.get().is_null()
}

/// Whether the guest thread is the one that this host thread is serving a call for.
pub(crate) fn is_calling_thread(interrupter: &Interrupter) -> bool {
    let activation = block().activation.get();
    // SAFETY: an activation and its thread outlive their place in the block.
    !activation.is_null()
        && unsafe { (*(*activation).thread).interrupter.identity() } == interrupter.identity()
}

/// Whether this thread's own stack is too full for another round through the guest and a host function.
/// On a stack that the host has made for a coroutine, that cannot be known.
#[inline]
pub(crate) fn is_host_stack_low() -> bool {
    let here = 0_u8;
    LOW_STACK.with(|low| low.contains(&(&raw const here).addr()))
}

/// The child of a `fork` is a new thread to the kernel.
pub(super) fn renew_after_fork() {
    if host_thread() != 0 {
        block().id.set(rustix::thread::gettid().as_raw_pid());
    }
}

#[inline]
fn block_offset() -> isize {
    let offset;
    // SAFETY: this reads a constant of the linker's.
    unsafe {
        asm!(
            "mov stockade_thread_block@GOTTPOFF(%rip), {}",
            out(reg) offset,
            options(att_syntax, nostack, preserves_flags, pure, nomem),
        );
    }
    offset
}

#[cold]
fn prepare() -> io::Result<i32> {
    let current = replace_signal_stack(None)?;
    if current.ss_flags & libc::SS_DISABLE != 0 || current.ss_size < MIN_SIGNAL_STACK_SIZE {
        let stack = NativeStack::new(SIGNAL_STACK_SIZE)?;
        let ss_sp = std::ptr::with_exposed_provenance_mut(stack.bounds().bottom);
        replace_signal_stack(Some(libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK_SIZE }))?;
        let mut stack = Some(stack);
        let _ = SIGNAL_STACK.try_with(|owner| owner.0.set(stack.take()));
        // A thread that calls a guest from its last destructors keeps the stack for good.
        std::mem::forget(stack);
    }
    // SAFETY: the set is initialised before its use. A blocked fault would end the process.
    unsafe {
        let mut set = std::mem::zeroed();
        for signal in HANDLED_SIGNALS {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
    block().id.set(rustix::thread::gettid().as_raw_pid());
    Ok(host_thread())
}

/// The last 256 KiB of this thread's stack, or the last half of a small one.
fn find_low_stack() -> Range<usize> {
    let (mut bottom, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut bottom, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    bottom.addr()..bottom.addr() + (size / 2).min(256 << 10)
}

fn replace_signal_stack(new: Option<libc::stack_t>) -> io::Result<libc::stack_t> {
    let mut old = NO_SIGNAL_STACK;
    // SAFETY: both structures are valid, and a stack of ours stays mapped until it is taken off again.
    match unsafe { libc::sigaltstack(new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), &mut old) } {
        0 => Ok(old),
        _ => Err(io::Error::last_os_error()),
    }
}

const NO_SIGNAL_STACK: libc::stack_t =
    libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

struct SignalStack(Cell<Option<NativeStack>>);

impl Drop for SignalStack {
    fn drop(&mut self) {
        block().id.set(0);
        if replace_signal_stack(Some(NO_SIGNAL_STACK)).is_err() {
            std::mem::forget(self.0.take());
        }
    }
}

thread_local! {
    static LOW_STACK: Range<usize> = find_low_stack();
    static SIGNAL_STACK: SignalStack = const { SignalStack(Cell::new(None)) };
}

global_asm!(
    r#"
.pushsection .tbss.stockade_thread_block, "awT", @nobits
.globl stockade_thread_block
.hidden stockade_thread_block
.type stockade_thread_block, @object
.p2align 4
stockade_thread_block:
    .zero {size}
.size stockade_thread_block, {size}
.popsection
"#,
    size = const size_of::<ThreadBlock>(),
    options(att_syntax),
);
