//! Operations that the back end would do by indexing a temporary on the native stack.

use super::stack_object;
use crate::llvm::{Builder, DataLayout, Opcode, Predicate, Type, Value};

/// The widest shift that the back end does in registers.
const WIDEST_DIRECT_SHIFT: u32 = 128;

/// Returns whether it replaced `instruction`.
pub fn lower(layout: DataLayout, instruction: Value) -> bool {
    use Opcode::*;
    let is_wide = instruction.value_type().integer_bits() > Some(WIDEST_DIRECT_SHIFT);
    let operand = |index| instruction.operand(index);
    let builder = || Builder::before(instruction);
    let replacement = match instruction.opcode() {
        Some(LLVMExtractElement) if operand(1).as_integer().is_none() => {
            let (builder, spilled) = (builder(), SpilledVector::new(layout, instruction, operand(0)));
            let element = builder.load(spilled.stored.element(), spilled.address(&builder, operand(1)), 1);
            convert(&builder, element, instruction.value_type())
        }
        Some(LLVMInsertElement) if operand(2).as_integer().is_none() => {
            let (builder, spilled) = (builder(), SpilledVector::new(layout, instruction, operand(0)));
            builder.store(
                convert(&builder, operand(1), spilled.stored.element()),
                spilled.address(&builder, operand(2)),
                1,
            );
            spilled.reload(&builder, instruction.value_type())
        }
        Some(opcode @ (LLVMShl | LLVMLShr | LLVMAShr)) if is_wide && !operand(1).is_constant() => {
            shift_in_steps(&builder(), opcode, operand(0), operand(1))
        }
        Some(LLVMCall) => match instruction.intrinsic() {
            Some(name) if is_wide && name.starts_with("fsh") && !operand(2).is_constant() => {
                funnel_shift(&builder(), name.starts_with("fshl"), operand(0), operand(1), operand(2))
            }
            Some(name) if name.starts_with("experimental.vector.compress") => compress(
                &builder(),
                SpilledVector::new(layout, instruction, operand(2)),
                operand(0),
                operand(1),
            ),
            _ => return false,
        },
        _ => return false,
    };
    instruction.replace_with(replacement);
    true
}

/// A copy of a vector in the guest frame, with elements of whole bytes.
struct SpilledVector {
    object: Value,
    stored: Type,
    length: u32,
}

impl SpilledVector {
    fn new(layout: DataLayout, user: Value, vector: Value) -> Self {
        let (builder, element) = (Builder::before(user), vector.value_type().element());
        let length = vector.value_type().vector_length().unwrap_or(1);
        let widened = element
            .integer_bits()
            .map_or(element, |_| builder.context.integer(8 * layout.size(element) as u32));
        let stored = widened.vector(length);
        // An index that is out of range gives an undefined result, but must not touch other objects.
        let object = stack_object(user, widened.array(length.next_power_of_two().into())).set_alignment(16);
        builder.store(convert(&builder, vector, stored), object, 16);
        Self { object, stored, length }
    }

    fn address(&self, builder: &Builder, index: Value) -> Value {
        let index = builder.resize(builder.freeze(index), builder.context.integer(64), false);
        let mask = builder.context.word((self.length.next_power_of_two() - 1).into());
        builder.element_address(
            self.stored.element(),
            self.object,
            builder.binary(Opcode::LLVMAnd, index, mask),
        )
    }

    fn reload(&self, builder: &Builder, as_type: Type) -> Value {
        convert(builder, builder.load(self.stored, self.object, 16), as_type)
    }
}

fn convert(builder: &Builder, value: Value, to: Type) -> Value {
    if value.value_type() == to { value } else { builder.resize(value, to, false) }
}

/// Writes the chosen lanes of `vector` over the first ones of `result`.
fn compress(builder: &Builder, result: SpilledVector, vector: Value, mask: Value) -> Value {
    let (word, element) = (builder.context.integer(64), result.stored.element());
    (0..result.length).fold(word.zero(), |count, lane| {
        let (is_chosen, address) = (builder.extract_element(mask, lane), result.address(builder, count));
        let chosen = convert(builder, builder.extract_element(vector, lane), element);
        builder.store(builder.select(is_chosen, chosen, builder.load(element, address, 1)), address, 1);
        builder.binary(Opcode::LLVMAdd, count, builder.resize(is_chosen, word, false))
    });
    result.reload(builder, vector.value_type())
}

/// One constant shift for each bit of the amount.
fn shift_in_steps(builder: &Builder, opcode: Opcode, value: Value, amount: Value) -> Value {
    let (wide, word) = (value.value_type(), builder.context.integer(64));
    let amount = builder.resize(amount, word, false);
    let steps =
        (0..u32::BITS).map(|bit| 1u64 << bit).take_while(|&step| Some(step as u32) < wide.integer_bits());
    steps.fold(value, |value, step| {
        let bit = builder.binary(Opcode::LLVMAnd, amount, word.constant(step));
        let shifted = builder.binary(opcode, value, wide.constant(step));
        builder.select(builder.compare(Predicate::LLVMIntNE, bit, word.zero()), shifted, value)
    })
}

fn funnel_shift(builder: &Builder, leftwards: bool, high: Value, low: Value, amount: Value) -> Value {
    let narrow = high.value_type();
    let bits = narrow.integer_bits().unwrap_or_default();
    let double = builder.context.integer(2 * bits);
    let high =
        builder.binary(Opcode::LLVMShl, builder.resize(high, double, false), double.constant(bits.into()));
    let both = builder.binary(Opcode::LLVMOr, high, builder.resize(low, double, false));
    // The low word decides the remainder, because LLVM has funnel shifts only for widths that are powers of two.
    let width = builder.context.word(bits.into());
    let amount = builder.binary(Opcode::LLVMURem, builder.resize(amount, width.value_type(), false), width);
    let amount = if leftwards { builder.binary(Opcode::LLVMSub, width, amount) } else { amount };
    builder.resize(shift_in_steps(builder, Opcode::LLVMLShr, both, amount), narrow, false)
}
