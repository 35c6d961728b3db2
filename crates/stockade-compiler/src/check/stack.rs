//! Gives tags to the objects on the stack, and tells the runtime when they begin and end.

use super::objects::{self, Kind, Objects, Root};
use super::runtime::{
    self, FIRST_LARGE_STACK_TAG, FIRST_STACK_TAG, LARGEST_SMALL_STACK_OBJECT, Runtime, STACK_HEADER_SIZE,
    TAG_SHIFT, VARIABLE_HEADER_SIZE,
};
use crate::llvm::{Builder, Opcode, Place, Predicate, TailCall, Value};
use crate::lower::lifetime_marker;

/// A thread cycles through this many tags. More would push the program's own data out of the cache.
const TAGS_PER_THREAD: u64 = 512;
/// Stacks that are this far apart take their tags from different parts of the table.
const STACK_SHIFT: u64 = 23;

/// An argument in memory has no room for a header, so a copy stands in for it.
pub fn copy_escaping_arguments(objects: &Objects, function: Value) {
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        if let Some(size) = objects.argument_size(parameter).filter(|_| objects.escapes(parameter)) {
            let builder = Builder::at_entry(function);
            let alignment =
                function.attribute(Place::Parameter(index), "align").map_or(1, |found| found.number());
            let copy = builder.alloca(builder.context.integer(8).array(size)).set_alignment(alignment);
            parameter.users().into_iter().for_each(|user| user.replace_operand(parameter, copy));
            builder.copy(copy, parameter, size);
        }
    }
}

/// `locals` are allocas, and addresses of thread-locals.
pub fn tag(runtime: &mut Runtime, objects: &mut Objects, function: Value, locals: &[Value]) {
    let (mut fixed, mut variable) = (Vec::new(), Vec::new());
    for &local in locals {
        match objects.root(local) {
            Root::Object { kind: Kind::Stack, size } => fixed.push((local, size)),
            Root::Object { size, .. } => tag_thread_local(runtime, objects, local, size),
            _ => variable.push(local),
        }
    }
    if !variable.is_empty() {
        tag_variable(runtime, objects, function, &variable);
    }
    if fixed.is_empty() {
        return;
    }
    let instructions = function.instructions();
    // A second return from `setjmp` may land in a scope that was left.
    let returns_twice = |at: &Value| at.is_call() && at.attribute(Place::Function, "returns_twice").is_some();
    let keeps_scopes = !instructions.iter().any(returns_twice);
    let body = instructions.iter().find(|at| !at.has_opcode(Opcode::LLVMAlloca));
    // A place that stays, as the first instruction may be a marker that goes.
    let place = Builder::before(*body.expect("a block ends in a terminator")).freeze(function);
    let builder = Builder::before(place);
    // The optimiser moves arithmetic on an address out of its scope, so the tag is the same for the whole call.
    let first_number = take_numbers(runtime, &builder, fixed.len() as u64);
    let (context, exits) = (builder.context, exits(function));
    for (index, (old, size)) in (0..).zip(fixed) {
        let (site, alignment) = (site_of(runtime, old), old.alignment().max(STACK_HEADER_SIZE));
        let padded =
            Builder::before(old).alloca(context.integer(8).array(alignment + size)).set_alignment(alignment);
        let untagged = builder.offset(padded, alignment);
        let number = builder.binary(Opcode::LLVMAdd, first_number, context.word(index));
        let tagged = with_tag(&builder, untagged, number, size > LARGEST_SMALL_STACK_OBJECT);
        let begin = |builder: &Builder| runtime.call(builder, "begin", &[tagged, context.word(size), site]);
        let end = |builder: &Builder| runtime.call(builder, "end", &[tagged]);

        let has_scope =
            keeps_scopes && old.users().into_iter().any(|user| lifetime_marker(user) == Some(true));
        for user in old.users() {
            match lifetime_marker(user) {
                None => user.replace_operand(old, tagged),
                Some(_) if !has_scope => user.erase(),
                Some(starts) => {
                    user.replace_operand(old, padded);
                    if starts { begin(&Builder::after(user)) } else { end(&Builder::before(user)) }
                }
            }
        }
        if !has_scope {
            begin(&builder);
            exits.iter().for_each(|&exit| end(&Builder::before(exit)));
        }
        objects.restore_direct_accesses(old, untagged);
        old.replace_with(untagged);
    }
    place.erase();
}

pub fn site_of(runtime: &mut Runtime, object: Value) -> Value {
    let start = object.users().into_iter().rfind(|&user| lifetime_marker(user) == Some(true));
    let function =
        if object.is_parameter() { object.parameter_function() } else { object.block().function() };
    runtime.site(start.map_or_else(|| runtime::place_of_function(function), runtime::place_of), false)
}

