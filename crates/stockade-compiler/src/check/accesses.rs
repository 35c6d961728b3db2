//! The bytes that an instruction reads and writes.

use crate::llvm::{Builder, DataLayout, Module, Opcode, Place, Predicate, Value};

#[derive(Clone, Copy)]
pub struct Access {
    pub instruction: Value,
    pub pointer: Value,
    /// Which operand of the instruction `pointer` is, if it is one.
    pub operand: Option<u32>,
    /// An integer, which is often constant.
    pub size: Value,
    pub writes: bool,
}

/// Those whose address is an operand, and whose size needs no computing.
pub fn plain(layout: DataLayout, instruction: Value) -> Vec<Access> {
    let access = |operand, size, writes| Access {
        instruction,
        pointer: instruction.operand(operand),
        operand: Some(operand),
        size,
        writes,
    };
    let size_of = |value: Value| instruction.context().word(layout.stored_size(value.value_type()));
    let mut accesses = match instruction.opcode() {
        Some(Opcode::LLVMLoad) => vec![access(0, size_of(instruction), false)],
        Some(Opcode::LLVMStore) => vec![access(1, size_of(instruction.operand(0)), true)],
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
            vec![access(0, size_of(instruction.operand(1)), true)]
        }
        _ if !instruction.is_call() => Vec::new(),
        _ => match block_operation(instruction) {
            Some("memset") => vec![access(0, instruction.operand(2), true)],
            Some(name) => {
                vec![
                    access(1, instruction.operand(2), false),
                    access(0, instruction.operand(2), name != "memcmp"),
                ]
            }
            None if instruction.intrinsic().is_some_and(|name| name.contains(".ldu.dq")) => {
                vec![access(0, size_of(instruction), false)]
            }
            None => (0..instruction.arguments().len())
                .filter_map(|index| {
                    let copied = instruction.attribute(Place::Parameter(index), "byval")?.carried_type();
                    Some(access(index as u32, instruction.context().word(layout.size(copied)), false))
                })
                .collect(),
        },
    };
    accesses.retain(|access| access.pointer.value_type() == instruction.context().pointer());
    accesses
}

/// The name of the C function that does what `call` does, if the back end may write it out in place.
pub fn block_operation(call: Value) -> Option<&'static str> {
    if let Some(name) = call.intrinsic() {
        return ["memcpy", "memmove", "memset"].into_iter().find(|start| name.starts_with(start));
    }
    let (callee, arguments) = (call.callee(), call.arguments());
    let compares = callee.is_function()
        && callee.is_declaration()
        && matches!(arguments[..], [_, _, size] if size.as_integer().is_some())
        && matches!(callee.name().as_str(), "memcmp" | "bcmp");
    compares.then_some("memcmp")
}

/// Those of a vector instruction with a mask. Writes the code that finds them before it.
pub fn masked(module: &Module, instruction: Value) -> Vec<Access> {
    let Some(name) = instruction.intrinsic() else { return Vec::new() };
    let is = |part: &str| name.contains(part);
    let (operand, builder) = (|index| instruction.operand(index), Builder::before(instruction));
    let lanes = |data: Value, mask: Value| {
        let writes = data != instruction;
        let size = module.data_layout().stored_size(data.value_type().scalar());
        let count = data.value_type().vector_length().unwrap_or(1);
        Lanes { module, builder: &builder, instruction, mask, count, size, writes }
    };
    match () {
        () if is("masked.load.") => lanes(instruction, operand(1)).in_place(operand(0)),
        () if is("masked.store.") => lanes(operand(0), operand(2)).in_place(operand(1)),
        () if is("masked.expandload.") => lanes(instruction, operand(1)).packed(operand(0)),
        () if is("masked.compressstore.") => lanes(operand(0), operand(2)).packed(operand(1)),
        () if is("masked.gather.") => lanes(instruction, operand(1)).scattered(operand(0)),
        () if is("masked.scatter.") => lanes(operand(0), operand(2)).scattered(operand(1)),
        () if !name.starts_with("x86.") => Vec::new(),
        () if is(".maskload.") => lanes(instruction, operand(1)).in_place(operand(0)),
        () if is(".maskstore.") => lanes(operand(2), operand(1)).in_place(operand(0)),
        () if is("avx2.gather.") || is("mask.gather") => {
            lanes(instruction, operand(3)).indexed(operand(1), operand(2), operand(4))
        }
        () if is("mask.scatter") => lanes(operand(3), operand(1)).indexed(operand(0), operand(2), operand(4)),
        () => Vec::new(),
    }
}

