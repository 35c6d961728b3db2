//! The x86-64 conventions that the compiler, the verifier and the runtime agree on.
//!
//! Two fixed sequences leave straight-line code. No branch may land inside one.
//!
//! ```text
//! indirect call or tail call              jump table or computed goto
//!     testl $MASK, %r11d                      cmpq $COUNT, %REG
//!     jne   anywhere                          jae  anywhere
//!     call  *TABLE(%r11d)   (or jmp)          jmp  *TABLE+SPAN+8*FIRST(,%REG,8)
//! ```
//!
//! `TABLE` is [`DISPATCH_TABLE_PLACEHOLDER`], `SPAN` is [`crate::Code::function_table_span`] and `MASK` is
//! [`function_pointer_mask`] of it. The verifier lists each placeholder, and the loader replaces it.

/// The most that a function may lower `%rsp`. The guard below a native stack is larger.
pub const MAX_FRAME_SIZE: u32 = 256 << 10;

/// The room for each gate: a stub that the loader writes, and that code calls like a function.
pub const GATE_SIZE: i64 = 16;

/// Stands for the address of the dispatch table, which the loader puts in the host's low 2 GiB.
pub const DISPATCH_TABLE_PLACEHOLDER: u32 = 0x4000_0000;

/// Stands for the offset from `%fs` of the first [`ThreadSlot`].
pub const THREAD_SLOTS_PLACEHOLDER: u32 = 0x5354_4b00;

/// An undefined symbol with this prefix becomes a [`crate::Gate::Service`].
pub const SERVICE_PREFIX: &str = "__stockade_service_";

/// A sysroot function with this prefix is always linked, and listed in [`crate::Image::entries`].
/// After the prefix, `program_` or `library_` confines it to that kind of image.
pub const ENTRY_PREFIX: &str = "__stockade_entry_";

/// The symbols of `guest/checked` start with this.
pub const CHECK_PREFIX: &str = "__stockade_check_";

/// In a checked image, a symbol with this prefix names what the rest would name in any other image.
pub const UNCHECKED_PREFIX: &str = "__stockade_unchecked_";

/// An attribute of the functions that `stockade cc --checked` compiles. One makes the image checked.
pub const CHECKED_ATTRIBUTE: &str = "stockade-checked";

/// The sections in which an ELF file may keep bitcode. The first is that of `stockade cc`: older tools look
/// into the others, and fail on bitcode that is too new for them.
pub const BITCODE_SECTIONS: [&str; 3] = [".stockade.bitcode", ".llvmbc", ".llvm.lto"];

/// Added to code offsets in DWARF, so that they differ from null and from guest addresses.
pub const DEBUG_CODE_BASE: u64 = 1 << 32;

/// The low half of every pointer to a host closure or callable handle. The upper half says which one,
/// and the host finds it in `%r11`.
pub const HOST_CALLABLE_POINTER: u64 = 0x1000;

/// The pointer to entry `index` of the function table. The table's other slots trap.
pub const fn function_pointer(index: usize) -> u64 {
    HOST_CALLABLE_POINTER + 8 + 8 * index as u64
}

/// The bits that must be clear in the low half of a function pointer, for a table of `span` bytes.
pub const fn function_pointer_mask(span: u64) -> u32 {
    !(span as u32).wrapping_sub(8)
}

/// A word of per-thread state. The guest reads and writes these freely; the host trusts none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadSlot {
    /// The guest stack pointer, a multiple of 16. Arguments beyond the registers start here.
    StackPointer,
    /// The lowest value that a function may give the guest stack pointer.
    StackLimit,
    /// What `%fs:0` holds natively. Thread-locals lie just below it.
    ThreadPointer,
}

impl ThreadSlot {
    /// The size of all slots together.
    pub const TOTAL_SIZE: u32 = 24;

    /// The number that code writes after `%fs:`.
    pub const fn placeholder(self) -> u32 {
        THREAD_SLOTS_PLACEHOLDER + 8 * self as u32
    }
}

/// A request to the runtime's signal handler, encoded as `ud1` between two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// Traps: the guest stack is full.
    StackOverflow,
    /// Traps: the operand of an indirect call selects no function.
    BadFunctionPointer,
    /// Traps: the operand of a jump table or a computed goto selects no label.
    BadJump,
    /// Acts as `cpuid`, and goes on at the next instruction.
    Cpuid,
    /// Acts as `xgetbv`, and goes on at the next instruction.
    Xgetbv,
}

impl Marker {
    const ALL: [Self; 5] =
        [Self::StackOverflow, Self::BadFunctionPointer, Self::BadJump, Self::Cpuid, Self::Xgetbv];

    /// The whole instruction.
    pub const fn encoding(self) -> [u8; 3] {
        [0x0f, 0xb9, 0xc0 + self as u8]
    }

    /// The marker that `code` starts with.
    pub fn decode(code: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|marker| code.starts_with(&marker.encoding()))
    }

    /// Whether the guest goes on at the next instruction.
    pub const fn resumes(self) -> bool {
        matches!(self, Self::Cpuid | Self::Xgetbv)
    }
}
