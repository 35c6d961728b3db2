//! The part of an image that the verifier judges.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::abi;

/// Machine code with all that steers its control flow.
///
/// In memory the gates lie just below `bytes` and the constants above it; see [`GateIndex::offset`]
/// and [`Code::constants_offset`].
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// The instructions. Bytes outside every function are padding and never run.
    pub bytes: Vec<u8>,
    /// Read-only data that the code reads relative to `%rip`.
    pub constants: Vec<u8>,
    /// In ascending order, without overlap.
    pub functions: Vec<Function>,
    /// The ways out to the host.
    pub gates: Vec<Gate>,
    /// Entry `i` is what the function pointer [`abi::function_pointer`]`(i)` calls.
    pub function_table: Vec<Callee>,
    /// The entries of all jump tables, one table after another.
    pub jump_targets: Vec<CodeOffset>,
    /// In ascending order, without overlap.
    pub call_sites: Vec<CallSites>,
}

impl Code {
    /// Where the constants start, counted from the first byte of code.
    pub fn constants_offset(&self) -> usize {
        self.bytes.len().next_multiple_of(crate::layout::PAGE_SIZE as usize)
    }

    /// The bytes that function pointers can select in the dispatch table: a power of two. The jump
    /// targets follow, eight bytes each.
    pub fn function_table_span(&self) -> u64 {
        abi::function_pointer(self.function_table.len()).next_power_of_two()
    }

    /// The function that holds `offset`.
    pub fn function_at(&self, offset: CodeOffset) -> Option<FunctionIndex> {
        let index = self.functions.partition_point(|function| function.start <= offset).checked_sub(1)?;
        let function = self.functions.get(index)?;
        (offset.0 - function.start.0 < function.size).then_some(FunctionIndex(index as u32))
    }
}

/// The extent of one function. It is entered at `start` only.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    /// The first instruction.
    pub start: CodeOffset,
    /// The length in bytes.
    pub size: u32,
}

/// A run of instructions whose calls unwind to one landing pad in the same function.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSites {
    /// A call belongs to the run if `start < its return address <= end`.
    pub start: CodeOffset,
    /// See `start`.
    pub end: CodeOffset,
    /// Runs with the `%rsp` that the call returns with.
    pub landing_pad: CodeOffset,
}

/// What a call through a gate asks of the host.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    /// A part of the runtime, by the name that follows [`abi::SERVICE_PREFIX`].
    Service(String),
    /// A function that the host supplies, by name.
    Import(String),
}

/// What a function pointer or an export calls.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// Guest code.
    Function(FunctionIndex),
    /// The host.
    Gate(GateIndex),
}

/// A position in [`Code::bytes`].
#[derive(
    BorshSerialize, BorshDeserialize, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash,
)]
pub struct CodeOffset(pub u32);

/// A position in [`Code::functions`].
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionIndex(pub u32);

/// A position in [`Code::gates`].
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GateIndex(pub u32);

impl GateIndex {
    /// Where the loader writes this gate, counted from the first byte of code. Always negative.
    pub fn offset(self) -> i64 {
        -(i64::from(self.0) + 1) * abi::GATE_SIZE
    }
}
