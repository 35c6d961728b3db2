//! From what a source offers to the bytes of a guest's type.

use stockade_inspect::{DebugInfo, FloatFormat, Kind, Member, TypeId};

use super::staging::Staging;
use super::types::{extent, whole};
use super::{mistyped, out_of_range};
use crate::{Element, Error, Offer, Result, Sink, Step};

/// One member of a record under construction. Its bytes start as zero.
pub(crate) struct Place<'a, 's> {
    pub staging: &'a mut Staging<'s>,
    pub member: Member,
    pub record: &'a mut [u8],
}

/// An array under construction.
pub(crate) struct Elements<'a, 's> {
    pub staging: &'a mut Staging<'s>,
    pub element: TypeId,
    pub length: u64,
    pub bytes: &'a mut [u8],
}

impl<'a, 's> Place<'a, 's> {
    pub fn whole(staging: &'a mut Staging<'s>, ty: TypeId, bytes: &'a mut [u8]) -> Self {
        Self { member: whole(staging.debug, ty), staging, record: bytes }
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        &mut self.record[extent(&self.member)]
    }

    #[cold]
    pub(super) fn unlike(&self, offer: &Offer) -> Error {
        let expected = self.staging.debug.spell(self.member.ty);
        mistyped(format_args!("expected {expected}, found {}", offer.describe()))
    }

    #[cold]
    fn too_large(&self, number: impl std::fmt::Display) -> Error {
        let bits = self.member.bits.map(|bits| format!("{} bits of ", bits.width)).unwrap_or_default();
        out_of_range(format_args!(
            "{number} does not fit in {bits}{}",
            self.staging.debug.spell(self.member.ty)
        ))
    }

    fn integer(&mut self, offer: Offer, width: u32, is_signed: bool) -> Result<()> {
        let bits = match offer {
            Offer::Bool(value) => value.into(),
            Offer::Integer(value) => {
                let excess = value.unbounded_shr(width.saturating_sub(is_signed.into()));
                let fits = excess == 0 || is_signed && excess == -1;
                if fits { value.cast_unsigned() } else { return Err(self.too_large(value)) }
            }
            Offer::Huge(value) if value.unbounded_shr(width.saturating_sub(is_signed.into())) == 0 => value,
            Offer::Huge(value) => return Err(self.too_large(value)),
            _ => return Err(self.unlike(&offer)),
        };
        self.member.write_bits(self.record, bits);
        Ok(())
    }

    fn character(&mut self, text: &[u8], is_signed: bool) -> Result<()> {
        let mut characters = str::from_utf8(text).unwrap_or_default().chars();
        let code = match (text, characters.next(), characters.next()) {
            (&[byte], ..) if self.member.size == 1 && is_signed => byte.cast_signed().into(),
            (&[byte], ..) => byte.into(),
            (_, Some(character), None) if self.member.size > 1 => u32::from(character).into(),
            _ => return Err(self.too_large("a string that is not one character")),
        };
        self.integer(Offer::Integer(code), self.member.width(), is_signed)
    }

    /// Stores the number at `position`, which is 1 for an imaginary part.
    fn float(&mut self, format: FloatFormat, offer: Offer, position: usize) -> Result<()> {
        let (value, rest) = match offer {
            Offer::Float(value) => (value, 0),
            Offer::Integer(value) => (value as f64, value.unsigned_abs()),
            Offer::Huge(value) => (value as f64, value),
            _ => return Err(self.unlike(&offer)),
        };
        let bits =
            exact_wide_float(format, rest, value < 0.0).unwrap_or_else(|| format.encode(value)).to_le_bytes();
        if value.is_finite() && !format.decode(&bits).is_finite() {
            return Err(self.too_large(format_args!("{value:e}")));
        }
        let room = self.bytes().iter_mut().skip(position * format.size() as usize);
        room.zip(&bits[..format.size() as usize]).for_each(|(byte, new)| *byte = *new);
        Ok(())
    }
}

/// An integer that a `double` would round and a wider format holds whole.
fn exact_wide_float(format: FloatFormat, magnitude: u128, is_negative: bool) -> Option<u128> {
    let exponent = magnitude.checked_ilog2()?;
    let head = u128::from(is_negative) << 15 | u128::from(16383 + exponent);
    match format {
        FloatFormat::Extended if exponent < 64 => Some(head << 64 | magnitude << (63 - exponent)),
        FloatFormat::Quad if exponent < 113 => {
            Some(head << 112 | magnitude << (112 - exponent) & ((1 << 112) - 1))
        }
        _ => None,
    }
}

