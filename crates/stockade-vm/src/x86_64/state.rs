//! The records of processor state that Rust and `crossing.s` share.

use bytemuck::{Pod, Zeroable};
use stockade_image::abi::ThreadSlot;
use stockade_verifier::{ProcessorUsage, VectorWidth};

/// The registers that carry arguments. After a call, the first two of each kind hold its results.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Registers {
    /// `%rdi`, `%rsi`, `%rdx`, `%rcx`, `%r8` and `%r9`. The results are `%rax` and `%rdx`.
    pub integer: [u64; 6],
    /// The low and the high half of `%xmm0` to `%xmm7`.
    pub vector: [[u64; 2]; 8],
}

/// The values of the [`ThreadSlot`]s. They are the guest's, and prove nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Slots {
    /// See [`ThreadSlot::StackPointer`].
    pub stack_pointer: u64,
    /// See [`ThreadSlot::StackLimit`].
    pub stack_limit: u64,
    /// See [`ThreadSlot::ThreadPointer`].
    pub thread_pointer: u64,
}

const _: () = {
    assert!(size_of::<Slots>() == ThreadSlot::TOTAL_SIZE as usize);
    assert!(std::mem::offset_of!(Slots, stack_limit) == 8 * ThreadSlot::StackLimit as usize);
    assert!(std::mem::offset_of!(Slots, thread_pointer) == 8 * ThreadSlot::ThreadPointer as usize);
};

/// Rounding modes, exception masks and exception flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct FloatControl {
    pub(super) mxcsr: u32,
    pub(super) x87: u32,
}

impl FloatControl {
    /// For a record on the native stack.
    pub(crate) fn to_words(self) -> [u32; 2] {
        [self.mxcsr, self.x87]
    }

    /// Loading a reserved bit of `%mxcsr` would fault in the host.
    pub(crate) fn from_words([mxcsr, x87]: [u32; 2]) -> Self {
        Self { mxcsr: mxcsr & 0xffff, x87 }
    }
}

impl Default for FloatControl {
    fn default() -> Self {
        Self { mxcsr: 0x1f80, x87: 0x37f }
    }
}

/// `%rbx`, `%rbp` and `%r12` to `%r15`.
pub(crate) type SavedRegisters = [u64; 6];

/// A guest that has called the host. The gate fills this in, and reloads from it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Context {
    pub registers: Registers,
    /// `%r11`.
    pub callee_pointer: u64,
    /// `%rax` and `%rdx`.
    pub results: [u64; 2],
    pub saved: SavedRegisters,
    /// `%rsp`, which points at the address where the guest goes on.
    pub stack: usize,
}

impl Context {
    /// For a guest that goes on at the start of a function.
    pub(crate) fn set_arguments(&mut self, [first, second, third]: [u64; 3]) {
        self.registers.integer[..2].copy_from_slice(&[first, second]);
        self.results[1] = third;
    }

    /// The general registers, by their number.
    pub(crate) fn general(&self) -> [u64; 16] {
        let [rdi, rsi, rdx, rcx, r8, r9] = self.registers.integer;
        let [rbx, rbp, r12, r13, r14, r15] = self.saved;
        let (rsp, r11) = (self.stack as u64, self.callee_pointer);
        [0, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, 0, r11, r12, r13, r14, r15]
    }
}

/// What an interruption pushes on the native stack, above the area for `xsave`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Interruption {
    pub saved: SavedRegisters,
    other_registers: [u64; 9],
    flags: u64,
    pub instruction: usize,
}

impl Interruption {
    /// The `xsave` area as far as AVX-512, with room to align it.
    pub(crate) const OFFSET: usize = 2688 + 64;
    pub(crate) const TOTAL_SIZE: usize = Self::OFFSET + size_of::<Self>();
}

/// What `fxsave` writes. The registers start at the third row, `%st(0)` first.
#[derive(Default)]
#[repr(C, align(16))]
pub(crate) struct X87Area(pub [[u8; 16]; 32]);

/// What a crossing has to know about a thread.
#[repr(C)]
pub(crate) struct Machine {
    pub(super) memory_base: usize,
    /// The state that the module's code can see, as the constants below. A crossing skips the rest.
    pub(super) usage: u32,
    /// The same, as a mask for `xsave`. The rest may hold the host's data, and stays off the stack.
    pub(super) components: u32,
    /// The guest's while the host runs, and the host's while the guest runs.
    pub other_float_control: FloatControl,
    pub(super) scratch: u32,
    /// Where each way out of the guest saves the x87 registers, while a `long double` result is wanted.
    pub x87_area: Option<Box<X87Area>>,
}

impl Machine {
    pub(super) const X87: u32 = 1;
    pub(super) const MXCSR: u32 = 2;
    pub(super) const WIDE_VECTORS: u32 = 4;
    pub(super) const HIGH_VECTORS: u32 = 8;
    pub(super) const MASKS: u32 = 16;
    pub(super) const X87_ENVIRONMENT: u32 = 32;

    pub(crate) fn new(memory_base: usize, usage: ProcessorUsage) -> Self {
        const SSE_COMPONENT: u32 = 0x02;
        let (avx, avx512) = (is_x86_feature_detected!("avx"), is_x86_feature_detected!("avx512f"));
        let parts = [
            (usage.x87 || usage.writes_x87_control, Self::X87, 0x01),
            (usage.writes_x87_control, Self::X87_ENVIRONMENT, 0),
            (usage.reads_mxcsr || usage.writes_mxcsr, Self::MXCSR, 0),
            (avx && usage.vector_width > VectorWidth::Xmm, Self::WIDE_VECTORS, 0x44),
            (avx512 && usage.high_vector_registers, Self::HIGH_VECTORS, 0x80),
            (avx512 && usage.mask_registers, Self::MASKS, 0x20),
        ];
        let used = parts.into_iter().filter(|&(is_used, ..)| is_used);
        let (usage, components) =
            used.fold((0, SSE_COMPONENT), |(usage, all), (_, bit, some)| (usage | bit, all | some));
        Self {
            memory_base,
            usage,
            components,
            other_float_control: FloatControl::default(),
            scratch: 0,
            x87_area: None,
        }
    }
}
