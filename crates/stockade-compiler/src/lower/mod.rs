//! Rewrites optimised IR so that LLVM's back end keeps nothing on the native stack but return
//! addresses and spills, and takes the address of neither.

mod branches;
mod builtins;
mod calls;
mod convention;
mod frame;
mod frame_layout;
mod library_calls;
mod symbols;
mod temporaries;

use anyhow::{Context as _, Result};
use stockade_image::abi::ThreadSlot;

use crate::llvm::{Builder, Module, Place, TargetMachine, Value};
use crate::prepare::names;
use crate::processor::Processor;
pub use branches::{LabelCounts, label_table_name};
use convention::Convention;
pub use frame::fixed_object;
pub use frame_layout::lifetime_marker;
pub use symbols::bind_locally;

/// The steps that need the whole program.
pub fn lower_symbols(module: &Module) -> LabelCounts {
    builtins::keep_inspected_frames(module);
    symbols::list_constructors(module);
    symbols::assign_sections(module);
    branches::number_labels(module)
}

/// The steps that take one function at a time.
pub fn lower_functions(module: &Module, processor: &Processor, machine: &TargetMachine) -> Result<()> {
    for function in module.defined_functions() {
        constrain_back_end(function);
    }
    // The back end would run these itself, too late for the stack objects and calls that they add.
    machine.run_passes(
        module,
        "require<libcall-lowering-info>,function(unreachableblockelim,atomic-expand,expand-ir-insts<O2>)",
    )?;
    let convention = Convention { layout: module.data_layout(), vector_bits: processor.vector_bits() };
    for function in module.defined_functions() {
        let name = function.name();
        lower_function(module, convention, function).with_context(|| names::cannot_confine(&name))?;
    }
    Ok(())
}

fn lower_function(module: &Module, convention: Convention, function: Value) -> Result<()> {
    for instruction in function.instructions() {
        branches::pin_operand(instruction);
        let _replaced = builtins::lower(module, instruction)?
            || library_calls::lower(module, instruction)?
            || temporaries::lower(convention.layout, instruction);
    }
    let (function, needs) = calls::lower(module, convention, function)?;
    frame::lower(convention.layout, function, &needs);
    Ok(())
}

fn constrain_back_end(function: Value) {
    function.remove_keyword(Place::Function, "optnone");
    function.add_keyword("noredzone");
    // The second makes every thread-local access start from `%fs:0`, which is a thread slot.
    for key in ["no-realign-stack", "indirect-tls-seg-refs"] {
        function.add_attribute(Place::Function, function.context().text_attribute(key, ""));
    }
    // Testing one bit of the result would select `bts`, whose reach the verifier cannot bound.
    for atomic in function.instructions().into_iter().filter(|at| at.is_bitwise_atomic() && at.is_used()) {
        if !atomic.operand(1).is_constant() {
            let frozen = Builder::after(atomic).freeze(atomic);
            atomic.replace_uses(frozen);
            frozen.set_operand(0, atomic);
        }
    }
}

impl Builder {
    fn load_slot(&self, slot: ThreadSlot) -> Value {
        self.load(self.context.pointer(), self.slot_address(slot), 8)
    }

    fn set_stack_pointer(&self, pointer: Value) {
        self.store(pointer, self.slot_address(ThreadSlot::StackPointer), 8);
    }

    fn slot_address(&self, slot: ThreadSlot) -> Value {
        const FS_ADDRESS_SPACE: u32 = 257;
        self.context.pointer_in(FS_ADDRESS_SPACE).constant_address(slot.placeholder().into())
    }

    /// Calls the sysroot's function `name`.
    fn call_library(
        &self,
        module: &Module,
        name: &str,
        result: crate::llvm::Type,
        arguments: &[Value],
    ) -> Value {
        let parameters: Vec<_> = arguments.iter().map(|argument| argument.value_type()).collect();
        let call = self.call(result, module.function_named(name, result.function(&parameters)), arguments);
        // Otherwise the back end would recognise the name, and undo the lowering.
        call.add_keyword("nobuiltin");
        call.add_keyword("nounwind");
        call
    }
}

/// A new stack object in the function that holds `instruction`.
fn stack_object(instruction: Value, content: crate::llvm::Type) -> Value {
    Builder::at_entry(instruction.block().function()).alloca(content)
}
