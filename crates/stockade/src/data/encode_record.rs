//! What can stand for a struct, a union or a Rust enum.

use std::fmt::Display;

use stockade_inspect::{Member, Record, Variants};

use super::encode::Place;
use super::types::{Field, extent, fields, optional_pointer, slice_parts};
use super::{mistyped, out_of_range};
use crate::{Element, Error, Offer, Result, Sink, Source, Step};

/// A member of a union, and the record as it would be with that member alone.
type Reading<'a> = (&'a Field<'a>, Vec<u8>);

impl Place<'_, '_> {
    pub(super) fn record(&mut self, record: &Record, offer: Offer) -> Result<()> {
        let (debug, ty) = (self.staging.debug, self.member.ty);
        if let Some(pointer) = optional_pointer(debug, ty) {
            let bytes = &mut self.record[extent(&self.member)];
            return if matches!(offer, Offer::Null) {
                Ok(())
            } else {
                Place::whole(self.staging, pointer, bytes).put(offer)
            };
        }
        let fields = fields(debug, ty);
        let mut readings = Vec::new();
        match offer {
            Offer::Reference(source) => return source.offer(self),
            Offer::Pointer(pointer) if *pointer.target() == crate::Type::new(debug, ty) => {
                return self.staging.context.read(pointer.address(), &mut self.record[extent(&self.member)]);
            }
            _ if let Some(variants) = &record.variants => return self.variant(variants, offer),
            Offer::Record { members, .. } => {
                // Members usually come in order.
                let mut next = 0;
                members(&mut |name, source| {
                    let mut positions = (next..fields.len()).chain(0..next);
                    let position =
                        positions.find(|&position| fields[position].name == name).ok_or_else(|| {
                            self.unknown_name("member", &name, fields.iter().map(|field| field.name))
                        })?;
                    next = position + 1;
                    let step = || Step::Member(name.into());
                    self.field(&fields[position], step, &mut readings, &|sink| source.offer(sink))
                })?;
            }
            Offer::List { length, .. } if length > fields.len() => {
                let (ty, count) = (debug.spell(ty), fields.len());
                return Err(out_of_range(format_args!("{ty} has {count} members, but {length} were given")));
            }
            Offer::List { length, element, .. } => {
                for (index, field) in fields[..length].iter().enumerate() {
                    self.field(field, || Step::Index(index), &mut readings, &|sink| element(index, sink))?;
                }
            }
            Offer::Text(bytes) | Offer::Buffer { bytes, .. }
                if let Some((data, length, target)) = slice_parts(debug, &fields) =>
            {
                let as_bytes = Offer::Buffer { bytes, element: Element::BYTE, is_writable: false };
                self.inner(&data).put(if matches!(offer, Offer::Text(_)) { as_bytes } else { offer })?;
                (bytes.len() as u64 / debug[target].size.max(1)).offer(&mut self.inner(&length))?;
            }
            _ => return Err(self.unlike(&offer)),
        }
        self.merge(&readings)
    }

    #[cold]
    pub(super) fn unknown_name<'n>(
        &self,
        what: &str,
        name: &dyn Display,
        known: impl Iterator<Item = &'n str>,
    ) -> Error {
        let (ty, known) =
            (self.staging.debug.spell(self.member.ty), known.take(40).collect::<Vec<_>>().join(", "));
        mistyped(format_args!("{ty} has no {what} `{name}`; it has {known}"))
    }

    fn inner(&mut self, member: &Member) -> impl Sink {
        Place {
            staging: self.staging,
            member: member.clone(),
            record: &mut self.record[extent(&self.member)],
        }
    }

    fn field<'f>(
        &mut self,
        field: &'f Field<'f>,
        step: impl Fn() -> Step,
        readings: &mut Vec<Reading<'f>>,
        offer: &dyn Fn(&mut dyn Sink) -> Result<()>,
    ) -> Result<()> {
        let record = match &mut self.record[extent(&self.member)] {
            record if field.is_shared => &mut readings.push_mut((field, vec![0; record.len()])).1,
            record => record,
        };
        self.staging.part(step, |staging| offer(&mut Place { staging, member: field.member.clone(), record }))
    }

    /// A union that came from the guest goes back with all its readings, of which some have lost bits, as a
    /// `bool` does. So this looks for bytes that give every one of them.
    fn merge(&mut self, readings: &[Reading]) -> Result<()> {
        for (position, (field, alone)) in readings.iter().enumerate() {
            if position == 0 || !self.reads_as(field, alone)? {
                let (member, bytes) = (&field.member, self.bytes());
                match member.bits {
                    Some(_) => member.write_bits(bytes, member.read_bits(alone)),
                    None => bytes[extent(member)].copy_from_slice(&alone[extent(member)]),
                }
            }
        }
        for (field, alone) in readings.split_last().map_or(readings, |(_, others)| others) {
            if !self.reads_as(field, alone)? {
                return Err(mistyped(format_args!(
                    "member {} disagrees with another of its union; give only the one that counts",
                    field.name
                )));
            }
        }
        Ok(())
    }

    fn reads_as(&mut self, field: &Field, alone: &[u8]) -> Result<bool> {
        let mut decoder = self.staging.decoder(true);
        // As text, a NaN equals itself and the zeros differ.
        let mut text = |record: &[u8]| decoder.field(field, record).map(|value| format!("{value:?}"));
        Ok(text(&self.record[extent(&self.member)])? == text(alone)?)
    }

    fn variant(&mut self, variants: &Variants, offer: Offer) -> Result<()> {
        let mut count = 0;
        let mut choose = |this: &mut Self, name: &str, content: Option<&dyn Source>| {
            let names = || variants.cases.iter().map(|case| case.member.name.as_deref().unwrap_or_default());
            let position = names().position(|known| known == name);
            let case =
                &variants.cases[position.ok_or_else(|| this.unknown_name("variant", &name, names()))?];
            let record = &mut this.record[extent(&this.member)];
            if let Some(content) = content {
                let member = case.member.clone();
                this.staging.part(
                    || Step::Member(name.into()),
                    |staging| content.offer(&mut Place { staging, member, record }),
                )?;
            }
            variants.tag.iter().zip(case.tag).for_each(|(tag, value)| tag.write_bits(record, value));
            count += 1;
            Ok(())
        };
        match offer {
            Offer::Text(name) => choose(self, &String::from_utf8_lossy(name), None)?,
            Offer::Record { members, .. } => members(&mut |name, content| choose(self, name, Some(content)))?,
            _ => return Err(self.unlike(&offer)),
        }
        if count == 1 {
            Ok(())
        } else {
            Err(mistyped("a Rust enum takes exactly one member, named for its variant"))
        }
    }
}
