//! The map of guest memory.
//!
//! ```text
//! 0        never mapped: null, and the numbers that serve as function pointers
//! 16 MiB   constant data
//!          a gap, never mapped
//!          the main stack, 8 MiB
//!          variables, then zeroed variables (all below 2 GiB)
//!          the heap and other mappings
//! 4 GiB    less 64 KiB that are never mapped
//! ```

use borsh::{BorshDeserialize, BorshSerialize};

/// The unit of mapping and protection.
pub const PAGE_SIZE: u32 = 4096;
/// All that a 32-bit address can reach.
pub const MEMORY_SIZE: u64 = 1 << 32;
/// The end of what can be mapped. An access that starts below 4 GiB and ends above it always faults.
pub const MAPPABLE_END: u64 = MEMORY_SIZE - (64 << 10);
/// Where constant data starts.
pub const READ_ONLY_START: GuestAddress = GuestAddress(16 << 20);
/// The size of the main thread's guest stack.
pub const MAIN_STACK_SIZE: u32 = 8 << 20;
/// The largest alignment that a variable can ask for.
pub const MAX_DATA_ALIGNMENT: u32 = 2 << 20;

/// Code names a global by a sign-extended 32-bit number.
const STATIC_DATA_LIMIT: u64 = 1 << 31;

/// An offset into guest memory: the low half of a guest pointer.
#[derive(
    BorshSerialize, BorshDeserialize, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash,
)]
pub struct GuestAddress(pub u32);

impl GuestAddress {
    /// What the processor makes of `pointer`: it ignores the upper half.
    pub const fn of_pointer(pointer: u64) -> Self {
        Self(pointer as u32)
    }
}

/// Where one image's data and main stack lie. All addresses are page-aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryLayout {
    /// The end of the constant data.
    pub read_only_end: GuestAddress,
    /// The lowest address of the main stack.
    pub stack_limit: GuestAddress,
    /// The top of the main stack, and the start of the variables.
    pub writable_start: GuestAddress,
    /// The end of the zeroed variables.
    pub heap_start: GuestAddress,
}

impl MemoryLayout {
    /// Places data of the given sizes, or returns `None` if it does not fit below 2 GiB.
    pub fn new(read_only_size: u64, writable_size: u64) -> Option<Self> {
        let page = u64::from(PAGE_SIZE);
        let read_only_end =
            read_only_size.checked_add(READ_ONLY_START.0.into())?.checked_next_multiple_of(page)?;
        // Half an alignment unit past the stack, so that one page table covers its top and the variables.
        let stack_limit =
            read_only_end.checked_add(page)?.checked_next_multiple_of(MAX_DATA_ALIGNMENT.into())?
                + u64::from(MAX_DATA_ALIGNMENT / 2);
        let writable_start = stack_limit.checked_add(MAIN_STACK_SIZE.into())?;
        let heap_start = writable_start.checked_add(writable_size)?.checked_next_multiple_of(page)?;
        (heap_start <= STATIC_DATA_LIMIT).then_some(Self {
            read_only_end: GuestAddress(read_only_end as u32),
            stack_limit: GuestAddress(stack_limit as u32),
            writable_start: GuestAddress(writable_start as u32),
            heap_start: GuestAddress(heap_start as u32),
        })
    }
}
