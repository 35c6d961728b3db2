//! Applies the guest's calling convention: afterwards each signature fits in registers, and none is variadic.

use anyhow::{Result, bail};
use stockade_image::abi::ThreadSlot;

use super::convention::{
    Assignment, Convention, INTEGER_REGISTERS, Location, STACK_ALIGNMENT, VECTOR_REGISTERS,
};
use super::frame::FrameNeeds;
use super::stack_object;
use crate::check::is_runtime_function;
use crate::llvm::{Builder, Module, Opcode, Place, TailCall, Value};

/// Each would put its argument in a register of its own.
const SPECIAL_REGISTERS: &[&str] = &["inreg", "nest", "swiftasync", "swiftself"];
const NATIVE_STACK_ARGUMENTS: &[&str] = &["inalloca", "preallocated", "swifterror"];

/// What the body of a function gets from its caller, besides its own parameters.
struct Incoming {
    stack_pointer: Value,
    result_address: Option<Value>,
    /// For a variadic function, the argument registers that its named parameters leave.
    spare_registers: Vec<Value>,
}

/// Returns the function, or the one that has replaced it.
pub fn lower(module: &Module, convention: Convention, function: Value) -> Result<(Value, FrameNeeds)> {
    let calls: Vec<_> =
        function.instructions().into_iter().filter(|instruction| instruction.is_function_call()).collect();
    let (signature, parameters) = (function.content_type(), function.parameters());
    use_plain_convention(function, signature.is_variadic(), parameters.len())?;
    let assignment = convention.assign(function, signature, &parameters);
    let stack_pointer = Builder::at_entry(function).load_slot(ThreadSlot::StackPointer);
    let mut incoming = Incoming { stack_pointer, result_address: None, spare_registers: Vec::new() };
    let is_changed = assignment.uses_memory() || signature.is_variadic();
    let function = if is_changed { redefine(module, function, &assignment, &mut incoming) } else { function };

    let mut needs = FrameNeeds {
        entry_stack_pointer: stack_pointer,
        outgoing_size: 0,
        outgoing_alignment: STACK_ALIGNMENT,
    };
    for call in calls {
        let (signature, arguments) = (call.call_signature(), call.arguments());
        use_plain_convention(call, signature.is_variadic(), arguments.len())?;
        let assignment = convention.assign(call, signature, &arguments);
        if assignment.uses_memory() || signature.is_variadic() {
            rewrite_call(call, &assignment, &incoming, &mut needs);
        }
    }
    if let Some(address) = incoming.result_address {
        return_through(function, address);
    }
    Ok((function, needs))
}

fn use_plain_convention(site: Value, is_variadic: bool, count: usize) -> Result<()> {
    if is_variadic && site.uses_windows_convention() {
        bail!("it has variable arguments in the Windows convention; remove ms_abi");
    }
    let is_check = is_runtime_function(if site.is_function() { site } else { site.callee() });
    if !(is_check && site.keeps_registers()) {
        site.use_c_convention();
    }
    for place in (0..count).map(Place::Parameter) {
        if let Some(keyword) =
            NATIVE_STACK_ARGUMENTS.iter().find(|keyword| site.attribute(place, keyword).is_some())
        {
            bail!(
                "it passes an argument as `{keyword}`, which needs the native stack; use the C calling convention"
            );
        }
        SPECIAL_REGISTERS.iter().for_each(|keyword| site.remove_keyword(place, keyword));
    }
    Ok(())
}

