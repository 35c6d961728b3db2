//! Reads the guest's values by their types.

mod children;
mod cxx;
mod regions;
mod rust;
mod shape;
mod summary;

use std::cell::Cell;
use std::sync::Arc;

use stockade_image::GuestAddress;

use crate::types::{little_endian, sign_extend};
use crate::{BitField, DebugInfo, Enum, Kind, Member, TypeId};
pub use regions::Region;
pub(crate) use shape::Shape;

/// The guest's memory, which can change or vanish at any time.
pub trait GuestMemory {
    /// Whether all of the bytes could be read.
    fn read(&self, address: GuestAddress, into: &mut [u8]) -> bool;

    /// What the image cannot know of a pointer: that it is a handle, or leads to some thread's stack.
    fn region(&self, _pointer: u64) -> Option<Region> {
        None
    }
}

impl<F: Fn(GuestAddress, &mut [u8]) -> bool> GuestMemory for F {
    fn read(&self, address: GuestAddress, into: &mut [u8]) -> bool {
        self(address, into)
    }
}

/// A type and a place. Nothing is read until a [`Reader`] is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// Its type.
    pub ty: TypeId,
    /// Where its bytes are.
    pub place: Place,
}

/// Where a [`Value`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the guest.
    Memory(GuestAddress),
    /// In a bit-field in the guest.
    Bits(GuestAddress, BitField),
    /// With the host, like the result of a call or of arithmetic.
    Bytes(Arc<[u8]>),
}

impl Value {
    /// An object in the guest.
    pub fn at(ty: TypeId, address: GuestAddress) -> Self {
        Self { ty, place: Place::Memory(address) }
    }

    /// A value that has no address.
    pub fn of_bytes(ty: TypeId, bytes: &[u8]) -> Self {
        Self { ty, place: Place::Bytes(bytes.into()) }
    }

    /// What C's `&` gives.
    pub fn address(&self) -> Option<GuestAddress> {
        if let Place::Memory(address) = self.place { Some(address) } else { None }
    }

    fn at_pointer(ty: TypeId, pointer: u64) -> Self {
        Self::at(ty, GuestAddress::of_pointer(pointer))
    }
}

/// How a summary writes integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Radix {
    /// `42`
    #[default]
    Decimal,
    /// `0x2a`
    Hexadecimal,
    /// `42 (0x2a)`
    Both,
}

/// Reads [`Value`]s. Whatever the memory holds, each call does bounded work.
///
/// ```
/// use stockade_image::{GuestAddress, Image};
/// use stockade_inspect::{DebugInfo, Reader, Value};
///
/// let image = Image::default();
/// let debug = DebugInfo::new(&image, &image.code);
/// let pair = Value::of_bytes(debug.array_of(debug.type_named("short").unwrap(), 2), &[7, 0, 255, 255]);
/// let no_memory = |_: GuestAddress, _: &mut [u8]| false;
/// assert_eq!(Reader::new(&debug, &no_memory).summary(&pair), "{7, -1}");
/// ```
pub struct Reader<'a> {
    debug: &'a DebugInfo,
    memory: &'a dyn GuestMemory,
    radix: Radix,
    /// The guest's links can form cycles, so every walk over them ends when this does.
    reads_left: Cell<u64>,
}

impl<'a> Reader<'a> {
    /// It writes integers in decimal.
    pub fn new(debug: &'a DebugInfo, memory: &'a dyn GuestMemory) -> Self {
        Self { debug, memory, radix: Radix::default(), reads_left: Cell::new(u64::MAX) }
    }

    /// Changes how summaries write integers.
    pub fn with_radix(self, radix: Radix) -> Self {
        Self { radix, ..self }
    }

    /// Of an integer, a `bool`, an enum or a pointer. An unsigned one of 128 bits keeps its bits.
    pub fn integer(&self, value: &Value) -> Option<i128> {
        let ty = &self.debug[value.ty];
        let is_signed = match *ty.kind() {
            Kind::Integer { is_signed, .. } | Kind::Enum(Enum { is_signed, .. }) => is_signed,
            Kind::Bool | Kind::Pointer { .. } => false,
            _ => return None,
        };
        Some(match value.place {
            Place::Bits(_, bits) => {
                sign_extend(bits.read(&self.read(value, 0, bits.size())?), bits.width.into(), is_signed)
            }
            _ => sign_extend(little_endian(&self.read(value, 0, ty.size)?), ty.size as u32 * 8, is_signed),
        })
    }

    /// Of a floating-point number.
    pub fn float(&self, value: &Value) -> Option<f64> {
        let Kind::Float(format) = self.debug[value.ty].kind() else { return None };
        Some(format.decode(&self.read(value, 0, format.size())?))
    }

    /// Its first bytes, up to `limit`.
    pub fn bytes(&self, value: &Value, limit: u64) -> Option<Vec<u8>> {
        self.read(value, 0, self.debug[value.ty].size.min(limit))
    }

    fn with_budget(&self, reads: u64) -> Self {
        Self { reads_left: Cell::new(reads), ..*self }
    }

    fn read(&self, value: &Value, offset: u64, length: u64) -> Option<Vec<u8>> {
        match &value.place {
            Place::Memory(address) | Place::Bits(address, _) => {
                self.read_at(u64::from(address.0).wrapping_add(offset), length)
            }
            Place::Bytes(bytes) => Some(bytes.get(offset as usize..)?.get(..length as usize)?.to_vec()),
        }
    }

    fn read_at(&self, pointer: u64, length: u64) -> Option<Vec<u8>> {
        self.reads_left.set(self.reads_left.get().checked_sub(1)?);
        let mut bytes = vec![0; length as usize];
        self.memory.read(GuestAddress::of_pointer(pointer), &mut bytes).then_some(bytes)
    }

    /// A pointer or a size inside `value`.
    fn word(&self, value: &Value, offset: u64) -> Option<u64> {
        Some(little_endian(&self.read(value, offset, 8)?) as u64)
    }

    fn word_at(&self, pointer: u64, offset: u64) -> Option<u64> {
        self.word(&Value::at_pointer(TypeId::VOID, pointer), offset)
    }

    fn part(&self, whole: &Value, ty: TypeId, offset: u64) -> Value {
        match &whole.place {
            Place::Memory(address) | Place::Bits(address, _) => {
                Value::at_pointer(ty, u64::from(address.0).wrapping_add(offset))
            }
            Place::Bytes(bytes) => {
                let rest = bytes.get(offset as usize..).unwrap_or_default();
                Value::of_bytes(ty, rest.get(..self.debug[ty].size as usize).unwrap_or(rest))
            }
        }
    }

    fn field(&self, whole: &Value, member: &Member) -> Value {
        let part = self.part(whole, member.ty, member.offset);
        match (member.bits, &whole.place, part.address()) {
            (Some(bits), _, Some(address)) => Value { ty: member.ty, place: Place::Bits(address, bits) },
            (Some(_), Place::Bytes(bytes), _) => {
                let is_signed = matches!(
                    self.debug[member.ty].kind(),
                    Kind::Integer { is_signed: true, .. } | Kind::Enum(Enum { is_signed: true, .. })
                );
                let number = sign_extend(member.read_bits(bytes), member.width(), is_signed);
                Value::of_bytes(member.ty, &number.to_le_bytes())
            }
            _ => part,
        }
    }
}
