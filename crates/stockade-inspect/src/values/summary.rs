//! A value on one line.

use std::fmt::{self, Write};

use super::shape::{Elements, Text, View};
use super::{Radix, Reader, Region, Value};
use crate::text::{self, Bounded};
use crate::types::{little_endian, sign_extend};
use crate::{Enum, Kind};

const MAX_LENGTH: usize = 400;
const MAX_READS: u64 = 1 << 14;
const MAX_DEPTH: usize = 5;
const MAX_ELEMENTS: usize = 32;
const MAX_CHARACTERS: u64 = 200;
const UNREADABLE: &str = "(unreadable)";

impl Reader<'_> {
    /// One line of bounded length, which is safe to print.
    pub fn summary(&self, value: &Value) -> String {
        self.with_budget(MAX_READS).short_summary(value, MAX_LENGTH)
    }

    pub(super) fn short_summary(&self, value: &Value, limit: usize) -> String {
        Bounded::collect(limit, |out| Writer { reader: self, out, depth: 0 }.value(value))
    }
}

struct Writer<'a> {
    reader: &'a Reader<'a>,
    out: &'a mut Bounded,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> fmt::Result {
        let (debug, (value, view)) = (self.reader.debug, self.reader.resolve(value));
        let ty = &debug[value.ty];
        match (view, ty.kind()) {
            (_, &Kind::Array { element, length: Some(length), .. }) if self.is_character(element) => {
                let first = Value { ty: element, ..value };
                self.text(&Text { first, length, ends_at_zero: true })
            }
            (View::Text(text), _) => self.text(&text),
            (View::Word(word), _) => self.out.write_str(word),
            (View::Elements(elements), kind) => {
                if !matches!(kind, Kind::Array { .. }) {
                    write!(self.out, "size={} ", elements.length)?;
                }
                self.elements(elements, ty.is_rust())
            }
            (View::Owner(pointer), _) => match self.reader.target(&pointer) {
                Some(target) if ty.is_rust() => self.nested(["", ""], |this| this.value(&target)),
                Some(target) => self
                    .pointer(&pointer)
                    .and_then(|()| self.nested([" -> ", ""], |this| this.value(&target))),
                None => self.pointer(&pointer),
            },
            (View::Fields(label, fields), _) => self.record(label, &fields, ty.is_rust()),
            (_, Kind::Record(_)) => {
                let name = debug.template(value.ty).map_or("", |(path, _)| path);
                let label =
                    name.rsplit("::").next().filter(|_| ty.is_rust() && !name.starts_with(['(', '&', '*']));
                self.record(label.unwrap_or_default(), &self.reader.fields(&value), ty.is_rust())
            }
            (_, Kind::Pointer { .. }) => self.pointer(&value),
            _ => {
                let scalar = self.scalar(&value);
                self.out.write_str(scalar.as_deref().unwrap_or(UNREADABLE))
            }
        }
    }

    fn scalar(&self, value: &Value) -> Option<String> {
        let (reader, ty) = (self.reader, &self.reader.debug[value.ty]);
        let float = |format: crate::FloatFormat, offset| {
            Some(format.spell(&reader.read(value, offset, format.size())?))
        };
        Some(match *ty.kind() {
            Kind::Bool => match reader.integer(value)? {
                number @ (0 | 1) => (number == 1).to_string(),
                number => number.to_string(),
            },
            Kind::Integer { is_signed, .. } => {
                let number = reader.integer(value)?;
                let character = u32::try_from(number)
                    .ok()
                    .filter(|&code| ty.size > 1 || code < 128)
                    .and_then(char::from_u32);
                let digits = self.digits(value, number, is_signed);
                match character {
                    Some(character) if ty.is_rust() && self.has_characters(value.ty) => {
                        format!("{character:?}")
                    }
                    Some(character) if self.is_character(value.ty) => format!("{digits} {character:?}"),
                    _ => digits,
                }
            }
            Kind::Enum(ref enumeration) => {
                let number = reader.integer(value)?;
                enumerators(enumeration, number)
                    .unwrap_or_else(|| self.digits(value, number, enumeration.is_signed))
            }
            Kind::Float(format) => float(format, 0)?,
            Kind::Complex(format) => {
                format!("{} + {}i", float(format, 0)?, float(format, format.size())?).replace("+ -", "- ")
            }
            Kind::Void => "()".to_owned(),
            Kind::Function(_) => reader.debug.callee_name(value.address()?.0.into())?,
            _ => "(incomplete type)".to_owned(),
        })
    }

    fn digits(&self, value: &Value, number: i128, is_signed: bool) -> String {
        let width = match value.place {
            super::Place::Bits(_, bits) => bits.width.into(),
            _ => self.reader.debug[value.ty].size as u32 * 8,
        };
        let bits = sign_extend(number.cast_unsigned(), width, false).cast_unsigned();
        let decimal = if is_signed { number.to_string() } else { bits.to_string() };
        match self.reader.radix {
            Radix::Hexadecimal => format!("{bits:#x}"),
            Radix::Both if self.depth == 0 || bits > 9 => format!("{decimal} ({bits:#x})"),
            _ => decimal,
        }
    }

    fn pointer(&mut self, value: &Value) -> fmt::Result {
        let Some(pointer) = self.reader.word(value, 0) else { return self.out.write_str(UNREADABLE) };
        let region = self.reader.region(pointer);
        write!(self.out, "{pointer:#x} ({region})")?;
        match self.reader.target(value) {
            Some(first) if self.is_character(first.ty) && !matches!(region, Region::Handle(_)) => {
                self.out.write_str(" ")?;
                self.text(&Text { first, length: u64::MAX, ends_at_zero: true })
            }
            _ => Ok(()),
        }
    }

    fn text(&mut self, text: &Text) -> fmt::Result {
        let size = self.reader.debug[text.first.ty].size;
        // One at a time, because the text may end just before an unmapped page.
        let read = |index| Some(little_endian(&self.reader.read(&text.first, index * size, size)?) as u32);
        let mut units: Vec<_> = (0..text.length.min(MAX_CHARACTERS)).map_while(read).collect();
        let end = units.iter().position(|&unit| unit == 0).filter(|_| text.ends_at_zero);
        if units.is_empty() && text.length > 0 {
            return self.out.write_str(UNREADABLE);
        }
        let is_whole = end.is_some() || units.len() as u64 == text.length;
        units.truncate(end.unwrap_or(units.len()));
        write!(self.out, "\"{}\"{}", quote(&units, size), if is_whole { "" } else { "..." })
    }

    fn elements(&mut self, elements: Elements, is_rust: bool) -> fmt::Result {
        let length = elements.length;
        let shown: Vec<_> = elements.starting_at(0).take(MAX_ELEMENTS).collect();
        let is_map = shown.first().is_some_and(|(key, _)| key.is_some());
        self.nested(if is_rust && !is_map { ["[", "]"] } else { ["{", "}"] }, |this| {
            for (position, (key, element)) in shown.iter().enumerate() {
                this.separate(position)?;
                if let Some(key) = key {
                    this.value(key)?;
                    this.out.write_str(": ")?;
                }
                this.value(element)?;
            }
            if (shown.len() as u64) < length {
                this.separate(shown.len())?;
                this.out.write_str("...")?;
            }
            Ok(())
        })
    }

    fn record(&mut self, label: &str, fields: &[(String, Value)], is_rust: bool) -> fmt::Result {
        self.out.write_str(label)?;
        let is_tuple = fields.first().is_some_and(|(name, _)| name == "0");
        let brackets = match (is_rust, is_tuple) {
            (true, _) if fields.is_empty() && !label.is_empty() => return Ok(()),
            (true, true) => ["(", ")"],
            (true, false) if !label.is_empty() => [" {", "}"],
            _ => ["{", "}"],
        };
        self.nested(brackets, |this| {
            fields.iter().enumerate().try_for_each(|(position, (name, field))| {
                this.separate(position)?;
                if !is_tuple {
                    write!(this.out, "{name}{}", if is_rust { ": " } else { " = " })?;
                }
                this.value(field)
            })
        })
    }

    fn nested(
        &mut self,
        [open, close]: [&str; 2],
        write: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        self.out.write_str(open)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH { self.out.write_str("...") } else { write(self) }?;
        self.depth -= 1;
        self.out.write_str(close)
    }

    fn separate(&mut self, position: usize) -> fmt::Result {
        self.out.write_str(if position == 0 { "" } else { ", " })
    }

    /// Whether C would make a string of them. `signed char` and `unsigned char` mostly hold numbers.
    fn is_character(&self, id: crate::TypeId) -> bool {
        let ty = &self.reader.debug[id];
        !ty.is_rust()
            && (self.reader.debug.is_text(id)
                || ty.size > 1 && self.has_characters(id)
                || ty.name() == Some("wchar_t"))
    }

    fn has_characters(&self, id: crate::TypeId) -> bool {
        matches!(self.reader.debug[id].kind(), Kind::Integer { is_character: true, .. })
    }
}

