//! Writes the tests. When one fails, the runtime looks at each of its accesses, and traps or returns.

use stockade_image::abi::UNCHECKED_PREFIX;

use super::objects::{self, Kind, Objects, Root};
use super::plan::{self, Located, Step, Test};
use super::runtime::Runtime;
use super::{UNCHECKED, accesses, globals, stack};
use crate::llvm::{Block, Builder, Opcode, Place, Predicate, Value};

/// The back end calls a function for a block that is larger than this.
const LARGEST_INLINE_BLOCK: u64 = 128;

pub fn write(runtime: &mut Runtime, objects: &mut Objects, function: Value) {
    if function.attribute(Place::Function, UNCHECKED).is_some() {
        return;
    }
    gather_fixed_objects(objects, function);
    let blocks = plan::steps(runtime.module, objects, function);
    for test in plan::tests(&blocks) {
        write_test(runtime, &test);
    }
    let steps = blocks.iter().flat_map(|(_, steps)| steps);
    let located =
        steps.filter_map(|step| if let Step::Access(located) = step { Some(located) } else { None });
    let mut replaced = (None, None);
    for Located { access, address, root } in located {
        if replaced.0 != Some(access.instruction) {
            replaced = (Some(access.instruction), call_unchecked(runtime, access.instruction));
        }
        let access = accesses::Access { instruction: replaced.1.unwrap_or(access.instruction), ..*access };
        if matches!(root, Root::Object { .. }) {
            let offset = || address.offset(&Builder::before(access.instruction));
            objects.note_direct_access(address.base.root, access, offset);
        }
    }
}

/// A test splits its block, and an object of a fixed size must stay in the first.
fn gather_fixed_objects(objects: &Objects, function: Value) {
    let instructions = function.entry_block().instructions();
    let is_fixed = |at: Value| {
        at.has_opcode(Opcode::LLVMAlloca) && crate::lower::fixed_object(objects.layout, at).is_some()
    };
    let mut rest = instructions.into_iter().skip_while(|&at| is_fixed(at));
    let Some(first_other) = rest.next() else { return };
    rest.filter(|&at| is_fixed(at)).for_each(|alloca| Builder::before(first_other).adopt(alloca));
}

/// Tested in place, a copy or a fill need not go through the checked function too. Returns the new call.
fn call_unchecked(runtime: &Runtime, call: Value) -> Option<Value> {
    let is_inline = call.intrinsic()?.contains(".inline.");
    let (name, arguments) = (accesses::block_operation(call)?, call.arguments());
    let (builder, context) = (Builder::before(call), call.context());
    let is_plain = |pointer: &Value| pointer.value_type() == context.pointer();
    if is_inline
        || arguments[2].as_integer().is_some_and(|size| size <= LARGEST_INLINE_BLOCK)
        || !arguments[..if name == "memset" { 1 } else { 2 }].iter().all(is_plain)
    {
        return None;
    }
    let second = if name == "memset" {
        builder.resize(arguments[1], context.integer(32), false)
    } else {
        arguments[1]
    };
    let arguments = [arguments[0], second, builder.resize(arguments[2], context.integer(64), false)];
    let signature = context.void().function(&arguments.map(Value::value_type));
    let function = runtime.module.function_named(&format!("{UNCHECKED_PREFIX}{name}"), signature);
    let replacement = builder.call(context.void(), function, &arguments);
    replacement.add_keyword("nounwind");
    call.erase();
    Some(replacement)
}

fn write_test(runtime: &mut Runtime, test: &Test) {
    let first = test.accesses[0];
    let rest = first.access.instruction.block();
    let mut exits = Exits {
        builder: Builder::at_end(first.access.instruction.split_block()).located_at(first.access.instruction),
        instruction: first.access.instruction,
        failed: rest.function().append_block(),
        rest,
    };
    match first.root {
        Root::Object { kind, size } => test_object(runtime, &mut exits, test, kind, size),
        _ => test_pointer(runtime, &mut exits, test),
    }
}

/// Blocks that each end in a branch to `failed`.
struct Exits {
    builder: Builder,
    instruction: Value,
    failed: Block,
    rest: Block,
}

impl Exits {
    fn fail_if(&mut self, predicate: Predicate, left: Value, right: Value) {
        let next = self.rest.new_before();
        self.builder.branch_rarely(self.builder.compare(predicate, left, right), self.failed, next);
        self.builder = Builder::at_end(next).located_at(self.instruction);
    }

    fn builder_for(&self, located: &Located) -> Builder {
        Builder::at_end(self.failed).located_at(with_line(located.access.instruction))
    }
}

