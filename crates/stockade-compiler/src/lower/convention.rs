//! Where arguments and results travel: System V's rules, with guest memory for its stack.

use crate::llvm::{DataLayout, Place, Type, TypeKind, Value};

pub const INTEGER_REGISTERS: u64 = 6;
pub const VECTOR_REGISTERS: u64 = 8;
/// Of each kind.
const RESULT_REGISTERS: u64 = 2;
pub const STACK_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy)]
pub struct Convention {
    pub layout: DataLayout,
    /// The widest vector that travels in a register. It is the same for all functions of an image.
    pub vector_bits: u64,
}

pub struct Assignment {
    /// One for each argument.
    pub locations: Vec<Location>,
    /// Whether a hidden first argument points at room for the result.
    pub result_in_memory: bool,
    pub used: Registers,
    pub memory_size: u64,
    pub memory_alignment: u64,
}

#[derive(Clone, Copy)]
pub enum Location {
    Registers,
    /// The value itself, this far above the guest stack pointer.
    Memory {
        offset: u64,
    },
    /// A copy of what the argument points at.
    Pointee {
        offset: u64,
        size: u64,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub integer: u64,
    pub vector: u64,
    x87: u64,
}

impl Convention {
    /// `site` is a call or a function, and `values` its arguments or parameters.
    pub fn assign(self, site: Value, signature: Type, values: &[Value]) -> Assignment {
        let fits_result =
            |needs: Registers| needs.integer.max(needs.vector).max(needs.x87) <= RESULT_REGISTERS;
        let result_in_memory = !self.registers_for(signature.result()).is_some_and(fits_result);
        let mut assignment = Assignment {
            locations: Vec::with_capacity(values.len()),
            result_in_memory,
            used: Registers { integer: result_in_memory.into(), ..Registers::default() },
            memory_size: 0,
            memory_alignment: STACK_ALIGNMENT,
        };
        for (index, content) in values.iter().map(|value| value.value_type()).enumerate() {
            let place = Place::Parameter(index);
            let location = if let Some(pointee) =
                site.attribute(place, "byval").map(|byval| byval.carried_type())
            {
                let alignment = site
                    .attribute(place, "align")
                    .map_or(self.layout.alignment(pointee), |align| align.number());
                let size = self.layout.size(pointee);
                Location::Pointee { offset: assignment.reserve(size, alignment), size }
            } else {
                // `va_arg` finds no wide vector among the saved registers.
                let rules = if index < signature.parameter_count() {
                    self
                } else {
                    Self { vector_bits: 128, ..self }
                };
                let total = rules.registers_for(content).map(|needs| needs.plus(assignment.used));
                match total.filter(|total| {
                    total.integer <= INTEGER_REGISTERS && total.vector <= VECTOR_REGISTERS && total.x87 == 0
                }) {
                    Some(total) => {
                        assignment.used = total;
                        Location::Registers
                    }
                    None => Location::Memory {
                        offset: assignment.reserve(self.layout.size(content), self.layout.alignment(content)),
                    },
                }
            };
            assignment.locations.push(location);
        }
        assignment
    }

    /// `None` for a type that LLVM would split in ways that depend on the function's features.
    fn registers_for(self, content: Type) -> Option<Registers> {
        use TypeKind::*;
        let (none, one_vector) = (Registers::default(), Registers { vector: 1, ..Registers::default() });
        match content.kind() {
            LLVMVoidTypeKind => Some(none),
            LLVMPointerTypeKind => Some(Registers { integer: 1, ..none }),
            LLVMIntegerTypeKind => {
                let words = self.layout.bits(content).div_ceil(64);
                (words <= 2).then_some(Registers { integer: words, ..none })
            }
            LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind
            | LLVMFP128TypeKind => Some(one_vector),
            LLVMX86_FP80TypeKind => Some(Registers { x87: 1, ..none }),
            LLVMVectorTypeKind => {
                let is_regular = matches!(self.layout.bits(content.element()), 8 | 16 | 32 | 64)
                    && content.vector_length().is_some_and(|length| length > 1 && length.is_power_of_two());
                (is_regular && self.layout.bits(content) <= self.vector_bits).then_some(one_vector)
            }
            LLVMStructTypeKind => content
                .fields()
                .into_iter()
                .try_fold(none, |sum, field| Some(sum.plus(self.registers_for(field)?))),
            LLVMArrayTypeKind if content.array_length() <= INTEGER_REGISTERS + VECTOR_REGISTERS => {
                let element = self.registers_for(content.element())?;
                Some((0..content.array_length()).fold(none, |sum, _| sum.plus(element)))
            }
            _ => None,
        }
    }
}

impl Assignment {
    pub fn uses_memory(&self) -> bool {
        self.result_in_memory
            || self.locations.iter().any(|location| !matches!(location, Location::Registers))
    }

    /// The positions of the arguments that stay in registers.
    pub fn in_registers(&self) -> Vec<usize> {
        (0..self.locations.len())
            .filter(|&index| matches!(self.locations[index], Location::Registers))
            .collect()
    }

    fn reserve(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.memory_size.next_multiple_of(alignment.max(8));
        self.memory_size = offset + size.next_multiple_of(8);
        self.memory_alignment = self.memory_alignment.max(alignment);
        offset
    }
}

impl Registers {
    fn plus(self, other: Self) -> Self {
        Self {
            integer: self.integer + other.integer,
            vector: self.vector + other.vector,
            x87: self.x87 + other.x87,
        }
    }
}
