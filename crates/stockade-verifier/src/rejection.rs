//! The rules, and the report of a broken one.

use std::fmt;

use stockade_image::{Code, CodeOffset, FunctionIndex, abi};

use crate::{disassemble, tables};

/// Why code was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// The first rule that was found broken.
    pub rule: Rule,
    /// The instruction that breaks it, or `None` if a table does.
    pub place: Option<Place>,
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The function that holds it.
    pub function: FunctionIndex,
    /// Where it starts.
    pub offset: CodeOffset,
    /// Its text, in AT&T syntax.
    pub instruction: String,
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(formatter, "at offset {:#x}, `{}`: ", place.offset.0, place.instruction)?;
        }
        self.rule.fmt(formatter)
    }
}

impl std::error::Error for Rejection {}

/// A rule of confinement. Its text says what the rule asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message is its description")]
pub enum Rule {
    #[error("code, constants, gates and the dispatch table may each take {} MiB", tables::MAX_PART_SIZE >> 20)]
    TooLarge,
    #[error("functions must hold at least one instruction, lie in the code, and be in order without overlap")]
    FunctionExtents,
    #[error("each entry of the function table must name a function or a gate")]
    FunctionTable,
    #[error("call sites must be in order without overlap, each in the same function as its landing pad")]
    CallSites,
    #[error("all of a function must decode as whole instructions")]
    Undecodable,
    #[error("the instruction is not on the allow-list")]
    ForbiddenInstruction,
    #[error("prefixes must have one meaning on every processor")]
    Prefixes,
    #[error("segment, control and debug registers are out of bounds")]
    SystemRegister,
    #[error("a memory operand must be %gs with 32-bit addressing, a slot in the frame, or a constant")]
    UnconfinedMemory,
    #[error("a bit test on memory must have an immediate offset")]
    BitOffset,
    #[error("an access through %rsp must lie wholly inside the function's own frame")]
    OutsideFrame,
    #[error("an access through %rip must be a read that lies wholly inside the constants")]
    OutsideConstants,
    #[error("an access through %fs must lie wholly inside one thread slot")]
    OutsideThreadSlot,
    #[error("%rsp may change only by a 64-bit push or pop, a call, a return, or adding a constant")]
    StackPointerWrite,
    #[error("a frame's size must stay between 0 and {} KiB", abi::MAX_FRAME_SIZE >> 10)]
    FrameSize,
    #[error("every path to an instruction must leave %rsp at the same depth")]
    InconsistentDepth,
    #[error("a function must remove its frame before it returns or makes a tail call")]
    FrameNotRemoved,
    #[error("control may only pass to the start of an instruction in the same function")]
    BranchTarget,
    #[error("control may not enter the middle of a checked sequence")]
    IntoSequence,
    #[error("a call, or a jump out of the function, must go to the start of a function or to a gate")]
    CallTarget,
    #[error("an indirect call or jump must end one of the two checked sequences")]
    UncheckedIndirectBranch,
    #[error("a jump table must lie among the jump targets, belong to one function, and overlap no other")]
    JumpTable,
    #[error("execution may not run past the end of a function")]
    FallsOffEnd,
}

/// A [`Rejection`] before it is put into words.
#[derive(Clone, Copy)]
pub(crate) struct Violation {
    pub rule: Rule,
    pub offset: CodeOffset,
}

impl Violation {
    pub fn explain(self, code: &Code, function: FunctionIndex) -> Rejection {
        let instruction = disassemble::instruction_text(code, function, self.offset);
        Rejection { rule: self.rule, place: Some(Place { function, offset: self.offset, instruction }) }
    }
}

/// Fails with `rule` unless `condition` holds.
#[inline]
pub(crate) fn require(condition: bool, rule: Rule) -> Result<(), Rule> {
    if condition { Ok(()) } else { Err(rule) }
}
