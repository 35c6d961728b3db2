//! Cuts a function into statements, makes each test its byte, and keeps the chain of frames.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use stockade_image::debug_map::{Position, STATEMENT_OFFSET, Statement, StatementKind};

use super::Runtime;
use super::catalogue::Catalogue;
use crate::llvm::{Block, Builder, Opcode, Predicate, TailCall, TypeKind, Value};
use crate::lower::lifetime_marker;

/// What to add, at which instructions.
#[derive(Default)]
pub struct Plan {
    /// Each statement's first instruction, and its index.
    statements: Vec<(Value, u32)>,
    /// The statements in which a thread can be found, by a trap or from a callee. Only they must store
    /// their index in the frame.
    exposed: FxHashSet<u32>,
    /// The calls that may come back from the user's code, each with the index of its statement.
    returns: Vec<(Value, u32)>,
    /// The calls and landing pads after which the chain may start at a dead frame.
    repairs: Vec<Value>,
    /// The instructions that leave the function.
    exits: Vec<Value>,
}

pub fn plan(function: Value, catalogue: &mut Catalogue, has_frame: impl Fn(Value) -> bool) -> Plan {
    let (mut plan, mut seen_lines) = (Plan::default(), FxHashSet::default());
    let add = |catalogue: &mut Catalogue, position, kind| {
        catalogue.map.statements.push(Statement { position, kind });
        catalogue.map.statements.len() as u32 - 1
    };
    for block in blocks_in_running_order(function) {
        let mut current: Option<Position> = None;
        for instruction in block.instructions() {
            let position = start_position(instruction, catalogue);
            if let Some(position) = position.filter(|new| current.is_none_or(|old| !is_same_run(&old, new))) {
                let routine = catalogue.map.scopes[position.scope as usize].routine;
                let is_first = seen_lines.insert((routine, position.file, position.line));
                let kind = if is_first { StatementKind::First } else { StatementKind::Further };
                plan.statements.push((instruction, add(catalogue, position, kind)));
                current = Some(position);
            }
            // The first statement gives the frame a valid index.
            if let Some(&(_, index)) = plan.statements.last()
                && (plan.exposed.is_empty() || !is_quiet(instruction))
            {
                plan.exposed.insert(index);
            }
            let is_tail = instruction.tail_call() == TailCall::LLVMTailCallKindMustTail;
            let follows_tail = instruction.previous().is_some_and(is_guaranteed_tail_call);
            match instruction.opcode() {
                _ if is_tail => plan.exits.push(instruction),
                Some(Opcode::LLVMRet | Opcode::LLVMResume) if !follows_tail => plan.exits.push(instruction),
                Some(Opcode::LLVMLandingPad) => plan.repairs.push(instruction),
                _ if instruction.is_function_call() => {
                    // The callee's frame points at this one, which must outlive it.
                    instruction.set_tail_call(TailCall::LLVMTailCallKindNone);
                    let callee = instruction.callee().aliased_object();
                    if !has_frame(callee) {
                        plan.repairs.push(instruction);
                    }
                    if let Some(position) = position.filter(|_| has_frame(callee) || !callee.is_function()) {
                        plan.returns.push((instruction, add(catalogue, position, StatementKind::AfterCall)));
                    }
                }
                _ => {}
            }
        }
    }
    plan
}

pub fn insert(runtime: &Runtime, frame: Value, plan: Plan) {
    let half = frame.context().integer(32);
    let make_innermost = |builder: &Builder| {
        builder
            .store(builder.cast(Opcode::LLVMPtrToInt, frame, half), runtime.innermost_frame, 4)
            .make_volatile();
    };
    let builder = Builder::after(frame);
    builder.store(builder.load(half, runtime.innermost_frame, 4), frame, 4).make_volatile();
    make_innermost(&builder);

    for &(first, index) in &plan.statements {
        let is_exposed = plan.exposed.contains(&index);
        if is_exposed {
            store_index(&Builder::before(first), frame, index);
        }
        let armed = test_byte(runtime, frame, index, first, None);
        if !is_exposed {
            store_index(&Builder::before(armed.first()), frame, index);
        }
    }
    for &(call, index) in &plan.returns {
        test_byte(runtime, frame, index, instruction_after(call), Some(call));
    }
    for &instruction in &plan.repairs {
        make_innermost(&Builder::before(instruction_after(instruction)).located_at(instruction));
    }
    for &exit in &plan.exits {
        let builder = Builder::before(exit);
        builder.store(builder.load(half, frame, 4), runtime.innermost_frame, 4).make_volatile();
    }
}

/// A block comes after those that must run before it, and the paths of exceptions come last.
fn blocks_in_running_order(function: Value) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = VecDeque::from([function.entry_block()]);
    while let Some(block) = pending.pop_front() {
        if !seen.insert(block) {
            continue;
        }
        order.push(block);
        let mut successors = block.successors();
        if block.terminator().has_opcode(Opcode::LLVMInvoke) {
            pending.extend(successors.pop());
        }
        successors.into_iter().rev().for_each(|successor| pending.push_front(successor));
    }
    order
}

