//! Where each argument and result travels: System V's classification, from the source's types.

use stockade_inspect::{DebugInfo, FloatFormat, Kind, Signature, TypeId};
use stockade_vm::Registers;

use super::mistyped;
use crate::Result;

const INTEGER_REGISTERS: u8 = 6;
const VECTOR_REGISTERS: u8 = 8;
/// Far more than a guest's stack holds.
const MAX_MEMORY_SIZE: u64 = 64 << 20;

/// How a function of one signature is called.
pub(crate) struct Plan {
    pub parameters: Vec<(TypeId, Location)>,
    pub result_type: TypeId,
    pub result: ResultLocation,
    /// What the parameters leave for variadic arguments.
    pub used: Used,
}

#[derive(Clone, Copy)]
pub(crate) enum Location {
    Registers(Pieces),
    /// This far above the guest stack pointer.
    Memory(usize),
}

#[derive(Clone, Copy)]
pub(crate) enum ResultLocation {
    Registers(Pieces),
    /// The first integer argument points at room for it.
    Memory,
    X87,
}

/// The registers of a value's first and second eight bytes.
#[derive(Clone, Copy)]
pub(crate) struct Pieces(pub [Piece; 2]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    Padding,
    Integer(u8),
    Vector { register: u8, half: u8 },
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Used {
    integers: u8,
    vectors: u8,
    pub memory_size: u64,
    pub memory_alignment: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    None,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
    Memory,
}

impl Plan {
    pub fn new(debug: &DebugInfo, signature: &Signature) -> Result<Self> {
        let mut used = Used::default();
        let result = match classify(debug, signature.result)? {
            _ if *debug[signature.result].kind() == Kind::Complex(FloatFormat::Extended) => {
                ResultLocation::X87
            }
            [Class::X87, _] => ResultLocation::X87,
            classes => Used::default()
                .take_registers(classes)
                .map_or(ResultLocation::Memory, ResultLocation::Registers),
        };
        used.integers = matches!(result, ResultLocation::Memory).into();
        let mut parameters = Vec::with_capacity(signature.parameters.len());
        for ty in signature.parameters.iter().map(|parameter| parameter.ty) {
            parameters.push((ty, used.take(classify(debug, ty)?, debug[ty].size, debug[ty].align)));
        }
        if used.memory_size.max(used.memory_alignment).max(debug[signature.result].size) > MAX_MEMORY_SIZE {
            return Err(mistyped("it passes more than 64 MiB by value; pass a pointer"));
        }
        Ok(Self { parameters, result_type: signature.result, result, used })
    }
}

impl Used {
    /// Places the next argument.
    pub fn take(&mut self, classes: [Class; 2], size: u64, alignment: u64) -> Location {
        if let Some(pieces) = self.take_registers(classes) {
            return Location::Registers(pieces);
        }
        let offset = self.memory_size.next_multiple_of(alignment.max(8));
        self.memory_size = offset + size.next_multiple_of(8);
        self.memory_alignment = self.memory_alignment.max(alignment);
        Location::Memory(offset as usize)
    }

    /// Takes all that the value needs, or none.
    fn take_registers(&mut self, classes: [Class; 2]) -> Option<Pieces> {
        let (mut next, mut pieces) = (*self, [Piece::Padding; 2]);
        for (piece, class) in pieces.iter_mut().zip(classes) {
            *piece = match class {
                Class::None => Piece::Padding,
                Class::Integer => {
                    next.integers += 1;
                    Piece::Integer(next.integers - 1)
                }
                Class::Sse => {
                    next.vectors += 1;
                    Piece::Vector { register: next.vectors - 1, half: 0 }
                }
                Class::SseUp => Piece::Vector { register: next.vectors - 1, half: 1 },
                Class::X87 | Class::X87Up | Class::Memory => return None,
            };
        }
        (next.integers <= INTEGER_REGISTERS && next.vectors <= VECTOR_REGISTERS).then(|| {
            *self = next;
            Pieces(pieces)
        })
    }
}

impl Pieces {
    pub fn store(self, bytes: [u8; 16], registers: &mut Registers) {
        for (piece, word) in self.0.into_iter().zip(bytemuck::cast::<_, [u64; 2]>(bytes)) {
            match piece {
                Piece::Padding => {}
                Piece::Integer(register) => registers.integer[usize::from(register)] = word,
                Piece::Vector { register, half } => {
                    registers.vector[usize::from(register)][usize::from(half)] = word
                }
            }
        }
    }

    pub fn load(self, registers: &Registers) -> [u8; 16] {
        bytemuck::cast(self.0.map(|piece| match piece {
            Piece::Padding => 0,
            Piece::Integer(register) => registers.integer[usize::from(register)],
            Piece::Vector { register, half } => registers.vector[usize::from(register)][usize::from(half)],
        }))
    }
}

/// Compiled code relies on a narrow integer in a register having its sign extended.
pub(crate) fn extend_sign(debug: &DebugInfo, ty: TypeId, bytes: &mut [u8; 16]) {
    let size = debug[ty].size as usize;
    if is_signed(debug[ty].kind()) && (1..8).contains(&size) && bytes[size - 1] >= 0x80 {
        bytes[size..8].fill(0xff);
    }
}

pub(crate) fn is_signed(kind: &Kind) -> bool {
    match kind {
        Kind::Integer { is_signed, .. } => *is_signed,
        Kind::Enum(enumeration) => enumeration.is_signed,
        _ => false,
    }
}

fn classify(debug: &DebugInfo, ty: TypeId) -> Result<[Class; 2]> {
    let refuse = |reason| Err(mistyped(format_args!("{} cannot cross by value: {reason}", debug.spell(ty))));
    match debug[ty].kind() {
        Kind::Record(record) if record.is_passed_by_reference => {
            return refuse("it needs a C++ constructor or destructor; take a pointer to it");
        }
        Kind::Opaque | Kind::Function(_) => return refuse("the debug information does not describe it"),
        _ if is_wide_vector(debug, ty) => {
            return refuse("it is a vector of more than 16 bytes; take a pointer to it");
        }
        _ if debug[ty].size > 16 => return Ok([Class::Memory; 2]),
        _ => {}
    }
    let mut classes = [Class::None; 2];
    mark(debug, ty, 0, &mut classes);
    Ok(match classes {
        [Class::Memory, _] | [_, Class::Memory] => [Class::Memory; 2],
        [first, Class::X87Up] if first != Class::X87 => [Class::Memory; 2],
        [Class::SseUp, _] => [Class::Memory; 2],
        [first, Class::SseUp] if first != Class::Sse => [first, Class::Sse],
        other => other,
    })
}

/// Such a value may travel in a register that a crossing does not carry.
fn is_wide_vector(debug: &DebugInfo, ty: TypeId) -> bool {
    let fills = |inner: TypeId| debug[inner].size == debug[ty].size && is_wide_vector(debug, inner);
    debug[ty].size > 16
        && match debug[ty].kind() {
            &Kind::Array { element, is_vector, .. } => is_vector || fills(element),
            Kind::Record(record) => record.members.iter().any(|member| fills(member.ty)),
            _ => false,
        }
}

/// Merges in the classes of a part at `offset`, which ends within the first 16 bytes.
fn mark(debug: &DebugInfo, ty: TypeId, offset: u64, classes: &mut [Class; 2]) {
    let size = debug[ty].size;
    let parts = match debug[ty].kind() {
        _ if size == 0 => return,
        Kind::Record(record) => {
            let variants = record.variants.iter();
            let cases = variants.flat_map(|all| all.cases.iter().map(|case| &case.member).chain(&all.tag));
            for member in record.members.iter().chain(cases) {
                match member.bits {
                    Some(_) => merge(classes, offset + member.offset, member.size, [Class::Integer; 2]),
                    None => mark(debug, member.ty, offset + member.offset, classes),
                }
            }
            return;
        }
        &Kind::Array { element, length, is_vector: false } => {
            let count = length.unwrap_or(0).min(size);
            return (0..count)
                .for_each(|index| mark(debug, element, offset + index * debug[element].size, classes));
        }
        _ if !offset.is_multiple_of(debug[debug[ty].underlying].align) => [Class::Memory; 2],
        Kind::Array { .. } if size < 8 => [Class::Integer; 2],
        Kind::Float(FloatFormat::Extended) => [Class::X87, Class::X87Up],
        Kind::Array { .. } | Kind::Float(_) => [Class::Sse, Class::SseUp],
        Kind::Complex(_) => [Class::Sse; 2],
        _ => [Class::Integer; 2],
    };
    merge(classes, offset, size, parts);
}

fn merge(classes: &mut [Class; 2], offset: u64, size: u64, parts: [Class; 2]) {
    let touched = classes.iter_mut().take((offset + size).div_ceil(8) as usize).skip(offset as usize / 8);
    for (class, part) in touched.zip(parts) {
        *class = match (*class, part) {
            (same, other) if same == other => same,
            (Class::None, other) => other,
            (Class::Memory, _) | (_, Class::Memory) => Class::Memory,
            (Class::Integer, _) | (_, Class::Integer) => Class::Integer,
            (Class::X87 | Class::X87Up, _) | (_, Class::X87 | Class::X87Up) => Class::Memory,
            _ => Class::Sse,
        };
    }
}