fn test_pointer(runtime: &Runtime, exits: &mut Exits, test: &Test) {
    let (first, context) = (test.accesses[0], exits.builder.context);
    let (root, word) = (first.address.base.root, context.integer(64));
    let bounds = runtime.bounds_of(&exits.builder, root);
    let at = |builder: &Builder, constant: i64| {
        let pointer =
            builder.offset(first.access.pointer, constant.wrapping_sub(first.address.constant) as u64);
        builder.cast(Opcode::LLVMPtrToInt, pointer, word)
    };
    let start = test.range.as_ref().map_or(first.address.constant, |range| range.start);
    if test.needs_start {
        let lowest = exits.builder.load(word, bounds, 8);
        exits.fail_if(Predicate::LLVMIntSLT, at(&exits.builder, start), lowest);
    }
    if test.needs_end {
        let end = exits.builder.load(word, exits.builder.offset(bounds, 8), 8);
        match &test.range {
            // The start of one byte is at hand, and its end is not.
            Some(range) if range.end - range.start == 1 => {
                exits.fail_if(Predicate::LLVMIntSGE, at(&exits.builder, start), end);
            }
            Some(range) => exits.fail_if(Predicate::LLVMIntSGT, at(&exits.builder, range.end), end),
            None => {
                let start = at(&exits.builder, start);
                exits.fail_if(Predicate::LLVMIntSGT, start, end);
                let room = exits.builder.binary(Opcode::LLVMSub, end, start);
                exits.fail_if(Predicate::LLVMIntUGT, size_of(&exits.builder, first), room);
            }
        }
    }
    exits.builder.jump(exits.rest);
    for located in &test.accesses {
        let builder = exits.builder_for(located);
        let offset = if located.address.base.terms.is_empty() {
            context.word(located.address.constant as u64)
        } else {
            let root = builder.cast(Opcode::LLVMPtrToInt, root, word);
            builder.binary(Opcode::LLVMSub, at(&builder, located.address.constant), root)
        };
        let name = if located.access.writes { "write" } else { "read" };
        runtime.call(&builder, name, &[root, offset, size_of(&builder, located)]);
    }
    exits.builder_for(first).jump(exits.rest);
}

fn test_object(runtime: &mut Runtime, exits: &mut Exits, test: &Test, kind: Kind, size: u64) {
    let (first, context) = (test.accesses[0], exits.builder.context);
    let offset = first.address.offset(&exits.builder);
    let at = |builder: &Builder, constant: i64| {
        builder.binary(
            Opcode::LLVMAdd,
            offset,
            context.word(constant.wrapping_sub(first.address.constant) as u64),
        )
    };
    match &test.range {
        Some(range) => {
            let starts = (size + 1).saturating_sub((range.end - range.start) as u64);
            exits.fail_if(Predicate::LLVMIntUGE, at(&exits.builder, range.start), context.word(starts));
        }
        None => {
            exits.fail_if(Predicate::LLVMIntUGT, offset, context.word(size));
            let room = exits.builder.binary(Opcode::LLVMSub, context.word(size), offset);
            exits.fail_if(Predicate::LLVMIntUGT, size_of(&exits.builder, first), room);
        }
    }
    exits.builder.jump(exits.rest);
    let root = first.address.base.root;
    let site = match kind {
        Kind::Stack => stack::site_of(runtime, root),
        _ => globals::site_of(runtime, objects::variable_of(root)),
    };
    for located in &test.accesses {
        let builder = exits.builder_for(located);
        let facts = context.word(size << 3 | (kind as u64) << 1 | u64::from(located.access.writes));
        let arguments = [at(&builder, located.address.constant), size_of(&builder, located), facts, site];
        runtime.call(&builder, "within", &arguments);
    }
    // Only an access of no bytes can fail this test and still be right.
    match test.range {
        Some(_) => exits.builder_for(first).unreachable(),
        None => drop(exits.builder_for(first).jump(exits.rest)),
    }
}

fn size_of(builder: &Builder, located: &Located) -> Value {
    builder.resize(located.access.size, builder.context.integer(64), false)
}

/// An instruction that the optimiser has moved has no line, but what it feeds or stores may have.
fn with_line(instruction: Value) -> Value {
    let near = [vec![instruction], instruction.users(), instruction.operands()].concat().into_iter();
    let has_line = |at: &Value| at.source_location().is_some_and(|location| location.line() != 0);
    near.filter(|at| at.opcode().is_some()).find(has_line).unwrap_or(instruction)
}