/// One enumerator, or several that are flags.
fn enumerators(enumeration: &Enum, number: i128) -> Option<String> {
    let all = &enumeration.enumerators;
    if let Some(exact) = all.iter().find(|enumerator| enumerator.value == number) {
        return Some(exact.name.clone());
    }
    let is_flags = all.iter().all(|enumerator| enumerator.value.count_ones() <= 1);
    let flag = |bit: u32| {
        all.iter()
            .find(|enumerator| enumerator.value == 1_i128 << bit)
            .map(|enumerator| enumerator.name.as_str())
    };
    let names: Option<Vec<_>> = (0..128).filter(|bit| number >> bit & 1 == 1).map(flag).collect();
    names.filter(|names| is_flags && !names.is_empty()).map(|names| names.join(" | "))
}

/// Code units of `size` bytes each, with an escape for whatever is no printable character.
fn quote(units: &[u32], size: u64) -> String {
    let mut characters: Vec<Result<char, u32>> = Vec::new();
    match size {
        1 => {
            for chunk in units.iter().map(|&unit| unit as u8).collect::<Vec<_>>().utf8_chunks() {
                characters.extend(chunk.valid().chars().map(Ok));
                characters.extend(chunk.invalid().iter().map(|&byte| Err(byte.into())));
            }
        }
        2 => characters.extend(
            char::decode_utf16(units.iter().map(|&unit| unit as u16))
                .map(|unit| unit.map_err(|lone| lone.unpaired_surrogate().into())),
        ),
        _ => characters.extend(units.iter().map(|&unit| char::from_u32(unit).ok_or(unit))),
    }
    let escape = |character| match character {
        Ok(quoted @ ('"' | '\\')) => format!("\\{quoted}"),
        Ok('\0') => "\\0".to_owned(),
        Ok(plain) => String::from(plain),
        Err(unit) => format!("\\x{unit:02x}"),
    };
    text::printable_line(&characters.into_iter().map(escape).collect::<String>())
}