struct Lanes<'a> {
    module: &'a Module,
    builder: &'a Builder,
    instruction: Value,
    mask: Value,
    count: u32,
    /// Of one lane.
    size: u64,
    writes: bool,
}

impl Lanes<'_> {
    /// From the first lane that is on to the last.
    fn in_place(&self, pointer: Value) -> Vec<Access> {
        let (builder, context) = (self.builder, self.builder.context);
        let bits = self.bits();
        let is_defined_at_zero = context.integer(1).zero();
        let [before, after] = ["cttz", "ctlz"].map(|name| self.bytes(name, &[bits, is_defined_at_zero]));
        let gaps = builder.binary(Opcode::LLVMAdd, before, after);
        let size = builder.binary(Opcode::LLVMSub, context.word(u64::from(self.count) * self.size), gaps);
        let any = builder.compare(Predicate::LLVMIntNE, bits, bits.value_type().zero());
        let start = builder.element_address(context.integer(8), pointer, before);
        vec![self.access(start, builder.select(any, size, context.word(0)))]
    }

    fn packed(&self, pointer: Value) -> Vec<Access> {
        vec![self.access(pointer, self.bytes("ctpop", &[self.bits()]))]
    }

    fn scattered(&self, pointers: Value) -> Vec<Access> {
        self.each(self.count, |lane| {
            if !pointers.has_opcode(Opcode::LLVMGetElementPtr) || pointers.operands().len() != 2 {
                return self.builder.extract_element(pointers, lane);
            }
            // This keeps the root of the address in sight.
            let [base, index] = [0, 1].map(|index| pointers.operand(index)).map(|part| {
                part.value_type().vector_length().map_or(part, |_| self.builder.extract_element(part, lane))
            });
            self.builder.element_address(pointers.indexed_type(), base, index)
        })
    }

    fn indexed(&self, base: Value, indices: Value, scale: Value) -> Vec<Access> {
        let step = self.builder.context.integer(8).array(scale.as_integer().unwrap_or(1));
        let count = self.count.min(indices.value_type().vector_length().unwrap_or(0));
        self.each(count, |lane| {
            self.builder.element_address(step, base, self.builder.extract_element(indices, lane))
        })
    }

    fn each(&self, count: u32, pointer: impl Fn(u32) -> Value) -> Vec<Access> {
        let (builder, flags) = (self.builder, self.flags());
        let [on, off] = [self.size, 0].map(|size| builder.context.word(size));
        let size = |lane| builder.select(builder.extract_element(flags, lane), on, off);
        (0..count).map(|lane| self.access(pointer(lane), size(lane))).collect()
    }

    /// Intel's own masks are in the sign of each lane.
    fn flags(&self) -> Value {
        let (ty, builder) = (self.mask.value_type(), self.builder);
        let bits = self.module.data_layout().bits(ty.scalar()) as u32;
        if bits == 1 {
            return self.mask;
        }
        let integers = builder.context.integer(bits).vector(ty.vector_length().unwrap_or(1));
        builder.compare(
            Predicate::LLVMIntSLT,
            builder.cast(Opcode::LLVMBitCast, self.mask, integers),
            integers.zero(),
        )
    }

    fn bits(&self) -> Value {
        self.builder.cast(Opcode::LLVMBitCast, self.flags(), self.builder.context.integer(self.count))
    }

    /// The size of as many lanes as the intrinsic `name` counts.
    fn bytes(&self, name: &str, arguments: &[Value]) -> Value {
        let (builder, ty) = (self.builder, arguments[0].value_type());
        let count = builder.call(ty, self.module.intrinsic(name, ty), arguments);
        let count = builder.resize(count, builder.context.integer(64), false);
        builder.binary(Opcode::LLVMMul, count, builder.context.word(self.size))
    }

    fn access(&self, pointer: Value, size: Value) -> Access {
        Access { instruction: self.instruction, pointer, operand: None, size, writes: self.writes }
    }
}
