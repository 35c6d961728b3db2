//! Walking a native stack, by the frame sizes that the verifier proved.

use stockade_image::{CodeOffset, FunctionIndex};
use stockade_verifier::SavedRegister;

use crate::caller::{Builtin, Diversion};
use crate::stacks::StackBounds;
use crate::x86_64::{Interruption, SavedRegisters};
use crate::{Module, Slots};

/// One running call of a guest function.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    /// The next instruction.
    pub offset: CodeOffset,
    /// Whether it waits for a call to return. If not, it was interrupted.
    pub return_point: bool,
    pub landing_pad: Option<CodeOffset>,
    pub stack_pointer: usize,
    /// The registers that a call keeps, as this frame sees them.
    pub saved: SavedRegisters,
    /// The slots from before the outermost diversion that the walk has passed.
    pub slots: Option<Slots>,
    layout: stockade_verifier::Frame,
}

impl Frame {
    pub(crate) fn function(&self) -> FunctionIndex {
        self.layout.function
    }

    /// Where its return address lies. This names the frame, wherever it is in its function.
    pub(crate) fn return_slot(&self) -> usize {
        self.stack_pointer + self.layout.depth as usize
    }

    /// A position inside its current instruction.
    pub(crate) fn position(&self) -> CodeOffset {
        CodeOffset(self.offset.0 - u32::from(self.return_point))
    }
}

/// Reads frames. It stays inside the stack wherever it starts, but only a walk from the innermost
/// frame finds frames that are live. It ends where the host entered the guest.
#[derive(Clone, Copy)]
pub(crate) struct Walker<'a> {
    pub module: &'a Module,
    pub stack: StackBounds,
}

impl Walker<'_> {
    pub(crate) fn frames_from(self, first: Option<Frame>) -> impl Iterator<Item = Frame> {
        std::iter::successors(first, move |frame| self.caller_of(frame))
    }

    pub(crate) fn interrupted_frame(
        self,
        offset: CodeOffset,
        stack_pointer: usize,
        saved: SavedRegisters,
    ) -> Option<Frame> {
        let layout = self.module.verified().frame_at(offset)?;
        Some(Frame {
            offset,
            return_point: false,
            landing_pad: None,
            stack_pointer,
            saved,
            slots: None,
            layout,
        })
    }

    /// The frame that goes on when the return address at `slot` is used.
    pub(crate) fn frame_returned_to(self, mut slot: usize, mut saved: SavedRegisters) -> Option<Frame> {
        let mut slots = None;
        loop {
            let address = self.stack.read::<usize>(slot)?;
            let above = slot + size_of::<usize>();
            let frame = if let Some(offset) = self.module.offset_of(address) {
                match self.module.verified().return_point(offset) {
                    Some(point) => Frame {
                        offset,
                        return_point: true,
                        landing_pad: point.landing_pad,
                        stack_pointer: above,
                        saved,
                        slots,
                        layout: point.frame,
                    },
                    // A handler or a landing pad that has yet to start.
                    None => self.interrupted_frame(offset, above, saved)?,
                }
            } else if address == self.module.address_of_stub(Builtin::Interrupted) {
                let record = self.stack.read::<Interruption>(above + Interruption::OFFSET)?;
                let offset = self.module.offset_of(record.instruction)?;
                self.interrupted_frame(offset, above + Interruption::TOTAL_SIZE, record.saved)?
            } else if address == self.module.address_of_stub(Builtin::DiversionReturned) {
                let record =
                    self.stack.read::<Diversion>(above).filter(|record| record.context.stack > slot)?;
                (slot, saved, slots) = (record.context.stack, record.context.saved, Some(record.slots));
                continue;
            } else {
                return None;
            };
            return Some(Frame { slots, ..frame });
        }
    }

    fn caller_of(self, frame: &Frame) -> Option<Frame> {
        let mut saved = frame.saved;
        for (value, register) in saved.iter_mut().zip(SavedRegister::ALL) {
            if let Some(offset) = frame.layout.saved_at(register) {
                *value = self.stack.read(frame.stack_pointer + offset as usize)?;
            }
        }
        let caller = self.frame_returned_to(frame.return_slot(), saved)?;
        Some(Frame { slots: caller.slots.or(frame.slots), ..caller })
    }
}
