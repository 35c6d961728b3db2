//! The frame map: what the native stack looks like at each instruction.

use iced_x86::Register;
use stockade_image::{Code, CodeOffset, FunctionIndex};

use crate::offset_set::OffsetSet;
use crate::scan::{Depth, Effect, Step};

/// One function's part of the native stack, at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Whose frame it is.
    pub function: FunctionIndex,
    /// The return address lies at `%rsp + depth`.
    pub depth: u32,
    saves: Saves,
}

impl Frame {
    /// The offset from `%rsp` at which the caller's `register` was pushed, or `None` if it was not.
    ///
    /// The eight bytes lie inside the frame. What they hold is up to the guest, like any register.
    pub fn saved_at(&self, register: SavedRegister) -> Option<u32> {
        self.depth.checked_sub(*self.saves.get(register as usize)?)
    }
}

/// A place where a call returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReturnPoint {
    /// The caller's frame, once the return address has been popped.
    pub frame: Frame,
    /// Where an exception may resume instead, with the same `%rsp`.
    pub landing_pad: Option<CodeOffset>,
}

/// A register that a function keeps for its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the registers' names")]
pub enum SavedRegister {
    Rbx,
    Rbp,
    R12,
    R13,
    R14,
    R15,
}

impl SavedRegister {
    /// In the order of their discriminants.
    pub const ALL: [Self; 6] = [Self::Rbx, Self::Rbp, Self::R12, Self::R13, Self::R14, Self::R15];

    pub(crate) fn named(register: Register) -> Option<Self> {
        Some(match register {
            Register::RBX => Self::Rbx,
            Register::RBP => Self::Rbp,
            Register::R12 => Self::R12,
            Register::R13 => Self::R13,
            Register::R14 => Self::R14,
            Register::R15 => Self::R15,
            _ => return None,
        })
    }
}

/// For each [`SavedRegister`], the depth just after its shallowest push, or `u32::MAX`.
type Saves = [u32; SavedRegister::ALL.len()];

#[derive(Debug)]
pub(crate) struct FrameMap {
    /// The instructions whose depth is known.
    instructions: OffsetSet,
    return_points: OffsetSet,
    inside_sequences: OffsetSet,
    /// Each place where the depth differs from that of the instruction before, in ascending order.
    depths: Vec<(CodeOffset, u32)>,
    /// By function.
    saves: Vec<Saves>,
}

impl FrameMap {
    pub fn new(code: &Code) -> Self {
        Self {
            instructions: OffsetSet::new(code),
            return_points: OffsetSet::new(code),
            inside_sequences: OffsetSet::new(code),
            depths: Vec::new(),
            saves: Vec::with_capacity(code.functions.len()),
        }
    }

    /// Adds the next function, once it has been walked.
    pub fn add_function(&mut self, steps: &[Step]) {
        let mut saves: Saves = [u32::MAX; _];
        let mut last_depth = self.depths.last().map(|&(_, depth)| depth);
        for (index, step) in steps.iter().enumerate() {
            let Depth::Known(depth) = step.depth else { continue };
            self.instructions.insert(step.offset);
            if last_depth.replace(depth) != Some(depth) {
                self.depths.push((step.offset, depth));
            }
            if step.is_inside_sequence {
                self.inside_sequences.insert(step.offset);
            }
            if let Effect::Call = step.effect
                && let Some(next) = steps.get(index + 1)
            {
                self.return_points.insert(next.offset);
            } else if let Effect::Save(register) = step.effect
                && let Some(save) = saves.get_mut(register as usize)
            {
                *save = (*save).min(depth + 8);
            }
        }
        self.saves.push(saves);
    }

    pub fn frame_at(&self, function: FunctionIndex, offset: CodeOffset) -> Option<Frame> {
        self.instructions.contains(offset).then(|| self.frame_around(function, offset))?
    }

    /// The frame of the call itself, since a trap that follows it may have no single depth.
    pub fn frame_on_return(&self, function: FunctionIndex, offset: CodeOffset) -> Option<Frame> {
        self.return_points.contains(offset).then(|| self.frame_around(function, CodeOffset(offset.0 - 1)))?
    }

    pub fn is_inside_sequence(&self, offset: CodeOffset) -> bool {
        self.inside_sequences.contains(offset)
    }

    /// The frame of the instruction that covers `offset`, which must have a known depth.
    fn frame_around(&self, function: FunctionIndex, offset: CodeOffset) -> Option<Frame> {
        let run = self.depths.partition_point(|&(start, _)| start <= offset).checked_sub(1)?;
        Some(Frame { function, depth: self.depths.get(run)?.1, saves: *self.saves.get(function.0 as usize)? })
    }
}
