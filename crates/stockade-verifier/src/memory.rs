//! The rules for memory operands.

use iced_x86::{Instruction, OpKind, Register};
use stockade_image::Code;
use stockade_image::abi::{MAX_FRAME_SIZE, THREAD_SLOTS_PLACEHOLDER, ThreadSlot};

use crate::prefixes::{Addressing, Segment};
use crate::rejection::{Rule, require};

/// The four places that an operand may reach, each with what is left for the caller to check.
pub(crate) enum Access {
    Guest,
    /// The frame must be at least `end` bytes deep.
    Frame {
        end: u32,
    },
    /// The instruction must not write to it.
    Constant,
    /// The displacement must be patched.
    ThreadSlot {
        addend: u32,
    },
}

/// Finds where the operand of `instruction` that is of the given `kind` points.
#[inline]
pub(crate) fn locate(
    instruction: &Instruction,
    kind: OpKind,
    addressing: Addressing,
    code: &Code,
) -> Result<Access, Rule> {
    if addressing.segment == Segment::Gs && addressing.is_32_bit {
        // `MemorySegEDI` is the unwritten operand of `maskmovdqu`, which obeys both prefixes.
        require(matches!(kind, OpKind::Memory | OpKind::MemorySegEDI), Rule::UnconfinedMemory)?;
        return Ok(Access::Guest);
    }

    let size = instruction.memory_size().size() as u64;
    let is_fixed = kind == OpKind::Memory && instruction.memory_index() == Register::None;
    require(is_fixed && !addressing.is_32_bit && size > 0, Rule::UnconfinedMemory)?;
    // With %rip as the base this is the target. A negative number is a huge one here.
    let start = instruction.memory_displacement64();
    let end = start.saturating_add(size);
    match (addressing.segment, instruction.memory_base()) {
        (Segment::Flat, Register::RSP) => {
            require(end <= MAX_FRAME_SIZE.into(), Rule::OutsideFrame)?;
            Ok(Access::Frame { end: end as u32 })
        }
        (Segment::Flat, Register::RIP) => {
            let constants = code.constants_offset() as u64;
            require(
                constants <= start && end <= constants + code.constants.len() as u64,
                Rule::OutsideConstants,
            )?;
            Ok(Access::Constant)
        }
        (Segment::Fs, Register::None) => {
            let addend = start.wrapping_sub(THREAD_SLOTS_PLACEHOLDER.into());
            require(
                addend < ThreadSlot::TOTAL_SIZE.into() && addend % 8 + size <= 8,
                Rule::OutsideThreadSlot,
            )?;
            Ok(Access::ThreadSlot { addend: addend as u32 })
        }
        _ => Err(Rule::UnconfinedMemory),
    }
}
