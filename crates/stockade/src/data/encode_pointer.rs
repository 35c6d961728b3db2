//! What can stand for a pointer.

use std::sync::Arc;

use stockade_inspect::{DebugInfo, Kind, TypeId};

use super::encode::{Elements, Place, Retyped, holds};
use super::staging::Content;
use super::types::{blank, is_same};
use super::{mistyped, out_of_range};
use crate::{Offer, Pointer, Result, Sink, objects};

impl Place<'_, '_> {
    pub(super) fn pointer(&mut self, target: TypeId, is_reference: bool, offer: Offer) -> Result<()> {
        let debug = self.staging.debug;
        let (pointee, kind) = (&debug[target], debug[target].kind());
        let has_layout = !matches!(kind, Kind::Void | Kind::Opaque | Kind::Function(_));
        let address = match offer {
            Offer::Null if !is_reference => Pointer::NULL,
            Offer::Address(address) => address,
            Offer::Pointer(pointer) => {
                let own = pointer.target();
                if !pointer.is_untyped() && !Arc::ptr_eq(&own.debug, debug) {
                    return Err(mistyped("the pointer came from another module"));
                }
                if pointer.is_bit_field() || !converts(debug, own.id, target) {
                    return Err(self.unlike(&offer));
                }
                pointer.address()
            }
            Offer::Callback(callback) if let Kind::Function(signature) = kind => {
                callback.pointer(self.staging, pointee.underlying, signature)?
            }
            Offer::Callback(callback) if !has_layout => {
                objects::keep(self.staging.context, callback.clone().into())?
            }
            Offer::Object(object) if !has_layout => {
                objects::keep(self.staging.context, object.clone().into())?
            }
            Offer::Text(text) if !is_reference && let Some(width) = character_width(debug, target) => {
                self.string(text, width, pointee.is_const)?
            }
            Offer::Buffer { bytes, element, is_writable } if holds(debug, target, element, bytes.len()) => {
                self.staging.buffer(bytes, pointee.align, is_writable, pointee.is_const)?
            }
            Offer::Tensor { layout, data }
                if layout.strides.is_none() && holds(debug, target, layout.element, 0) =>
            {
                return data.offer(&mut Retyped(self, layout.element));
            }
            Offer::List { length, is_writable, .. } if has_layout => {
                let mut bytes = blank(debug, target, length as u64)?;
                Elements { staging: self.staging, element: target, length: length as u64, bytes: &mut bytes }
                    .put(offer)?;
                self.pointee(target, &bytes, is_writable.then_some(Content::Elements))?
            }
            Offer::Record { is_writable, .. } if matches!(kind, Kind::Record(_)) => {
                let mut bytes = blank(debug, target, 1)?;
                Place::whole(self.staging, target, &mut bytes).put(offer)?;
                let has_variants = matches!(kind, Kind::Record(record) if record.variants.is_some());
                let content = if has_variants { |ty, _| Content::One(ty) } else { Content::Members };
                self.pointee(target, &bytes, is_writable.then_some(content))?
            }
            Offer::Reference(source) if has_layout => {
                let mut bytes = blank(debug, target, 1)?;
                source.offer(&mut NullAsZero(Place::whole(self.staging, target, &mut bytes)))?;
                self.pointee(target, &bytes, Some(|ty, _| Content::One(ty)))?
            }
            _ if is_reference && pointee.is_const && has_layout && !matches!(kind, Kind::Pointer { .. }) => {
                let mut bytes = blank(debug, target, 1)?;
                Place::whole(self.staging, target, &mut bytes).put(offer)?;
                self.pointee(target, &bytes, None)?
            }
            _ => return Err(self.unlike(&offer)),
        };
        self.member.write_bits(self.record, address.0.into());
        Ok(())
    }

    fn pointee(
        &mut self,
        ty: TypeId,
        bytes: &[u8],
        content: Option<fn(TypeId, Vec<u8>) -> Content>,
    ) -> Result<Pointer> {
        let pointee = &self.staging.debug[ty];
        let address = self.staging.copy(bytes, pointee.align)?;
        if let Some(content) = content.filter(|_| !pointee.is_const) {
            self.staging.write_back_later(address, || content(ty, bytes.into()));
        }
        Ok(address)
    }

    fn string(&mut self, text: &[u8], width: u64, is_const: bool) -> Result<Pointer> {
        if text.contains(&0) {
            return Err(out_of_range("a NUL inside the string would cut it short; pass bytes instead"));
        }
        let unicode = || str::from_utf8(text).map_err(|_| mistyped("a wide string must be valid Unicode"));
        let wide: Vec<u8>;
        let bytes = match width {
            1 => text,
            _ => {
                wide = match width {
                    2 => unicode()?.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                    _ => {
                        unicode()?.chars().flat_map(|character| u32::from(character).to_le_bytes()).collect()
                    }
                };
                &wide
            }
        };
        if is_const { self.staging.copy_constant(bytes) } else { self.staging.copy(bytes, 16) }
    }
}

struct NullAsZero<'a, 's>(Place<'a, 's>);

impl Sink for NullAsZero<'_, '_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        if matches!(offer, Offer::Null) { Ok(()) } else { self.0.put(offer) }
    }

    fn expected(&self) -> Option<(&DebugInfo, TypeId)> {
        self.0.expected()
    }
}

/// The size of a character, if a pointer to `target` can be a string.
fn character_width(debug: &DebugInfo, target: TypeId) -> Option<u64> {
    let ty = &debug[target];
    match ty.kind() {
        Kind::Void => Some(1),
        Kind::Integer { .. } if ty.size == 1 => Some(1),
        // In C, these are plain typedefs.
        Kind::Integer { is_character, .. } => (*is_character
            || matches!(ty.name(), Some("wchar_t" | "char16_t" | "char32_t")))
        .then_some(ty.size),
        _ => None,
    }
}

/// Whether a pointer to `from` serves as a pointer to `to`.
fn converts(debug: &DebugInfo, from: TypeId, to: TypeId) -> bool {
    let name = |ty: TypeId| debug[debug[ty].underlying].name();
    match (debug[from].kind(), debug[to].kind()) {
        _ if from == TypeId::VOID || is_same(debug, from, to) => true,
        (Kind::Void, _) | (_, Kind::Void) => true,
        (Kind::Integer { .. }, Kind::Integer { .. }) => debug[from].size == 1 && debug[to].size == 1,
        (Kind::Opaque, Kind::Record(_)) | (Kind::Record(_), Kind::Opaque) => name(from) == name(to),
        (&Kind::Array { element, .. }, _) => converts(debug, element, to),
        (Kind::Record(record), Kind::Record(_)) => {
            record.members.iter().any(|base| base.is_base && base.offset == 0 && converts(debug, base.ty, to))
        }
        _ => false,
    }
}