fn redefine(module: &Module, old: Value, assignment: &Assignment, incoming: &mut Incoming) -> Value {
    let (context, old_parameters, kept) = (module.context(), old.parameters(), assignment.in_registers());
    let hidden = usize::from(assignment.result_in_memory);
    let mut types = vec![context.pointer(); hidden];
    types.extend(kept.iter().map(|&index| old_parameters[index].value_type()));
    if old.content_type().is_variadic() {
        types.extend((assignment.used.integer..INTEGER_REGISTERS).map(|_| context.integer(64)));
        types.extend((assignment.used.vector..VECTOR_REGISTERS).map(|_| context.float().vector(4)));
    }
    let result = if assignment.result_in_memory { context.void() } else { old.content_type().result() };
    let new = module.add_function("", result.function(&types));
    new.take_body(old);
    copy_attributes(new, old, assignment);

    let parameters = new.parameters();
    let builder = Builder::after(incoming.stack_pointer);
    let mut in_registers = parameters[hidden..].iter();
    for (parameter, location) in old_parameters.into_iter().zip(&assignment.locations) {
        parameter.replace_uses(match *location {
            Location::Registers => *in_registers.next().expect("each kept parameter has a new one"),
            Location::Memory { offset } => {
                builder.load(parameter.value_type(), builder.offset(incoming.stack_pointer, offset), 8)
            }
            Location::Pointee { offset, .. } => builder.offset(incoming.stack_pointer, offset),
        });
    }
    incoming.result_address = parameters[..hidden].first().copied();
    incoming.spare_registers = in_registers.copied().collect();
    new.supersede(old);
    start_argument_lists(new, assignment, incoming);
    new
}

fn copy_attributes(new: Value, old: Value, assignment: &Assignment) {
    new.copy_attributes(Place::Function, old, Place::Function);
    // They speak of memory effects and of parameters by position, and both have changed.
    ["memory", "allocsize", "speculatable"]
        .into_iter()
        .for_each(|keyword| new.remove_keyword(Place::Function, keyword));
    if !assignment.result_in_memory {
        new.copy_attributes(Place::Result, old, Place::Result);
    }
    for (position, index) in assignment.in_registers().into_iter().enumerate() {
        let place = Place::Parameter(position + usize::from(assignment.result_in_memory));
        new.copy_attributes(place, old, Place::Parameter(index));
        if assignment.result_in_memory {
            new.remove_keyword(place, "returned");
        }
    }
}

/// Fills each `va_list` as System V lays it out.
fn start_argument_lists(function: Value, assignment: &Assignment, incoming: &Incoming) {
    let is_start = |call: &Value| call.intrinsic().is_some_and(|name| name.starts_with("va_start"));
    let starts: Vec<_> = function.instructions().into_iter().filter(is_start).collect();
    if starts.is_empty() {
        return;
    }
    // A `va_list` outside the frame still points into it.
    for call in
        function.instructions().into_iter().filter(|call| call.tail_call() == TailCall::LLVMTailCallKindTail)
    {
        call.set_tail_call(TailCall::LLVMTailCallKindNone);
    }
    let integer_offset = |register| 8 * register;
    let vector_offset = |register| integer_offset(INTEGER_REGISTERS) + 16 * register;
    let builder = Builder::after(incoming.stack_pointer);
    let saved =
        builder.alloca(builder.context.integer(8).array(vector_offset(VECTOR_REGISTERS))).set_alignment(16);
    let integer_offsets = (assignment.used.integer..INTEGER_REGISTERS).map(integer_offset);
    let offsets = integer_offsets.chain((assignment.used.vector..VECTOR_REGISTERS).map(vector_offset));
    for (&register, offset) in incoming.spare_registers.iter().zip(offsets) {
        builder.store(register, builder.offset(saved, offset), 8);
    }
    for start in starts {
        let (builder, list) = (Builder::before(start), start.operand(0));
        let number = |value| builder.context.integer(32).constant(value);
        for (offset, field) in [
            (0, number(integer_offset(assignment.used.integer))),
            (4, number(vector_offset(assignment.used.vector))),
            (8, builder.offset(incoming.stack_pointer, assignment.memory_size)),
            (16, saved),
        ] {
            builder.store(field, builder.offset(list, offset), 4);
        }
        start.erase();
    }
}

