//! Moves stack objects to the guest stack.
//!
//! ```text
//! higher   arguments from the caller     <- the guest stack pointer on entry
//!          objects of a fixed size
//!          objects of a variable size
//! lower    arguments for callees         <- the guest stack pointer in the body
//! ```

use stockade_image::abi::{Marker, ThreadSlot};
use stockade_image::layout::MEMORY_SIZE;

use super::frame_layout::{self, StackObject, lifetime_marker};
use crate::confine::marker_text;
use crate::llvm::{Block, Builder, DataLayout, Opcode, Predicate, TailCall, Value};

pub struct FrameNeeds {
    /// A load that stands for the guest stack pointer on entry.
    pub entry_stack_pointer: Value,
    pub outgoing_size: u64,
    pub outgoing_alignment: u64,
}

pub fn lower(layout: DataLayout, function: Value, needs: &FrameNeeds) {
    let instructions = function.instructions();
    let allocas =
        instructions.iter().copied().filter(|instruction| instruction.has_opcode(Opcode::LLVMAlloca));
    let (fixed, variable): (Vec<_>, Vec<_>) =
        allocas.partition(|&alloca| fixed_object(layout, alloca).is_some());
    let mut objects: Vec<_> = fixed.into_iter().filter_map(|alloca| fixed_object(layout, alloca)).collect();
    let pads: Vec<_> =
        instructions.iter().copied().filter(|instruction| instruction.is_catching_pad()).collect();

    // A landing pad must find the stack pointer again, and with variable objects that is no constant.
    let current = (!variable.is_empty() && !pads.is_empty())
        .then(|| Builder::at_entry(function).alloca(function.context().pointer()));
    objects.extend(current.map(|alloca| StackObject { alloca, size: 8, alignment: 8 }));

    let outgoing_size = needs.outgoing_size.next_multiple_of(needs.outgoing_alignment);
    let (offsets, end) = frame_layout::place(function, &objects, outgoing_size);
    let alignment = objects.iter().map(|object| object.alignment).fold(needs.outgoing_alignment, u64::max);
    let size = end.next_multiple_of(alignment);
    let has_frame = size > 0 || !variable.is_empty();
    let mut frame = Frame {
        entry: needs.entry_stack_pointer,
        base: needs.entry_stack_pointer,
        current,
        outgoing_size,
        outgoing_alignment: needs.outgoing_alignment,
    };

    for instruction in instructions {
        match instruction.intrinsic().as_deref() {
            Some("stacksave.p0") => {
                instruction.replace_with(Builder::before(instruction).load_slot(ThreadSlot::StackPointer))
            }
            Some("stackrestore.p0") => {
                if !variable.is_empty() {
                    frame.move_stack_pointer(&Builder::before(instruction), instruction.operand(0));
                }
                instruction.erase();
            }
            Some(_) if lifetime_marker(instruction).is_some() => instruction.erase(),
            _ => {}
        }
    }
    if has_frame {
        frame.open(function, size, alignment);
        let is_rigid = variable.is_empty() && alignment == super::convention::STACK_ALIGNMENT;
        // Deriving the old value from the base saves a register.
        close_before_exits(
            function,
            |builder| if is_rigid { builder.offset(frame.base, size) } else { frame.entry },
        );
    }
    // The pads of cleanups need not do this: a pointer that is too low does them no harm.
    for pad in pads {
        let builder = Builder::after(pad);
        builder.set_stack_pointer(
            current.map_or(frame.base, |current| builder.load(builder.context.pointer(), current, 8)),
        );
    }
    for alloca in variable {
        frame.allocate(layout, alloca);
    }
    for (object, offset) in objects.iter().zip(offsets) {
        // An address made where it is used needs no register in between.
        for user in object.alloca.users().into_iter().filter(|user| !user.has_opcode(Opcode::LLVMPHI)) {
            user.replace_operand(object.alloca, Builder::before(user).offset(frame.base, offset));
        }
        object.alloca.replace_with(Builder::after(frame.base).offset(frame.base, offset));
    }
    if !frame.entry.is_used() {
        frame.entry.erase();
    }
}

struct Frame {
    entry: Value,
    base: Value,
    /// The object that holds a copy of the stack pointer, if landing pads need one.
    current: Option<Value>,
    outgoing_size: u64,
    outgoing_alignment: u64,
}

impl Frame {
    fn open(&mut self, function: Value, size: u64, alignment: u64) {
        let body = function.entry_block();
        let builder = Builder::at_end(body.new_before());
        let entry = builder.load_slot(ThreadSlot::StackPointer);
        self.entry.replace_with(entry);
        self.entry = entry;
        let is_aligned = alignment == super::convention::STACK_ALIGNMENT;
        self.base = below(&builder, entry, builder.context.word(size), (!is_aligned).then_some(alignment));
        branch_if_full(&builder, self.base, body);
        self.move_stack_pointer(&Builder::before(body.first()), self.base);
    }

