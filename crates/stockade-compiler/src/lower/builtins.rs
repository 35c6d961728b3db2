//! Intrinsics that look at the native stack get the guest's equivalent.

use anyhow::{Result, bail};
use stockade_image::abi::ThreadSlot;

use super::stack_object;
use crate::llvm::{Builder, Module, Opcode, Place, TailCall, Value};

/// glibc's `jmp_buf`, in words.
const JUMP_BUFFER_WORDS: u64 = 25;

/// A tail call would remove a frame that a function asks about: its own, or its caller's.
pub fn keep_inspected_frames(module: &Module) {
    let intrinsics =
        module.functions().into_iter().filter(|function| function.name().starts_with("llvm.returnaddress"));
    for function in intrinsics.flat_map(Value::users).map(|call| call.block().function()) {
        function
            .add_attribute(Place::Function, module.context().text_attribute("disable-tail-calls", "true"));
        for call in
            function.users().into_iter().filter(|user| user.tail_call() == TailCall::LLVMTailCallKindTail)
        {
            call.set_tail_call(TailCall::LLVMTailCallKindNone);
        }
    }
}

/// Returns whether it replaced `call`.
pub fn lower(module: &Module, call: Value) -> Result<bool> {
    let Some(name) = call.intrinsic() else { return Ok(false) };
    let (builder, context, result) = (Builder::before(call), module.context(), call.value_type());
    let stack_pointer = || builder.load_slot(ThreadSlot::StackPointer);
    let replacement = match name.trim_end_matches(".p0").trim_end_matches(".i64").trim_end_matches(".i32") {
        "frameaddress" if call.operand(0).as_integer() != Some(0) => result.zero(),
        // Programs compare these between functions, to measure the stack or find its direction.
        "frameaddress" | "addressofreturnaddress" | "eh.dwarf.cfa" | "sponentry" => frame_record(call),
        "returnaddress" => {
            builder.call_library(module, "__stockade_return_address", result, &[call.operand(0)])
        }
        "stackaddress" => stack_pointer(),
        "read_register" | "read_volatile_register" => {
            builder.cast(Opcode::LLVMPtrToInt, stack_pointer(), result)
        }
        // A trap that is merged with another, such as the one after `abort`, reports the wrong line.
        "trap" => {
            call.add_keyword("nomerge");
            return Ok(false);
        }
        "ubsantrap" => builder.call_library(module, "llvm.trap", result, &[]),
        // The builtin's buffer has five words, so it points at a real one in the frame.
        "eh.sjlj.setjmp" => {
            let buffer = stack_object(call, context.integer(64).array(JUMP_BUFFER_WORDS));
            builder.store(buffer, builder.offset(call.operand(0), 8), 8);
            let saved = builder.call_library(module, "_setjmp", result, &[buffer]);
            saved.add_keyword("returns_twice");
            saved
        }
        "eh.sjlj.longjmp" => {
            let buffer = builder.load(context.pointer(), builder.offset(call.operand(0), 8), 8);
            builder.call_library(module, "_longjmp", result, &[buffer, context.integer(32).constant(1)])
        }
        "eh.unwind.init" => call,
        "init.trampoline" => bail!(
            "it makes a trampoline for a nested function, and a guest cannot write code; pass a context pointer"
        ),
        "write_register"
        | "eh.return"
        | "localescape"
        | "experimental.stackmap"
        | "experimental.patchpoint.void" => {
            bail!("it uses llvm.{name}, which needs the native stack; build a version without it")
        }
        _ => return Ok(false),
    };
    call.replace_with(replacement);
    Ok(true)
}

/// Two words in the guest frame, where native code has the saved frame pointer and the return address.
fn frame_record(call: Value) -> Value {
    const NAME: &str = "frame.record";
    let entry = call.block().function().entry_block();
    entry
        .instructions()
        .into_iter()
        .find(|at| at.has_opcode(Opcode::LLVMAlloca) && at.name() == NAME)
        .unwrap_or_else(|| {
            let content = call.context().integer(64).array(2);
            let record = stack_object(call, content).set_alignment(16);
            record.set_name(NAME);
            Builder::after(record).store(content.zero(), record, 16);
            record
        })
}