/// The position of an instruction that can start a statement.
fn start_position(instruction: Value, catalogue: &mut Catalogue) -> Option<Position> {
    let position = own_position(instruction, catalogue)?;
    // The jump into a loop's test has the line of that test. A breakpoint there belongs in the loop.
    let is_jump = instruction.has_opcode(Opcode::LLVMBr) && instruction.operands().len() == 1;
    let target = is_jump.then(|| {
        let first = instruction.block().successors()[0].first();
        std::iter::successors(Some(first), |at| at.next()).find_map(|at| own_position(at, catalogue))
    });
    target
        .flatten()
        .is_none_or(|target| (target.file, target.line) != (position.file, position.line))
        .then_some(position)
}

fn own_position(instruction: Value, catalogue: &mut Catalogue) -> Option<Position> {
    let is_silent = matches!(
        instruction.opcode()?,
        Opcode::LLVMPHI | Opcode::LLVMLandingPad | Opcode::LLVMAlloca | Opcode::LLVMUnreachable
    );
    if is_silent
        || lifetime_marker(instruction).is_some()
        || instruction.previous().is_some_and(is_guaranteed_tail_call)
    {
        return None;
    }
    catalogue.user_location(instruction).map(|location| catalogue.position(location))
}

fn is_guaranteed_tail_call(instruction: Value) -> bool {
    instruction.tail_call() == TailCall::LLVMTailCallKindMustTail
}

fn is_same_run(left: &Position, right: &Position) -> bool {
    (left.scope, left.file, left.line) == (right.scope, right.file, right.line)
}

/// Where the function goes on, and only from there. For an `invoke` that takes a new block.
fn instruction_after(instruction: Value) -> Value {
    instruction.next().unwrap_or_else(|| {
        let block = instruction.block();
        let (target, returned) = (block.successors()[0], block.new_after());
        target.redirect_phis(block, Some(returned));
        block.set_successor(0, returned);
        Builder::at_end(returned).located_at(instruction).jump(target)
    })
}

/// Whether it can neither trap nor call.
fn is_quiet(instruction: Value) -> bool {
    use Opcode::*;
    let is_stack_object = |address: Value| address.has_opcode(LLVMAlloca);
    match instruction.opcode() {
        Some(LLVMLoad) => is_stack_object(instruction.operand(0)) || instruction.operand(0).is_variable(),
        Some(LLVMStore) => is_stack_object(instruction.operand(1)),
        Some(LLVMAdd | LLVMSub | LLVMMul | LLVMAnd | LLVMOr | LLVMXor | LLVMShl | LLVMLShr | LLVMAShr) => {
            true
        }
        Some(LLVMTrunc | LLVMZExt | LLVMSExt | LLVMICmp | LLVMSelect | LLVMGetElementPtr) => true,
        Some(LLVMPHI | LLVMBr | LLVMSwitch | LLVMRet) => true,
        _ => false,
    }
}

fn store_index(builder: &Builder, frame: Value, index: u32) {
    let index = builder.context.integer(32).constant(index.into());
    builder.store(index, builder.offset(frame, STATEMENT_OFFSET), 4).make_volatile();
}

/// Returns the block that runs if the byte is set.
fn test_byte(runtime: &Runtime, frame: Value, index: u32, next: Value, call: Option<Value>) -> Block {
    let (context, rest, source) = (frame.context(), next.block(), call.unwrap_or(next));
    let builder = Builder::at_end(next.split_block()).located_at(source);
    let byte = builder.load(context.integer(8), builder.offset(runtime.armed_statements, index.into()), 1);
    byte.make_volatile();
    let armed = rest.function().append_block();
    builder.branch(builder.compare(Predicate::LLVMIntNE, byte, context.integer(8).zero()), armed, rest);

    let builder = Builder::at_end(armed).located_at(source);
    let result = call.and_then(|call| result_bits(&builder, call)).unwrap_or(context.word(0));
    let arguments = [frame, context.integer(32).constant(index.into()), result];
    builder.call(context.void(), runtime.statement_service, &arguments);
    builder.jump(rest);
    armed
}

fn result_bits(builder: &Builder, call: Value) -> Option<Value> {
    let integer = |opcode, bits| builder.cast(opcode, call, builder.context.integer(bits));
    let bits = match call.value_type().kind() {
        TypeKind::LLVMIntegerTypeKind => call,
        TypeKind::LLVMPointerTypeKind => integer(Opcode::LLVMPtrToInt, 64),
        TypeKind::LLVMFloatTypeKind => integer(Opcode::LLVMBitCast, 32),
        TypeKind::LLVMDoubleTypeKind => integer(Opcode::LLVMBitCast, 64),
        _ => return None,
    };
    Some(builder.resize(bits, builder.context.integer(64), false))
}
