//! Prepares computed gotos and switches for the bounds-checked jump that confinement makes of them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::link::JUMPS_SECTION;
use crate::llvm::{Builder, Module, Opcode, Value};

/// For each function with a computed goto, the length of its label table.
pub type LabelCounts = FxHashMap<String, usize>;

pub fn label_table_name(function: &str) -> String {
    format!("__stockade_labels.{function}")
}

/// Turns the address of each label into its position in a table. Position 0 is null, and traps.
pub fn number_labels(module: &Module) -> LabelCounts {
    let pointer = module.context().pointer();
    let mut counts = LabelCounts::default();
    for function in module.defined_functions() {
        let blocks = function.blocks();
        let gotos: Vec<_> =
            blocks.iter().filter(|block| block.terminator().has_opcode(Opcode::LLVMIndirectBr)).collect();
        let targets: FxHashSet<_> = gotos.iter().flat_map(|block| block.successors()).collect();
        let mut table = vec![pointer.zero()];
        for &block in &blocks {
            if let Some(address) = block.as_value().users().into_iter().find(|user| user.is_block_address()) {
                address.replace_uses(pointer.constant_address(table.len() as u64));
                table.push(if targets.contains(&block) { block.address() } else { pointer.zero() });
            }
        }
        if !gotos.is_empty() {
            let variable =
                module.add_variable(&label_table_name(&function.name()), pointer.array(table.len() as u64));
            variable.set_initialiser(pointer.constant_array(&table));
            variable.set_alignment(8).set_section(&format!("{JUMPS_SECTION}.labels.{}", counts.len()));
            counts.insert(function.name(), table.len());
        }
    }
    counts
}

/// Keeps the operand of an indirect branch in a register, and the table lookup at the branch.
pub fn pin_operand(branch: Value) {
    match branch.opcode() {
        Some(Opcode::LLVMIndirectBr) => {
            branch.set_operand(0, opaque_copy(&Builder::before(branch), branch.operand(0)))
        }
        // LLVM would hoist the lookup out of a loop in which the operand does not change.
        Some(Opcode::LLVMSwitch)
            if may_use_table(branch) && !is_computed_here(branch.operand(0), branch, 4) =>
        {
            let (builder, operand) = (Builder::before(branch), branch.operand(0));
            let narrow = operand.value_type();
            let wide = builder.context.integer(if narrow.integer_bits() <= Some(32) { 32 } else { 64 });
            let copy = opaque_copy(&builder, builder.resize(operand, wide, false));
            branch.set_operand(0, builder.resize(copy, narrow, false));
        }
        _ => {}
    }
}

fn may_use_table(switch: Value) -> bool {
    const FEWEST_TABLE_ENTRIES: usize = 4;
    switch.block().successors().len() > FEWEST_TABLE_ENTRIES
        && switch.operand(0).value_type().integer_bits() <= Some(64)
}

/// Whether `value` surely is made anew each time the block of `user` runs.
fn is_computed_here(value: Value, user: Value, depth: u32) -> bool {
    use Opcode::*;
    let Some(opcode) = value.opcode().filter(|_| depth > 0 && value.block() == user.block()) else {
        return false;
    };
    match opcode {
        LLVMLoad | LLVMPHI => true,
        LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFreeze | LLVMAdd | LLVMSub | LLVMAnd | LLVMLShr | LLVMAShr => {
            is_computed_here(value.operand(0), user, depth - 1)
        }
        _ => value.is_function_call(),
    }
}

fn opaque_copy(builder: &Builder, value: Value) -> Value {
    let content = value.value_type();
    builder.call(content, content.function(&[content]).inline_assembly("", "=r,0"), &[value])
}
