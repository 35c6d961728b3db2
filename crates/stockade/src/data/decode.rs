//! From the guest's bytes to a [`Value`]. The bytes are a copy, and neither they nor the types are trusted.

use std::sync::Arc;

use stockade_inspect::{DebugInfo, Kind, Member, TypeId, Variants};

use super::out_of_range;
use super::staging::Block;
use super::types::{Field, extent, fields, optional_pointer, slice_parts, whole};
use crate::{Context, Enumerator, Error, Pointer, Record, Result, Type, TypedPointer, Value, objects};

/// The host memory that one conversion may take.
const BUDGET: usize = 1 << 30;

pub(crate) struct Decoder<'a> {
    pub context: &'a Context,
    pub debug: &'a Arc<DebugInfo>,
    /// Sorted by address.
    temporaries: &'a [Block],
    keeps_pointers: bool,
    budget: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(context: &'a Context, debug: &'a Arc<DebugInfo>, keeps_pointers: bool) -> Self {
        Self { context, debug, temporaries: &[], keeps_pointers, budget: BUDGET }
    }

    /// A `char *` into one of these is read as a string, because it is about to dangle.
    pub fn with_temporaries(self, temporaries: &'a [Block]) -> Self {
        Self { temporaries, ..self }
    }

    /// Like [`Decoder::part`], but a string that cannot be read is an error.
    pub fn value(&mut self, ty: TypeId, bytes: &[u8]) -> Result<Value> {
        match self.part(ty, bytes)? {
            Value::Pointer(pointer) if self.is_string(pointer.target().id, pointer.address()) => {
                self.string(pointer.address()).map(Value::of_string)
            }
            value => Ok(value),
        }
    }

    /// A string that cannot be read stays a pointer: it may be a member that nobody set.
    pub fn part(&mut self, ty: TypeId, bytes: &[u8]) -> Result<Value> {
        self.member(&whole(self.debug, ty), bytes)
    }

    pub fn field(&mut self, field: &Field, record: &[u8]) -> Result<Value> {
        // Which member of a union holds a pointer is unknown, so none is followed.
        let before = self.keeps_pointers;
        self.keeps_pointers |= field.is_shared;
        let value = self.member(&field.member, record);
        self.keeps_pointers = before;
        value
    }

    pub fn member(&mut self, member: &Member, record: &[u8]) -> Result<Value> {
        self.charge(size_of::<(Value, String)>())?;
        let (debug, ty, bytes) = (self.debug, member.ty, &record[extent(member)]);
        Ok(match debug[ty].kind() {
            Kind::Void => Value::Void,
            Kind::Bool => Value::Bool(member.read_bits(record) != 0),
            Kind::Integer { is_signed: false, .. } => member.read_bits(record).into(),
            Kind::Integer { is_signed: true, .. } => Value::Integer(signed(member, record)),
            Kind::Enum(enumeration) => {
                let value = if enumeration.is_signed {
                    signed(member, record)
                } else {
                    member.read_bits(record) as i128
                };
                Value::Enum(Enumerator { ty: Type::new(debug, ty), value })
            }
            Kind::Float(format) => Value::Float(format.decode(bytes)),
            Kind::Complex(format) => {
                Value::Complex(format.decode(bytes), format.decode(&bytes[bytes.len() / 2..]))
            }
            &Kind::Pointer { target, .. } => {
                self.pointer(target, Pointer(member.read_bits(record) as u64))?
            }
            &Kind::Array { element, length, .. } => self.array(element, length.unwrap_or(0), bytes)?,
            Kind::Record(_) if let Some(pointer) = optional_pointer(debug, ty) => {
                self.part(pointer, bytes)?
            }
            Kind::Record(record) if let Some(variants) = &record.variants => {
                self.variant(ty, variants, bytes)?
            }
            Kind::Record(_) => self.record(ty, bytes)?,
            Kind::Function(_) | Kind::Opaque => Value::Bytes(self.copy(bytes)?),
        })
    }

    pub fn array(&mut self, element: TypeId, length: u64, bytes: &[u8]) -> Result<Value> {
        let (debug, size) = (self.debug, self.debug[element].size as usize);
        if debug.is_text(element) && !debug[element].is_rust() {
            let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
            return self.copy(text).map(Value::of_string);
        }
        if size == 1 && matches!(debug[element].kind(), Kind::Integer { is_signed: false, .. }) {
            return self.copy(bytes).map(Value::Bytes);
        }
        if length > (self.budget / size_of::<Value>()) as u64 {
            return Err(too_large());
        }
        let values = (0..length as usize).map(|index| self.part(element, &bytes[index * size..][..size]));
        values.collect::<Result<_>>().map(Value::List)
    }

    /// Reads a C string, without its NUL.
    pub fn string(&mut self, pointer: Pointer) -> Result<Vec<u8>> {
        let text = self.context.memory().read_string(pointer.0, self.budget).map_err(|_| {
            Error::new(
                Error::Memory,
                format_args!("the guest's string at {:#x} is not in its memory", pointer.0),
            )
        })?;
        // Looking for an end that was not there costs as much as finding one.
        self.charge(text.as_ref().map_or(usize::MAX, Vec::len))?;
        self.context.check_read(pointer, text.as_ref().map_or(0, Vec::len) + 1)?;
        Ok(text.unwrap_or_default())
    }

    /// Reads as many bytes as the guest says.
    pub fn bytes(&mut self, pointer: Pointer, length: u64) -> Result<Vec<u8>> {
        self.charge(length as usize)?;
        self.context.read_bytes(pointer, length as usize)
    }

    pub fn pointer(&mut self, target: TypeId, pointer: Pointer) -> Result<Value> {
        if pointer == Pointer::NULL {
            return Ok(Value::Null);
        }
        if let Some(value) = objects::value_of(self.context, pointer) {
            return Ok(value);
        }
        if self.is_string(target, pointer) {
            match self.string(pointer) {
                Ok(text) => return Ok(Value::of_string(text)),
                // A failure after the first byte may have scanned far, so only a few are forgiven.
                Err(Error::Memory(_)) if self.context.read_value::<u8>(pointer).is_ok() => self.budget /= 2,
                Err(Error::Memory(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Value::Pointer(TypedPointer::new(pointer, Type::new(self.debug, target))))
    }

    fn is_string(&self, target: TypeId, pointer: Pointer) -> bool {
        let is_temporary = || {
            let before =
                &self.temporaries[..self.temporaries.partition_point(|block| block.start.0 <= pointer.0)];
            before.last().is_some_and(|block| pointer.0 - block.start.0 < block.size)
        };
        !self.keeps_pointers && self.debug.is_text(target) && (self.debug[target].is_const || is_temporary())
    }

    fn record(&mut self, ty: TypeId, bytes: &[u8]) -> Result<Value> {
        let (debug, fields) = (self.debug, fields(self.debug, ty));
        let slice = slice_parts(debug, &fields);
        if let Some((data, length, _)) = &slice
            && !self.keeps_pointers
            && is_string_view(debug, ty)
        {
            let (data, length) = (Pointer(data.read_bits(bytes) as u64), length.read_bits(bytes) as u64);
            return self.bytes(data, length).map(Value::of_string);
        }
        let mut members = Vec::with_capacity(fields.len());
        for field in &fields {
            self.charge(field.name.len())?;
            members.push((field.name.into(), self.field(field, bytes)?));
        }
        Ok(Value::Record(Record { ty: Some(Type::new(debug, ty)), members }))
    }

    fn variant(&mut self, ty: TypeId, variants: &Variants, bytes: &[u8]) -> Result<Value> {
        let tag = variants.tag.as_ref().map(|tag| tag.read_bits(bytes));
        let with_tag = |tag| variants.cases.iter().find(|case| case.tag == tag);
        let case = with_tag(tag).or_else(|| with_tag(None)).ok_or_else(|| {
            out_of_range(format_args!("the guest's value is no variant of {}", self.debug.spell(ty)))
        })?;
        let name = case.member.name.as_deref().unwrap_or_default();
        self.charge(name.len() + variants.cases.len())?;
        let members = vec![(name.into(), self.member(&case.member, bytes)?)];
        Ok(Value::Record(Record { ty: Some(Type::new(self.debug, ty)), members }))
    }

    fn copy(&mut self, bytes: &[u8]) -> Result<Vec<u8>> {
        self.charge(bytes.len()).map(|()| bytes.into())
    }

    #[inline]
    fn charge(&mut self, size: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(size).ok_or_else(too_large)?;
        Ok(())
    }
}

/// Whether `ty` is Rust's `&str` or C++'s `std::string_view`.
pub(crate) fn is_string_view(debug: &DebugInfo, ty: TypeId) -> bool {
    let name = debug[debug[ty].underlying].name().unwrap_or_default();
    name == "&str" || name.starts_with("std::") && name.contains("::basic_string_view<char,")
}

fn signed(member: &Member, record: &[u8]) -> i128 {
    let unused = 128 - member.width().max(1);
    (member.read_bits(record) << unused).cast_signed() >> unused
}

fn too_large() -> Error {
    out_of_range("the guest's value would take more than 1 GiB; read it in parts, through a pointer")
}
