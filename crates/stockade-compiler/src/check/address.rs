//! An address as a pointer plus what is added to it.

use crate::llvm::{Builder, DataLayout, Opcode, TypeKind, Value};

/// An offset or a size from here on counts as unknown, so that no sum of them can overflow.
pub const FAR: i64 = 1 << 40;
/// How many operations deep the search for a value's range goes.
const RANGE_DEPTH: u32 = 4;

#[derive(Clone)]
pub struct Address {
    pub base: Base,
    pub constant: i64,
}

/// Addresses with the same base are a known distance apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Base {
    /// The pointer that the arithmetic starts from.
    pub root: Value,
    /// Each index, and the bytes that it counts in.
    pub terms: Vec<(Value, i64)>,
}

impl Address {
    pub fn of(layout: DataLayout, pointer: Value) -> Self {
        let mut address = Self { base: Base { root: pointer, terms: Vec::new() }, constant: 0 };
        // An integer that is added to null is a pointer in its own right.
        while is_step(address.base.root) && !address.base.root.operand(0).is_zero_or_undefined() {
            address.add_step(layout, address.base.root);
        }
        address
    }

    /// What one `getelementptr` adds, if that is constant.
    pub fn constant_step(layout: DataLayout, step: Value) -> Option<i64> {
        let mut address = Self { base: Base { root: step, terms: Vec::new() }, constant: 0 };
        address.add_step(layout, step);
        address.base.terms.is_empty().then_some(address.constant)
    }

    /// The distance from the root.
    pub fn offset(&self, builder: &Builder) -> Value {
        let word = builder.context.integer(64);
        self.base.terms.iter().fold(word.constant(self.constant as u64), |sum, &(index, scale)| {
            // A constant expression would be replaced when a global in it gets its tag.
            let index = if index.is_constant() { builder.freeze(index) } else { index };
            let bytes = builder.binary(
                Opcode::LLVMMul,
                builder.resize(index, word, true),
                word.constant(scale as u64),
            );
            builder.binary(Opcode::LLVMAdd, bytes, sum)
        })
    }

    fn add_step(&mut self, layout: DataLayout, step: Value) {
        let (mut indexed, operands) = (step.indexed_type(), step.operands());
        self.add_index(operands.get(1).copied(), layout.size(indexed));
        for &index in operands.iter().skip(2) {
            if let (TypeKind::LLVMStructTypeKind, Some(field)) = (indexed.kind(), index.as_integer()) {
                self.constant = self.constant.wrapping_add_unsigned(layout.field_offset(indexed, field));
                indexed = indexed.fields()[field as usize];
            } else {
                indexed = indexed.element();
                self.add_index(Some(index), layout.size(indexed));
            }
        }
        self.base.root = operands[0];
    }

    fn add_index(&mut self, index: Option<Value>, scale: u64) {
        let (Some(mut index), scale) = (index, scale as i64) else { return };
        while index.has_opcode(Opcode::LLVMAdd)
            && index.value_type().integer_bits() == Some(64)
            && let Some(addend) = index.operand(1).as_signed()
        {
            self.constant = self.constant.wrapping_add(addend.wrapping_mul(scale));
            index = index.operand(0);
        }
        match index.as_signed() {
            Some(count) => self.constant = self.constant.wrapping_add(count.wrapping_mul(scale)),
            None => self.base.terms.push((index, scale)),
        }
    }
}

impl Base {
    /// The most that the terms can add, if they never subtract.
    pub fn reach(&self) -> Option<i64> {
        self.terms.iter().try_fold(0i64, |sum, &(index, scale)| {
            let bits = index.value_type().integer_bits().filter(|&bits| bits <= 64)?;
            let most =
                Some(highest(index, RANGE_DEPTH)).filter(|most| most >> (bits - 1) == 0 && scale >= 0)?;
            sum.checked_add((most as i64).checked_mul(scale)?)
        })
    }
}

/// Whether `value` is a `getelementptr` of one pointer, and not of a vector.
pub fn is_step(value: Value) -> bool {
    value.operation() == Some(Opcode::LLVMGetElementPtr) && value.value_type().vector_length().is_none()
}

/// An upper limit of an integer, taken as unsigned.
fn highest(value: Value, depth: u32) -> u64 {
    let Some(bits) = value.value_type().integer_bits().filter(|&bits| bits <= 64) else { return u64::MAX };
    let (all, of) = (u64::MAX >> (64 - bits), |index| highest(value.operand(index), depth - 1));
    let shift = || value.operand(1).as_integer().filter(|&shift| shift < 64);
    let most = match value.opcode().filter(|_| depth > 0) {
        Some(Opcode::LLVMZExt | Opcode::LLVMTrunc) => Some(of(0)),
        Some(Opcode::LLVMAnd) => Some(of(0).min(of(1))),
        Some(Opcode::LLVMOr | Opcode::LLVMXor) => {
            Some(u64::MAX.checked_shr((of(0) | of(1)).leading_zeros()).unwrap_or(0))
        }
        Some(Opcode::LLVMLShr) => Some(of(0) >> shift().unwrap_or(0)),
        Some(Opcode::LLVMShl) => shift().and_then(|shift| of(0).checked_mul(1 << shift)),
        Some(Opcode::LLVMAdd) => of(0).checked_add(of(1)),
        Some(Opcode::LLVMMul) => of(0).checked_mul(of(1)),
        Some(Opcode::LLVMURem) => of(1).checked_sub(1),
        Some(Opcode::LLVMSelect) => Some(of(1).max(of(2))),
        Some(Opcode::LLVMCall) if value.intrinsic().is_some_and(|name| name.starts_with("umin.")) => {
            Some(of(0).min(of(1)))
        }
        _ => value.as_integer(),
    };
    most.map_or(all, |most| most.min(all))
}
