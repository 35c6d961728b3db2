//! Builds a type from its entry.

use gimli::AttributeValue;

use super::table::{Builder, Origin};
use super::{Enum, Enumerator, FloatFormat, Form, Kind, Parameter, Signature, Type, TypeId, sign_extend};
use crate::DebugInfo;
use crate::dwarf::{Entry, Offset, Space, is_record};

impl Builder<'_> {
    pub fn read(&self, offset: Offset) -> Option<Type> {
        let dwarf = self.debug.dwarf();
        dwarf.index.types.binary_search(&offset).ok()?;
        let entry = dwarf.entry(offset)?;
        let name = entry.qualified_name();
        let target = self.debug.type_at(entry.reference(gimli::DW_AT_type));
        let qualified = |keyword| Some(self.alias(target, Form::Qualified(keyword, target)));
        let pointer = |is_reference| self.plain(Kind::Pointer { target, is_reference }, 8);
        let mut ty = match entry.tag() {
            gimli::DW_TAG_const_type => return qualified("const"),
            gimli::DW_TAG_volatile_type => return qualified("volatile"),
            gimli::DW_TAG_restrict_type => return qualified("restrict"),
            gimli::DW_TAG_atomic_type => return qualified("_Atomic"),
            gimli::DW_TAG_typedef | gimli::DW_TAG_template_alias => self.alias(target, Form::Plain),
            gimli::DW_TAG_base_type => self.base(&entry, name.as_deref().unwrap_or_default())?,
            gimli::DW_TAG_pointer_type if entry.unit.is_rust => self.rust_pointer(target, name.as_deref()),
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_unspecified_type => pointer(false),
            gimli::DW_TAG_reference_type => pointer(true),
            gimli::DW_TAG_rvalue_reference_type => Type { form: Form::RvalueReference, ..pointer(true) },
            gimli::DW_TAG_ptr_to_member_type => return Some(self.pointer_to_member(&entry)),
            gimli::DW_TAG_array_type => self.read_array(&entry, target)?,
            gimli::DW_TAG_subroutine_type => self.plain(Kind::Function(self.debug.read_signature(&entry)), 0),
            _ if entry.flag(gimli::DW_AT_declaration) => self.declared(&entry, name.as_deref()?),
            gimli::DW_TAG_enumeration_type => self.enumeration(&entry, target)?,
            _ => self.record(&entry)?,
        };
        ty.name = name.map(Into::into);
        ty.is_rust = entry.unit.is_rust;
        ty.align = alignment(&entry).unwrap_or(ty.align);
        if let (Some(keyword), true) = (keyword(&entry), entry.unit.is_c || ty.name.is_none()) {
            ty.form = Form::Tagged(keyword);
        }
        Some(ty)
    }

    fn base(&self, entry: &Entry, name: &str) -> Option<Type> {
        let size = entry.number(gimli::DW_AT_byte_size)?;
        let AttributeValue::Encoding(encoding) = entry.value(gimli::DW_AT_encoding)? else { return None };
        let integer = |is_signed, is_character| Kind::Integer { is_signed, is_character };
        let kind = match encoding {
            _ if size == 0 => Some(Kind::Void),
            gimli::DW_ATE_float => FloatFormat::of(size, name).map(Kind::Float),
            gimli::DW_ATE_complex_float => FloatFormat::of(size / 2, name).map(Kind::Complex),
            _ if size > 16 => None,
            gimli::DW_ATE_boolean if size == 1 => Some(Kind::Bool),
            gimli::DW_ATE_signed => Some(integer(true, name == "wchar_t")),
            gimli::DW_ATE_unsigned => Some(integer(false, false)),
            gimli::DW_ATE_signed_char => Some(integer(true, true)),
            gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => Some(integer(false, true)),
            _ => None,
        };
        let plain = self.plain(kind.unwrap_or(Kind::Opaque), size);
        let align = if matches!(plain.kind(), Kind::Complex(_)) { plain.align / 2 } else { plain.align };
        Some(Type { align: align.min(16), ..plain })
    }

    /// Only the name says whether it can write.
    fn rust_pointer(&self, target: TypeId, name: Option<&str>) -> Type {
        let name = name.unwrap_or_default();
        let is_reference = name.starts_with('&');
        let is_const = name.starts_with("*const ") || is_reference && !name.starts_with("&mut ");
        let target = if is_const { self.debug.const_of(target) } else { target };
        self.plain(Kind::Pointer { target, is_reference }, 8)
    }

    /// An offset, or for a method a function pointer and an adjustment.
    fn pointer_to_member(&self, entry: &Entry) -> Type {
        let is_method = entry
            .follow(gimli::DW_AT_type)
            .is_some_and(|target| target.tag() == gimli::DW_TAG_subroutine_type);
        let class = entry.follow(gimli::DW_AT_containing_type).and_then(|class| class.qualified_name());
        let kind = Kind::Integer { is_signed: true, is_character: false };
        let name = format!("{}::*", class.unwrap_or_default());
        Type { name: Some(name.into()), align: 8, ..self.plain(kind, if is_method { 16 } else { 8 }) }
    }

    fn read_array(&self, entry: &Entry, element: TypeId) -> Option<Type> {
        let length = |range: Entry| {
            let upper_bound = || range.number(gimli::DW_AT_upper_bound)?.checked_add(1);
            range.number(gimli::DW_AT_count).or_else(upper_bound)
        };
        let lengths: Vec<_> =
            entry.children().filter(|child| child.tag() == gimli::DW_TAG_subrange_type).map(length).collect();
        let (outermost, inner) = lengths.split_first()?;
        let nest = |element, length: &Option<u64>| self.debug.types.id(Origin::Array(element, *length));
        self.array(inner.iter().rev().fold(element, nest), *outermost, entry.flag(gimli::DW_AT_GNU_vector))
    }

    /// Another unit may have the definition.
    fn declared(&self, entry: &Entry, name: &str) -> Type {
        let dwarf = self.debug.dwarf();
        let defines =
            |other: Entry| other.tag() == entry.tag() || is_record(other.tag()) && is_record(entry.tag());
        match dwarf.index.find(Space::Type, name).find(|&offset| dwarf.entry(offset).is_some_and(defines)) {
            Some(definition) => self.alias(self.debug.type_at(Some(definition)), Form::Plain),
            // clang leaves this definition to libc++, which has no DWARF.
            None if name.starts_with("std::basic_string<") && name.ends_with('>') => {
                Type { align: 8, ..self.plain(Kind::Opaque, 24) }
            }
            None => self.plain(Kind::Opaque, entry.number(gimli::DW_AT_byte_size).unwrap_or(0)),
        }
    }

    fn enumeration(&self, entry: &Entry, integer: TypeId) -> Option<Type> {
        let size = entry.number(gimli::DW_AT_byte_size).filter(|size| (1..=16).contains(size))?;
        let is_signed =
            matches!(self.part(integer).kind(), Kind::Integer { is_signed: true, .. } | Kind::Void);
        let enumerator = |child: Entry| {
            let bits = child.wide_number(gimli::DW_AT_const_value)?.cast_unsigned();
            Some(Enumerator { name: child.name()?, value: sign_extend(bits, size as u32 * 8, is_signed) })
        };
        let enumerators = entry.children().filter(|child| child.tag() == gimli::DW_TAG_enumerator);
        Some(self.plain(
            Kind::Enum(Enum { is_signed, enumerators: enumerators.filter_map(enumerator).collect() }),
            size,
        ))
    }
}