fn tag_thread_local(runtime: &mut Runtime, objects: &mut Objects, address: Value, size: u64) {
    let (builder, context) = (Builder::after(address), address.context());
    let (users, site) = (address.users(), super::globals::site_of(runtime, objects::variable_of(address)));
    let arguments = [address, context.word(size), site];
    let signature = context.pointer().function(&arguments.map(Value::value_type));
    let function = runtime.module.function_named(&runtime::symbol_name("thread_local"), signature);
    let tagged = builder.call(context.pointer(), function, &arguments);
    tagged.add_keyword("nounwind");
    users.into_iter().for_each(|user| user.replace_operand(address, tagged));
    objects.restore_direct_accesses(address, address);
}

fn tag_variable(runtime: &mut Runtime, objects: &mut Objects, function: Value, allocas: &[Value]) {
    let (entry, context) = (Builder::at_entry(function), function.context());
    let word = context.integer(64);
    let newest = entry.alloca(word);
    let first_other = function
        .entry_block()
        .instructions()
        .into_iter()
        .find(|at| !at.has_opcode(Opcode::LLVMAlloca) || allocas.contains(at));
    Builder::before(first_other.expect("a block ends in a terminator")).store(word.zero(), newest, 8);
    for &old in allocas {
        let (builder, alignment) = (Builder::before(old), old.alignment().max(VARIABLE_HEADER_SIZE));
        // Any count past this overflows the stack, and none up to it overflows the arithmetic.
        let (count, most) = (builder.resize(old.operand(0), word, false), context.word(1 << 32));
        let count = builder.select(builder.compare(Predicate::LLVMIntULT, count, most), count, most);
        let size =
            builder.binary(Opcode::LLVMMul, count, context.word(objects.layout.size(old.allocated_type())));
        let padded = builder.alloca(context.integer(8)).set_alignment(alignment);
        padded.set_operand(0, Builder::before(padded).binary(Opcode::LLVMAdd, size, context.word(alignment)));
        let tagged =
            with_tag(&builder, builder.offset(padded, alignment), take_numbers(runtime, &builder, 1), true);
        let site = runtime.site(runtime::place_of(old), false);
        runtime.call(&builder, "begin_variable", &[tagged, size, site, newest]);
        old.users().into_iter().filter(|&user| lifetime_marker(user).is_some()).for_each(Value::erase);
        objects.restore_direct_accesses(old, tagged);
        old.replace_with(tagged);
    }
    let is = |value: Value, start: &str| value.intrinsic().is_some_and(|name| name.starts_with(start));
    for restore in function.instructions().into_iter().filter(|&at| is(at, "stackrestore")) {
        if is(restore.operand(0), "stacksave") {
            let until = Builder::after(restore.operand(0)).load(word, newest, 8);
            runtime.call(&Builder::before(restore), "end_variables", &[newest, until]);
        }
    }
    for exit in exits(function) {
        runtime.call(&Builder::before(exit), "end_variables", &[newest, word.zero()]);
    }
}

/// Advances the thread's count of stack objects, and returns what it was.
fn take_numbers(runtime: &Runtime, builder: &Builder, count: u64) -> Value {
    let (counter, integer) = (runtime.thread_local("stack_count"), builder.context.integer(32));
    let first = builder.load(integer, counter, 4);
    builder.store(builder.binary(Opcode::LLVMAdd, first, integer.constant(count)), counter, 4);
    builder.resize(first, builder.context.integer(64), false)
}

fn with_tag(builder: &Builder, pointer: Value, number: Value, is_large: bool) -> Value {
    use Opcode::*;
    let context = builder.context;
    let with = |opcode, value, constant| builder.binary(opcode, value, context.word(constant));
    let address = with(LLVMAnd, builder.cast(LLVMPtrToInt, pointer, context.integer(64)), u32::MAX.into());
    let part = with(LLVMLShr, address, STACK_SHIFT - u64::from(TAGS_PER_THREAD.ilog2()));
    let part = with(LLVMAnd, part, FIRST_LARGE_STACK_TAG - FIRST_STACK_TAG - TAGS_PER_THREAD);
    let tag = builder.binary(LLVMOr, part, with(LLVMAnd, number, TAGS_PER_THREAD - 1));
    let tag = with(LLVMOr, tag, if is_large { FIRST_LARGE_STACK_TAG } else { FIRST_STACK_TAG });
    builder.cast(
        LLVMIntToPtr,
        builder.binary(LLVMOr, with(LLVMShl, tag, TAG_SHIFT), address),
        context.pointer(),
    )
}

/// The instructions before which the frame is no longer used. A tail call uses none of its objects.
fn exits(function: Value) -> Vec<Value> {
    let is_tail = |call: &Value| {
        matches!(call.tail_call(), TailCall::LLVMTailCallKindTail | TailCall::LLVMTailCallKindMustTail)
    };
    let ends = function.blocks().into_iter().map(|block| block.terminator());
    ends.filter(|end| matches!(end.opcode(), Some(Opcode::LLVMRet | Opcode::LLVMResume)))
        .map(|end| end.previous().filter(|call| is_tail(call) && call.is_function_call()).unwrap_or(end))
        .collect()
}