    fn allocate(&self, layout: DataLayout, alloca: Value) {
        let rest = alloca.block();
        let builder = Builder::at_end(alloca.split_block()).located_at(alloca);
        let (word, context) = (builder.context.integer(64), builder.context);
        let count = builder.resize(alloca.operand(0), word, false);
        let element_size = layout.size(alloca.allocated_type());
        // Any count past this overflows the stack, and none up to it overflows the arithmetic.
        let most = context.word(MEMORY_SIZE / element_size.max(1) + 1);
        let count = builder.select(builder.compare(Predicate::LLVMIntULT, count, most), count, most);
        let size = builder.binary(Opcode::LLVMMul, count, context.word(element_size));
        let top = builder.offset(builder.load_slot(ThreadSlot::StackPointer), self.outgoing_size);
        let object = below(&builder, top, size, Some(alloca.alignment().max(self.outgoing_alignment)));
        let bottom = builder.offset(object, self.outgoing_size.wrapping_neg());
        branch_if_full(&builder, bottom, rest);
        self.move_stack_pointer(&Builder::before(alloca), bottom);
        alloca.replace_with(object);
    }

    fn move_stack_pointer(&self, builder: &Builder, pointer: Value) {
        builder.set_stack_pointer(pointer);
        if let Some(current) = self.current {
            builder.store(pointer, current, 8);
        }
    }
}

pub fn fixed_object(layout: DataLayout, alloca: Value) -> Option<StackObject> {
    let count = alloca
        .operand(0)
        .as_integer()
        .filter(|_| alloca.block() == alloca.block().function().entry_block())?;
    // Distinct objects have distinct addresses, and one that is too large overflows the stack when it is made.
    let size = layout.size(alloca.allocated_type()).saturating_mul(count).clamp(1, MEMORY_SIZE);
    Some(StackObject { alloca, size, alignment: alloca.alignment() })
}

fn below(builder: &Builder, pointer: Value, size: Value, alignment: Option<u64>) -> Value {
    let (word, byte) = (builder.context.integer(64), builder.context.integer(8));
    let lowered = builder.element_address(byte, pointer, builder.binary(Opcode::LLVMSub, word.zero(), size));
    let Some(alignment) = alignment else { return lowered };
    let address = builder.cast(Opcode::LLVMPtrToInt, lowered, word);
    let aligned = builder.binary(Opcode::LLVMAnd, address, word.constant(alignment.wrapping_neg()));
    builder.cast(Opcode::LLVMIntToPtr, aligned, pointer.value_type())
}

/// The comparison is signed, because a huge frame takes the pointer below zero.
fn branch_if_full(builder: &Builder, pointer: Value, otherwise: Block) {
    let full = otherwise.function().append_block();
    builder.branch(
        builder.compare(Predicate::LLVMIntSLT, pointer, builder.load_slot(ThreadSlot::StackLimit)),
        full,
        otherwise,
    );
    let (builder, void) = (Builder::at_end(full), builder.context.void());
    builder.call(void, void.function(&[]).inline_assembly(&marker_text(Marker::StackOverflow), ""), &[]);
    builder.unreachable();
}

/// A tail call uses none of its caller's objects, so the frame closes before it and the call stays a jump.
fn close_before_exits(function: Value, old_pointer: impl Fn(&Builder) -> Value) {
    function.blocks().into_iter().for_each(return_after_tail_call);
    for exit in
        function.blocks().into_iter().map(Block::terminator).filter(|last| last.has_opcode(Opcode::LLVMRet))
    {
        let builder = Builder::before(tail_call_before(exit).unwrap_or(exit));
        builder.set_stack_pointer(old_pointer(&builder));
    }
}

fn tail_call_before(terminator: Value) -> Option<Value> {
    let is_tail = |call: &Value| {
        matches!(call.tail_call(), TailCall::LLVMTailCallKindTail | TailCall::LLVMTailCallKindMustTail)
    };
    terminator.previous().filter(|call| is_tail(call) && call.is_function_call())
}

/// The optimiser gives a function one `ret`. The back end would undo that for tail calls, but not
/// once the frame closes there.
fn return_after_tail_call(block: Block) {
    let jump = block.terminator();
    let (Some(call), &[target]) = (tail_call_before(jump), &block.successors()[..]) else { return };
    let (exit, phis) = (target.terminator(), target.phis());
    let only_returns = exit.has_opcode(Opcode::LLVMRet) && exit.previous() == phis.last().copied();
    if !jump.has_opcode(Opcode::LLVMBr) || !only_returns {
        return;
    }
    let returns_call =
        |value: Value| value == call || (phis.contains(&value) && value.incoming().contains(&(call, block)));
    if exit.returned_value().is_none_or(returns_call) {
        Builder::before(jump).finish(exit.returned_value().map(|_| call));
        jump.erase();
        target.redirect_phis(block, None);
    }
}