fn rewrite_call(old: Value, assignment: &Assignment, incoming: &Incoming, needs: &mut FrameNeeds) {
    let (builder, arguments, result_type) = (Builder::before(old), old.arguments(), old.value_type());
    let must_tail = old.tail_call() == TailCall::LLVMTailCallKindMustTail;
    if !must_tail {
        needs.outgoing_size = needs.outgoing_size.max(assignment.memory_size);
        needs.outgoing_alignment = needs.outgoing_alignment.max(assignment.memory_alignment);
    }
    // A guaranteed tail call has its caller's signature, so it can take over the caller's memory.
    let area = if must_tail { incoming.stack_pointer } else { builder.load_slot(ThreadSlot::StackPointer) };
    store_arguments(old, assignment, area, must_tail);

    let result_address = assignment.result_in_memory.then(|| {
        incoming.result_address.filter(|_| must_tail).unwrap_or_else(|| stack_object(old, result_type))
    });
    let mut passed: Vec<_> = result_address
        .into_iter()
        .chain(assignment.in_registers().into_iter().map(|index| arguments[index]))
        .collect();
    if must_tail {
        passed.extend(&incoming.spare_registers);
    }
    let new_result = if assignment.result_in_memory { builder.context.void() } else { result_type };
    let (new, after) = if old.has_opcode(Opcode::LLVMInvoke) {
        let (block, successors) = (old.block(), old.block().successors());
        let returned = block.new_after();
        successors[0].redirect_phis(block, Some(returned));
        let jump = Builder::at_end(returned).located_at(old).jump(successors[0]);
        (builder.invoke(new_result, old.callee(), &passed, returned, successors[1]), Builder::before(jump))
    } else {
        (builder.call(new_result, old.callee(), &passed), Builder::before(old))
    };
    copy_attributes(new, old, assignment);
    // With another signature, the call no longer shares the attributes of the function that it names.
    for keyword in ["returns_twice", "nounwind", "noreturn"] {
        old.attribute(Place::Function, keyword)
            .into_iter()
            .for_each(|found| new.add_attribute(Place::Function, found));
    }
    if must_tail || !assignment.uses_memory() {
        new.set_tail_call(old.tail_call());
    }
    old.replace_with(match result_address {
        Some(_) if must_tail => result_type.poison(),
        Some(address) => after.load(result_type, address, 1),
        None => new,
    });
}

fn store_arguments(call: Value, assignment: &Assignment, area: Value, overlaps_sources: bool) {
    let builder = Builder::before(call);
    let mut arguments = call.arguments();
    for (argument, location) in arguments.iter_mut().zip(&assignment.locations) {
        if overlaps_sources && let Location::Pointee { size, .. } = *location {
            let copy = stack_object(call, builder.context.integer(8).array(size));
            builder.copy(copy, *argument, size);
            *argument = copy;
        }
    }
    for (index, (argument, location)) in arguments.into_iter().zip(&assignment.locations).enumerate() {
        match *location {
            Location::Registers => {}
            Location::Memory { offset } => {
                // A callee with another idea of the type reads an `int`, as it would natively.
                let is_narrow = argument.value_type().integer_bits().is_some_and(|bits| bits < 32);
                let signed = call.attribute(Place::Parameter(index), "signext").is_some();
                let value = if is_narrow {
                    builder.resize(argument, builder.context.integer(32), signed)
                } else {
                    argument
                };
                builder.store(value, builder.offset(area, offset), 8);
            }
            Location::Pointee { offset, size } => builder.copy(builder.offset(area, offset), argument, size),
        }
    }
}

fn return_through(function: Value, address: Value) {
    for exit in function
        .blocks()
        .into_iter()
        .map(|block| block.terminator())
        .filter(|last| last.has_opcode(Opcode::LLVMRet))
    {
        let builder = Builder::before(exit);
        if exit.previous().is_none_or(|before| before.tail_call() != TailCall::LLVMTailCallKindMustTail) {
            builder.store(exit.operand(0), address, 1);
        }
        builder.finish(None);
        exit.erase();
    }
}
