//! Programs measure the stack, and ask which stack they are on, by comparing the address of a local with one
//! of another object. Tags must stay out of that.

use super::address::Address;
use crate::llvm::{Builder, DataLayout, Opcode, Predicate, TypeKind, Value};

pub fn compare_by_address(layout: DataLayout, function: Value) {
    for instruction in function.instructions().into_iter().filter(|&at| measures_stack(layout, at)) {
        let builder = Builder::before(instruction);
        for (index, operand) in (0..).zip(instruction.operands()) {
            instruction.set_operand(index, address_of(&builder, operand));
        }
    }
}

/// Only for the forms that make no sense within one object. The others may need all 64 bits.
fn measures_stack(layout: DataLayout, instruction: Value) -> bool {
    let orders = instruction.has_opcode(Opcode::LLVMICmp)
        && !matches!(instruction.predicate(), Predicate::LLVMIntEQ | Predicate::LLVMIntNE);
    if !(orders || instruction.has_opcode(Opcode::LLVMSub)) {
        return false;
    }
    let operands = [0, 1].map(|index| instruction.operand(index));
    let ty = operands[0].value_type();
    if layout.bits(ty) != 64 || ty.vector_length().is_some() {
        return false;
    }
    let [left, right] = operands.map(|operand| {
        let is_cast = operand.operation() == Some(Opcode::LLVMPtrToInt);
        Address::of(layout, if is_cast { operand.operand(0) } else { operand })
    });
    let is_local = |address: &Address| address.base.root.has_opcode(Opcode::LLVMAlloca);
    let is_number = |address: &Address| address.base.root.is_constant() && !address.base.root.is_variable();
    let is_only_compared = || instruction.users().iter().all(|user| user.has_opcode(Opcode::LLVMICmp));
    let is_in_region =
        !orders && is_local(&left) && left.base.terms.is_empty() && left.constant == 0 && is_only_compared();
    let is_with_global = |local, other: &Address| orders && is_local(local) && other.base.root.is_variable();
    !is_number(&left)
        && !is_number(&right)
        && (is_marker(layout, left.base.root)
            || is_marker(layout, right.base.root)
            || is_in_region
            || is_with_global(&left, &right)
            || is_with_global(&right, &left))
}

/// A scalar local, or the frame itself.
fn is_marker(layout: DataLayout, root: Value) -> bool {
    if !root.has_opcode(Opcode::LLVMAlloca) {
        return root.intrinsic().is_some_and(|name| name.starts_with("frameaddress"));
    }
    let content = root.allocated_type();
    content.kind() != TypeKind::LLVMArrayTypeKind
        && layout.size(content) <= 8
        && root.operand(0).as_integer() == Some(1)
}

/// The low half of a pointer or an integer, in the same type.
fn address_of(builder: &Builder, value: Value) -> Value {
    let (word, ty) = (builder.context.integer(64), value.value_type());
    let bits = if ty == word { value } else { builder.cast(Opcode::LLVMPtrToInt, value, word) };
    let address = builder.binary(Opcode::LLVMAnd, bits, word.constant(u32::MAX.into()));
    if ty == word { address } else { builder.cast(Opcode::LLVMIntToPtr, address, ty) }
}
