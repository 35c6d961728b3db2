//! Walking a native stack, by the frame sizes that the verifier proved.

use std::cell::{Cell, OnceCell};

use stockade_image::{CodeOffset, ExceptionTable, FunctionIndex};
use stockade_verifier::SavedRegister;

use crate::caller::{Builtin, Diversion};
use crate::stacks::StackBounds;
use crate::x86_64::{Interruption, SavedRegisters};
use crate::{Module, Slots};

const CACHE_SIZE: usize = 256;

/// What holds at a place where a function can go on.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub offset: CodeOffset,
    pub layout: stockade_verifier::Frame,
    /// Whether a call returns here. If not, the function was interrupted, and cannot take an exception.
    pub is_return_point: bool,
    pub landing_pad: Option<CodeOffset>,
    pub exception_table: Option<ExceptionTable>,
}

/// One running call of a guest function.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub site: Site,
    pub stack_pointer: usize,
    /// The registers that a call keeps, as this frame sees them, if the walk tracks them.
    pub saved: SavedRegisters,
    /// The slots from before the outermost diversion that the walk has passed.
    pub slots: Option<Slots>,
}

impl Frame {
    pub(crate) fn function(&self) -> FunctionIndex {
        self.site.layout.function
    }

    /// Where its return address lies. This names the frame, wherever it is in its function.
    pub(crate) fn return_slot(&self) -> usize {
        self.stack_pointer + self.site.layout.depth as usize
    }

    /// A position inside its current instruction.
    pub(crate) fn position(&self) -> CodeOffset {
        CodeOffset(self.site.offset.0 - u32::from(self.site.is_return_point))
    }
}

/// The return points that a thread's walks have met. Looking one up takes four binary searches.
#[derive(Default)]
pub(crate) struct SiteCache(OnceCell<Box<[Cell<Option<Site>>]>>);

/// Reads frames. It stays inside the stack wherever it starts, but only a walk from the innermost
/// frame finds frames that are live. It ends where the host entered the guest.
#[derive(Clone, Copy)]
pub(crate) struct Walker<'a> {
    module: &'a Module,
    stack: StackBounds,
    cache: &'a [Cell<Option<Site>>],
}

impl<'a> Walker<'a> {
    #[inline]
    pub(crate) fn new(module: &'a Module, stack: StackBounds, cache: &'a SiteCache) -> Self {
        Self { module, stack, cache: cache.0.get_or_init(|| vec![Cell::new(None); CACHE_SIZE].into()) }
    }

    /// The first wanted frame, from the one that the return address at `slot` leads to. The walk
    /// tracks the saved registers if it is given them.
    #[inline(always)]
    pub(crate) fn find(
        self,
        mut slot: usize,
        mut saved: Option<SavedRegisters>,
        is_wanted: impl Fn(&Frame) -> bool,
    ) -> Option<Frame> {
        let mut slots = None;
        loop {
            let site =
                self.module.offset_of(self.stack.read(slot)?).and_then(|offset| self.return_point(offset));
            let frame = match site {
                Some(site) => Frame {
                    site,
                    stack_pointer: slot + size_of::<usize>(),
                    saved: saved.unwrap_or_default(),
                    slots,
                },
                None => self.frame_without_call(slot, saved.unwrap_or_default(), slots)?,
            };
            if is_wanted(&frame) {
                return Some(frame);
            }
            if saved.is_some() {
                saved = Some(self.registers_of_caller(&frame)?);
            }
            (slot, slots) = (frame.return_slot(), frame.slots);
        }
    }

    /// `first`, and each frame further out, with its registers.
    pub(crate) fn frames_from(self, first: Option<Frame>) -> impl Iterator<Item = Frame> {
        std::iter::successors(first, move |frame| {
            self.find(frame.return_slot(), Some(self.registers_of_caller(frame)?), |_| true)
        })
    }

    #[inline(always)]
    pub(crate) fn return_point(self, offset: CodeOffset) -> Option<Site> {
        let entry = &self.cache[(offset.0 ^ offset.0 >> 8) as usize % CACHE_SIZE];
        if entry.get().is_none_or(|site| site.offset != offset) {
            self.look_up(offset, entry)?;
        }
        entry.get()
    }

    pub(crate) fn interrupted_frame(
        self,
        offset: CodeOffset,
        stack_pointer: usize,
        saved: SavedRegisters,
    ) -> Option<Frame> {
        let layout = self.module.verified().frame_at(offset)?;
        let site = Site { offset, layout, is_return_point: false, landing_pad: None, exception_table: None };
        Some(Frame { site, stack_pointer, saved, slots: None })
    }

    #[cold]
    fn look_up(self, offset: CodeOffset, entry: &Cell<Option<Site>>) -> Option<()> {
        let point = self.module.verified().return_point(offset)?;
        let (layout, landing_pad) = (point.frame, point.landing_pad);
        let exception_table = self.module.exception_table(layout.function).copied();
        entry.set(Some(Site { offset, layout, is_return_point: true, landing_pad, exception_table }));
        Some(())
    }

    /// The frame behind a return address that the runtime wrote, and no call.
    #[cold]
    fn frame_without_call(
        self,
        mut slot: usize,
        mut saved: SavedRegisters,
        mut slots: Option<Slots>,
    ) -> Option<Frame> {
        loop {
            let address = self.stack.read::<usize>(slot)?;
            let above = slot + size_of::<usize>();
            let frame = if let Some(offset) = self.module.offset_of(address) {
                match self.return_point(offset) {
                    Some(site) => Frame { site, stack_pointer: above, saved, slots },
                    // A handler or a landing pad that has yet to start.
                    None => self.interrupted_frame(offset, above, saved)?,
                }
            } else if address == self.module.address_of_stub(Builtin::Interrupted) {
                let record = self.stack.read::<Interruption>(above + Interruption::OFFSET)?;
                let offset = self.module.offset_of(record.instruction)?;
                self.interrupted_frame(offset, above + Interruption::TOTAL_SIZE, record.saved)?
            } else if address == self.module.address_of_stub(Builtin::DiversionReturned) {
                let record = self.stack.read::<Diversion>(above).filter(|it| it.context.stack > slot)?;
                (slot, saved, slots) = (record.context.stack, record.context.saved, Some(record.slots));
                continue;
            } else {
                return None;
            };
            return Some(Frame { slots, ..frame });
        }
    }

    #[inline(always)]
    fn registers_of_caller(self, frame: &Frame) -> Option<SavedRegisters> {
        let mut saved = frame.saved;
        for (value, register) in saved.iter_mut().zip(SavedRegister::ALL) {
            if let Some(offset) = frame.site.layout.saved_at(register) {
                *value = self.stack.read(frame.stack_pointer + offset as usize)?;
            }
        }
        Some(saved)
    }
}
