//! The Rust side of entry and exit. `crossing.s` has the instructions.

use std::arch::asm;
use std::arch::x86_64::__m128i;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use stockade_image::abi::GATE_SIZE;

use super::host_thread::{ThreadBlock, block, set_slots, slots};
use super::state::{Context, FloatControl, Interruption, Machine, Registers};
use crate::caller::Builtin;
use crate::{Caller, EntryPoint, Host, Thread};

/// One call into the guest that has not returned yet. It lives on the host's stack.
#[repr(C)]
pub(crate) struct Activation {
    context: MaybeUninit<Context>,
    /// Set by the signal handler, for `stockade_interrupt`.
    pub(super) resume_stub: MaybeUninit<usize>,
    pub(super) thread: *mut Thread,
    host: *mut (),
    serve: unsafe extern "C" fn(*mut Activation, u32) -> bool,
    /// Whether the guest is still in code that sees only the general registers.
    is_plain: bool,
}

impl Activation {
    /// Runs the guest, and says whether it returned. If not, the host has departed.
    ///
    /// # Safety
    /// `entry` must belong to the thread's module. `stack` must be an aligned address in the thread's native
    /// stack with no live frame below it. The host thread must have been prepared.
    #[inline(always)]
    pub(crate) unsafe fn run<H: Host>(
        thread: &mut Thread,
        host: &mut H,
        entry: EntryPoint,
        registers: &mut Registers,
        stack: usize,
    ) -> bool {
        let (outer, outer_slots) = (block().activation.get(), slots());
        // SAFETY: the caller vouches for the arguments, and any call around this one gets its state back.
        let has_returned = unsafe { Self::run_outermost(thread, host, entry, registers, stack) };
        block().activation.set(outer);
        thread.slots = slots();
        set_slots(outer_slots);
        has_returned
    }

    /// Like [`Activation::run`], but it leaves the host thread as if no other call were around this one.
    ///
    /// # Safety
    /// As for that; and there must be no such call.
    #[inline(always)]
    pub(crate) unsafe fn run_outermost<H: Host>(
        thread: &mut Thread,
        host: &mut H,
        entry: EntryPoint,
        registers: &mut Registers,
        stack: usize,
    ) -> bool {
        set_slots(thread.slots);
        let thread = std::ptr::from_mut(thread);
        let mut activation = Self {
            context: MaybeUninit::uninit(),
            resume_stub: MaybeUninit::uninit(),
            thread,
            host: std::ptr::from_mut(host).cast(),
            serve: Self::serve::<H>,
            is_plain: entry.is_plain,
        };
        let activation = &raw mut activation;
        block().activation.set(activation);
        let [a, b, c, d, e, f] = registers.integer;
        let [s, t, u, v, w, x, y, z]: [__m128i; 8] = bytemuck::cast(registers.vector);
        let (low, high, has_returned): (__m128i, __m128i, u64);
        // SAFETY: verified code touches only its isolate, its native stack and the slots, and leaves
        // only by a return or a gate. Both restore %rbx, %rbp and %rsp.
        unsafe {
            asm!(
                "call {enter}",
                enter = sym stockade_enter,
                in("rdi") a, in("rsi") b, inout("rdx") c => registers.integer[1], inout("rcx") d => has_returned, in("r8") e, in("r9") f,
                inout("xmm0") s => low, inout("xmm1") t => high, in("xmm2") u, in("xmm3") v,
                in("xmm4") w, in("xmm5") x, in("xmm6") y, in("xmm7") z,
                in("r11") entry.address, inout("r12") thread => _, inout("r13") activation => _, inout("r14") stack => _,
                out("r15") _, out("rax") registers.integer[0],
                clobber_abi("C"),
                options(att_syntax),
            );
        }
        [registers.vector[0], registers.vector[1]] = bytemuck::cast([low, high]);
        has_returned != 0
    }

    unsafe extern "C" fn serve<H: Host>(activation: *mut Self, gate: u32) -> bool {
        // SAFETY: only the gate calls this, after it has filled in the context. The pointers come from
        // the references that `run` holds and does not use meanwhile, and `H` is the host's type.
        let (caller, host) = unsafe {
            let caller = Caller {
                context: (*activation).context.assume_init_mut(),
                thread: &mut *(*activation).thread,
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
    // These are labels, and no C functions.
    fn stockade_enter();
    fn stockade_gate();
    pub(super) fn stockade_overflow();
    pub(super) fn stockade_interrupt();
    fn stockade_resume();
    fn stockade_crossing_end();
}

const _: () = assert!(offset_of!(Thread, machine) == 0, "the assembly takes a thread for its machine");

std::arch::global_asm!(
    include_str!("crossing.s"),
    block_activation = const offset_of!(ThreadBlock, activation),
    block_host_stack = const offset_of!(ThreadBlock, host_stack),
    context = const offset_of!(Activation, context) + offset_of!(Context, registers),
    callee_pointer = const offset_of!(Activation, context) + offset_of!(Context, callee_pointer),
    results = const offset_of!(Activation, context) + offset_of!(Context, results),
    saved = const offset_of!(Activation, context) + offset_of!(Context, saved),
    stack = const offset_of!(Activation, context) + offset_of!(Context, stack),
    resume_stub = const offset_of!(Activation, resume_stub),
    machine = const offset_of!(Activation, thread),
    is_plain = const offset_of!(Activation, is_plain),
    overflowed = const Builtin::Overflowed.gate_number(),
    serve = const offset_of!(Activation, serve),
    integer = const offset_of!(Registers, integer),
    vector = const offset_of!(Registers, vector),
    memory_base = const offset_of!(Machine, memory_base),
    usage = const offset_of!(Machine, usage),
    components = const offset_of!(Machine, components),
    scratch = const offset_of!(Machine, scratch),
    x87_area = const offset_of!(Machine, x87_area),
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
