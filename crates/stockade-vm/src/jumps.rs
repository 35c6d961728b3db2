//! The services behind `longjmp`, `swapcontext` and exceptions. `guest/runtime/services.h` is their
//! other side.
//!
//! What the guest passes only names a frame. The host looks for it among the live frames, and lets it
//! go on only where the verifier saw a call return or land, with the stack pointer that belongs there.

use bytemuck::{Pod, Zeroable};
use stockade_image::{CodeOffset, GuestAddress};

use crate::caller::Builtin;
use crate::frames::Frame;
use crate::stacks::StackBounds;
use crate::x86_64::{self, SavedRegisters};
use crate::{Access, Caller, Slots, Stop, TrapKind};

/// A place to go on from, as kept in a `jmp_buf` or a `ucontext_t`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct JumpPoint {
    /// For a coroutine that has yet to start, the first is its argument.
    saved: SavedRegisters,
    /// The native stack pointer, or zero for a coroutine that has yet to start.
    native_stack: usize,
    /// A code offset, or that coroutine's function pointer.
    code: u32,
    stack_pointer: u32,
    stack_limit: u32,
}

/// What the guest's unwinder learns about a frame.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FrameDescription {
    /// Names the frame. Zero asks for the innermost one.
    return_slot: usize,
    native_stack: usize,
    offset: u32,
    function_start: u32,
    personality: u32,
    exception_table: u32,
    /// All ones if there is none.
    landing_pad: u32,
    is_interrupted: u32,
}

