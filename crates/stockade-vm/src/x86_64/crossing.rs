//! The Rust side of entry and exit. `crossing.s` has the instructions.

use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use stockade_image::abi::GATE_SIZE;

use super::host_thread::{ThreadBlock, block, set_slots, slots};
use super::state::{Context, FloatControl, Interruption, Machine, Registers};
use crate::caller::Builtin;
use crate::thread::Origin;
use crate::{Caller, Host, Thread};

/// One call into the guest that has not returned yet. It lives on the host's stack.
#[repr(C)]
pub(crate) struct Activation {
    context: MaybeUninit<Context>,
    host_stack: MaybeUninit<usize>,
    /// Set by the signal handler, for `stockade_interrupt`.
    pub(super) resume_stub: MaybeUninit<usize>,
    pub(super) thread: *mut Thread,
    host: *mut (),
    serve: unsafe extern "C" fn(*mut Activation, u32) -> bool,
    origin: Origin,
}

impl Activation {
    /// Runs the guest until it returns or the host departs.
    ///
    /// # Safety
    /// `target` must start a verified function or a gate of the thread's module. `stack` must be an
    /// aligned address in the thread's native stack with no live frame below it. The host thread must
    /// have been prepared.
    #[inline(always)]
    pub(crate) unsafe fn run<H: Host>(
        thread: &mut Thread,
        host: &mut H,
        origin: Origin,
        target: usize,
        registers: &mut Registers,
        stack: usize,
    ) {
        let block = block();
        let outer_slots = slots();
        set_slots(thread.slots);
        let mut activation = Self {
            context: MaybeUninit::uninit(),
            host_stack: MaybeUninit::uninit(),
            resume_stub: MaybeUninit::uninit(),
            thread,
            host: std::ptr::from_mut(host).cast(),
            serve: Self::serve::<H>,
            origin,
        };
        let activation = &raw mut activation;
        let outer = block.activation.replace(activation);
        // SAFETY: verified code touches only its isolate, its native stack and the slots, and leaves
        // only by a return or a gate. Both restore all that a C function must keep.
        unsafe { stockade_enter(activation.cast(), registers, target, stack) };
        block.activation.set(outer);
        thread.slots = slots();
        set_slots(outer_slots);
    }

    unsafe extern "C" fn serve<H: Host>(activation: *mut Self, gate: u32) -> bool {
        // SAFETY: only the gate calls this, after it has filled in the context. The pointers come from
        // the references that `run` holds and does not use meanwhile, and `H` is the host's type.
        let (caller, host) = unsafe {
            let caller = Caller {
                context: (*activation).context.assume_init_mut(),
                thread: &mut *(*activation).thread,
                origin: &mut (*activation).origin,
                not_send: PhantomData,
            };
            (caller, &mut *(*activation).host.cast::<H>())
        };
        caller.serve(host, gate)
    }
}

/// The bytes that `count` gates need.
pub(crate) fn gates_size(count: usize) -> usize {
    size_of::<[usize; 2]>() + count * GATE_SIZE as usize
}

/// Writes a gate for each number, downwards from the end of `area`. The start gets their two targets.
pub(crate) fn write_gates(area: &mut [u8], numbers: &[u32]) {
    const INT3: u8 = 0xcc;
    area.fill(INT3);
    let targets = [stockade_gate as *const () as usize, stockade_resume as *const () as usize];
    area[..size_of_val(&targets)].copy_from_slice(bytemuck::bytes_of(&targets));
    for (&number, at) in
        numbers.iter().zip((0..=area.len() - GATE_SIZE as usize).rev().step_by(GATE_SIZE as usize))
    {
        let target = if number == Builtin::Interrupted.gate_number() { size_of::<usize>() } else { 0 };
        // mov $number, %eax; jmp *target(%rip)
        let mut gate = [0xb8, 0, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0];
        let distance = target as i32 - (at + gate.len()) as i32;
        gate[1..5].copy_from_slice(&number.to_le_bytes());
        gate[7..].copy_from_slice(&distance.to_le_bytes());
        area[at..][..gate.len()].copy_from_slice(&gate);
    }
}

/// Whether `address` is an instruction of `crossing.s`.
pub(super) fn is_in_crossing(address: usize) -> bool {
    (stockade_enter as *const () as usize..stockade_crossing_end as *const () as usize).contains(&address)
}

unsafe extern "C" {
    fn stockade_enter(activation: *mut (), registers: *mut Registers, target: usize, stack: usize);
    // The rest are labels, and no C functions.
    pub(super) fn stockade_gate();
    pub(super) fn stockade_interrupt();
    fn stockade_resume();
    fn stockade_crossing_end();
}

const _: () = assert!(offset_of!(Thread, machine) == 0, "the assembly takes a thread for its machine");

std::arch::global_asm!(
    include_str!("crossing.s"),
    block_activation = const offset_of!(ThreadBlock, activation),
    context = const offset_of!(Activation, context) + offset_of!(Context, registers),
    callee_pointer = const offset_of!(Activation, context) + offset_of!(Context, callee_pointer),
    results = const offset_of!(Activation, context) + offset_of!(Context, results),
    saved = const offset_of!(Activation, context) + offset_of!(Context, saved),
    stack = const offset_of!(Activation, context) + offset_of!(Context, stack),
    host_stack = const offset_of!(Activation, host_stack),
    resume_stub = const offset_of!(Activation, resume_stub),
    machine = const offset_of!(Activation, thread),
    serve = const offset_of!(Activation, serve),
    integer = const offset_of!(Registers, integer),
    vector = const offset_of!(Registers, vector),
    memory_base = const offset_of!(Machine, memory_base),
    usage = const offset_of!(Machine, usage),
    components = const offset_of!(Machine, components),
    scratch = const offset_of!(Machine, scratch),
    other_mxcsr = const offset_of!(Machine, other_float_control) + offset_of!(FloatControl, mxcsr),
    other_x87 = const offset_of!(Machine, other_float_control) + offset_of!(FloatControl, x87),
    uses_x87 = const Machine::X87,
    uses_x87_environment = const Machine::X87_ENVIRONMENT,
    uses_mxcsr = const Machine::MXCSR,
    uses_wide_vectors = const Machine::WIDE_VECTORS,
    uses_high_vectors = const Machine::HIGH_VECTORS,
    uses_masks = const Machine::MASKS,
    xsave_size = const Interruption::OFFSET,
    interrupted = const Builtin::Interrupted.gate_number(),
    options(att_syntax),
);