impl Sink for Place<'_, '_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        let (debug, width) = (self.staging.debug, self.member.width());
        match (debug[self.member.ty].kind(), offer) {
            (&Kind::Pointer { target, is_reference }, _) => self.pointer(target, is_reference, offer),
            (Kind::Record(record), _) => self.record(record, offer),
            (_, Offer::Reference(source)) => source.offer(self),
            (Kind::Void, _) => Ok(()),
            (Kind::Bool, _) => self.integer(offer, 1, false),
            (&Kind::Integer { is_signed, is_character: true }, Offer::Text(text)) => {
                self.character(text, is_signed)
            }
            (&Kind::Integer { is_signed, .. }, _) => self.integer(offer, width, is_signed),
            (Kind::Enum(enumeration), Offer::Text(name)) => {
                let known = enumeration.enumerators.iter().find(|known| known.name.as_bytes() == name);
                let names = enumeration.enumerators.iter().map(|known| known.name.as_str());
                let known =
                    known.ok_or_else(|| self.unknown_name("enumerator", &name.escape_ascii(), names))?;
                self.integer(Offer::Integer(known.value), width, enumeration.is_signed)
            }
            (Kind::Enum(enumeration), _) => self.integer(offer, width, enumeration.is_signed),
            (&Kind::Complex(format), Offer::Complex(real, imaginary)) => {
                self.float(format, Offer::Float(real), 0)?;
                self.float(format, Offer::Float(imaginary), 1)
            }
            (&Kind::Float(format) | &Kind::Complex(format), _) => self.float(format, offer, 0),
            (&Kind::Array { element, length, .. }, _) => {
                let bytes = &mut self.record[extent(&self.member)];
                Elements { staging: self.staging, element, length: length.unwrap_or(0), bytes }.put(offer)
            }
            (Kind::Function(_) | Kind::Opaque, _) => Err(self.unlike(&offer)),
        }
    }

    fn expected(&self) -> Option<(&DebugInfo, TypeId)> {
        Some((self.staging.debug, self.member.ty))
    }
}

impl Sink for Elements<'_, '_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        let (debug, ty) = (self.staging.debug, self.element);
        let size = debug[ty].size as usize;
        let too_many = |found: usize| {
            out_of_range(format_args!(
                "{found} elements do not fit in {} of {}",
                self.length,
                debug.spell(ty)
            ))
        };
        let bytes = match offer {
            Offer::List { length, .. } if length as u64 > self.length => return Err(too_many(length)),
            Offer::List { length, element, .. } => {
                return (0..length).try_for_each(|index| {
                    let bytes = &mut self.bytes[index * size..][..size];
                    self.staging.part(
                        || Step::Index(index),
                        |staging| element(index, &mut Place::whole(staging, ty, bytes)),
                    )
                });
            }
            Offer::Text(bytes) if holds(debug, ty, Element::BYTE, 1) => bytes,
            Offer::Buffer { bytes, element, .. } if holds(debug, ty, element, bytes.len()) => bytes,
            Offer::Tensor { data, layout }
                if layout.strides.is_none() && holds(debug, ty, layout.element, 0) =>
            {
                return data.offer(&mut Retyped(self, layout.element));
            }
            _ => {
                let (expected, found) = (debug.spell(ty), offer.describe());
                return Err(mistyped(format_args!("expected an array of {expected}, found {found}")));
            }
        };
        let room = self.bytes.get_mut(..bytes.len()).ok_or_else(|| too_many(bytes.len() / size.max(1)))?;
        room.copy_from_slice(bytes);
        Ok(())
    }

    fn expected(&self) -> Option<(&DebugInfo, TypeId)> {
        Some((self.staging.debug, self.staging.debug.array_of(self.element, 0)))
    }
}

/// Passes on a tensor's data as a buffer of the tensor's elements.
pub(super) struct Retyped<'a>(pub &'a mut dyn Sink, pub Element);

impl Sink for Retyped<'_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        self.0.put(match offer {
            Offer::Buffer { bytes, is_writable, .. } => Offer::Buffer { bytes, element: self.1, is_writable },
            other => other,
        })
    }
}

/// Whether `length` bytes of `element`s can stand for values of type `ty`.
pub(super) fn holds(debug: &DebugInfo, ty: TypeId, element: Element, length: usize) -> bool {
    let (size, code) = (debug[ty].size as usize, element.code);
    let is_integer = matches!(code, Element::SIGNED | Element::UNSIGNED);
    let has_size = size == element.size();
    match *debug[ty].kind() {
        Kind::Void | Kind::Opaque => true,
        Kind::Array { element: inner, .. } => holds(debug, inner, element, length),
        Kind::Record(_) => element == Element::BYTE && length.is_multiple_of(size),
        Kind::Bool => has_size && (is_integer || code == Element::BOOL),
        Kind::Integer { is_signed, is_character: false } if size > 1 => {
            has_size && code == if is_signed { Element::SIGNED } else { Element::UNSIGNED }
        }
        Kind::Integer { .. } | Kind::Enum(_) => has_size && is_integer,
        Kind::Float(FloatFormat::Brain) => has_size && code == Element::BRAIN_FLOAT,
        Kind::Float(_) => has_size && code == Element::FLOAT,
        Kind::Complex(_) => has_size && code == Element::COMPLEX,
        Kind::Pointer { .. } | Kind::Function(_) => false,
    }
}