impl Caller<'_> {
    /// Records where this call returns to.
    pub(crate) fn save(&mut self, pointer: u64) -> Result<(), Stop> {
        let slots = self.slots();
        let point = JumpPoint {
            saved: self.context.saved,
            native_stack: self.context.stack + size_of::<usize>(),
            code: self.return_offset().0,
            stack_pointer: slots.stack_pointer as u32,
            stack_limit: slots.stack_limit as u32,
        };
        self.store(pointer, &point)
    }

    /// Goes on at a saved point. `has_ended` says that the current coroutine will never be resumed.
    pub(crate) fn jump(&mut self, pointer: u64, value: u64, has_ended: bool) -> Result<(), Stop> {
        let point: JumpPoint = self.load(pointer)?;
        match point.native_stack {
            0 => self.start_coroutine(point, has_ended)?,
            _ => self.return_to(point, has_ended).ok_or_else(|| self.trap(TrapKind::DeadFrame))?,
        }
        self.context.results = [value, 0];
        let (stack_pointer, stack_limit) = (point.stack_pointer.into(), point.stack_limit.into());
        x86_64::set_slots(Slots { stack_pointer, stack_limit, ..self.slots() });
        Ok(())
    }

    /// Replaces a description by that of the next frame outwards, or of the next that may handle an
    /// exception. The result is zero at the end.
    ///
    /// A forged description makes this read stale words of the guest's own stack, and report those
    /// that are addresses in the guest's own code.
    pub(crate) fn next_frame(&mut self, pointer: u64, handlers_only: bool) -> Result<(), Stop> {
        let slot = Some(self.load(pointer)?).filter(|&slot| slot != 0).unwrap_or(self.context.stack);
        let is_wanted = |frame: &Frame| !handlers_only || frame.site.exception_table.is_some();
        let Some(frame) = self.walker().find(slot, None, is_wanted) else { return Ok(()) };
        let (module, table) = (self.isolate().module(), frame.site.exception_table);
        let description = FrameDescription {
            return_slot: frame.return_slot(),
            native_stack: frame.stack_pointer,
            offset: frame.site.offset.0,
            function_start: module.code().functions[frame.function().0 as usize].start.0,
            personality: table.map_or(0, |table| table.personality),
            exception_table: table.map_or(0, |table| table.address.0),
            landing_pad: frame.site.landing_pad.map_or(u32::MAX, |pad| pad.0),
            is_interrupted: (!frame.site.is_return_point).into(),
        };
        self.context.results = [1, 0];
        self.store(pointer, &description)
    }

    /// Goes on at the landing pad of a frame's current call.
    pub(crate) fn land(&mut self, return_slot: u64, values: [u64; 2]) -> Result<(), Stop> {
        let landed = self.live_frame(return_slot as usize, Some(self.context.saved)).and_then(|frame| {
            // SAFETY: the frame is live, and the verifier checked the pad for this very call.
            unsafe { self.resume(frame.site.landing_pad?, frame.stack_pointer, frame.saved) }?;
            // A signal handler may have had a stack of its own.
            if let Some(slots) = frame.slots {
                x86_64::set_slots(slots);
            }
            Some(())
        });
        self.context.results = values;
        landed.ok_or_else(|| self.trap(TrapKind::DeadFrame))
    }

    /// The result is the start of the function around a code offset, or all ones.
    pub(crate) fn function_start(&mut self, offset: u64) -> Result<(), Stop> {
        let code = self.isolate().module().code();
        let function = u32::try_from(offset).ok().and_then(|offset| code.function_at(CodeOffset(offset)));
        let start = function.map_or(u64::MAX, |function| code.functions[function.0 as usize].start.0.into());
        self.context.results = [start, 0];
        Ok(())
    }

    /// Where this call returns to. That is outside the code, and all ones here, after a tail call from
    /// a signal handler or from the function that the host called.
    #[inline]
    pub(crate) fn return_offset(&self) -> CodeOffset {
        let address = self.thread.stack.read(self.context.stack);
        address.and_then(|address| self.isolate().module().offset_of(address)).unwrap_or(CodeOffset(u32::MAX))
    }

    fn return_to(&mut self, point: JumpPoint, has_ended: bool) -> Option<()> {
        let (offset, stack_pointer) = (CodeOffset(point.code), point.native_stack);
        if !self.thread.stack.contains(stack_pointer) {
            let (stack, suspended_at) = if self.thread.origin.stack.contains(stack_pointer) {
                (self.thread.origin.stack, self.thread.origin.suspended_at)
            } else {
                self.isolate().stacks.lock().resume_coroutine(stack_pointer)?
            };
            self.switch_stack(stack, suspended_at, has_ended);
        }
        // A coroutine usually goes on where it stopped, and then needs no search.
        if stack_pointer == self.context.stack + size_of::<usize>() && offset == self.return_offset() {
            self.context.saved = point.saved;
            return Some(());
        }
        let target = self.walker().return_point(offset)?.layout;
        let frame = self.live_frame(stack_pointer + target.depth as usize, None);
        frame.filter(|frame| frame.function() == target.function)?;
        // SAFETY: a live frame has its return address where the code at this return point expects it.
        unsafe { self.resume(offset, stack_pointer, point.saved) }
    }

    fn start_coroutine(&mut self, point: JumpPoint, has_ended: bool) -> Result<(), Stop> {
        let module = self.isolate().module();
        let target = module.callee_of_pointer(point.code.into()).and_then(|it| module.address_of_callee(it));
        let target = target.ok_or_else(|| self.trap(TrapKind::DeadFrame))?;
        let addresses = [target, module.address_of_stub(Builtin::CoroutineReturned)];
        let stack = self.isolate().stacks.lock().start_coroutine(point.stack_limit..point.stack_pointer);
        let stack = stack.map_err(Stop::failed)?;
        // SAFETY: the stack is empty. The guest returns to the start of a function, and from there to
        // a stub that traps.
        let start = unsafe { stack.push(stack.top, addresses) }.expect("an empty stack has room");
        self.switch_stack(stack, start, has_ended);
        self.context.set_arguments([point.saved[0], 0, 0]);
        Ok(())
    }

    fn switch_stack(&mut self, stack: StackBounds, at: usize, has_ended: bool) {
        let left = std::mem::replace(&mut self.thread.stack, stack);
        let left_at = std::mem::replace(&mut self.context.stack, at);
        if left == self.thread.origin.stack {
            self.thread.origin.suspended_at = left_at;
        } else if has_ended {
            self.isolate().stacks.lock().end_coroutine(left.bottom);
        } else {
            self.isolate().stacks.lock().suspend_coroutine(left, left_at);
        }
    }

    #[inline(always)]
    fn live_frame(&self, return_slot: usize, saved: Option<SavedRegisters>) -> Option<Frame> {
        let frame = self.walker().find(self.context.stack, saved, |frame| frame.return_slot() >= return_slot);
        frame.filter(|frame| frame.return_slot() == return_slot)
    }

    /// # Safety
    /// `stack_pointer` must be that of a live frame when it is at `offset`.
    unsafe fn resume(
        &mut self,
        offset: CodeOffset,
        stack_pointer: usize,
        saved: SavedRegisters,
    ) -> Option<()> {
        let address = self.isolate().module().address_of(offset);
        // SAFETY: the frames below are given up, and the caller vouches for the address.
        self.context.stack = unsafe { self.thread.stack.push(stack_pointer, address) }?;
        self.context.saved = saved;
        Some(())
    }

    fn load<T: Pod>(&self, pointer: u64) -> Result<T, Stop> {
        self.isolate().memory().read_value(pointer).map_err(|_| self.bad_argument(pointer, Access::Read))
    }

    fn store<T: Pod>(&self, pointer: u64, value: &T) -> Result<(), Stop> {
        let memory = self.isolate().memory();
        memory.write_value(pointer, value).map_err(|_| self.bad_argument(pointer, Access::Write))
    }

    fn bad_argument(&self, pointer: u64, access: Access) -> Stop {
        let address = GuestAddress::of_pointer(pointer);
        let cause = self.isolate().memory().cause_of_fault(address);
        self.trap(TrapKind::MemoryFault { address, access, cause })
    }
}