impl DebugInfo {
    /// Of a function, or of a function type.
    pub(crate) fn read_signature(&self, function: &Entry) -> Signature {
        let type_of = |entry: &Entry| {
            self.type_at(entry.with_origins().find_map(|entry| entry.reference(gimli::DW_AT_type)))
        };
        let mut signature =
            Signature { result: type_of(function), parameters: Vec::new(), is_variadic: false };
        for child in function.children() {
            match child.tag() {
                gimli::DW_TAG_formal_parameter => {
                    signature.parameters.push(Parameter { name: child.name(), ty: type_of(&child) });
                }
                gimli::DW_TAG_unspecified_parameters => signature.is_variadic = true,
                _ => {}
            }
        }
        signature
    }
}

pub(super) fn alignment(entry: &Entry) -> Option<u64> {
    entry
        .number(gimli::DW_AT_alignment)
        .filter(|&align| align.is_power_of_two() && u32::try_from(align).is_ok())
}

pub(super) fn keyword(entry: &Entry) -> Option<&'static str> {
    match entry.tag() {
        gimli::DW_TAG_structure_type => Some("struct"),
        gimli::DW_TAG_class_type => Some("class"),
        gimli::DW_TAG_union_type => Some("union"),
        gimli::DW_TAG_enumeration_type => Some("enum"),
        _ => None,
    }
}
