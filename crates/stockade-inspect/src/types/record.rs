//! Builds structs, classes, unions and Rust enums.

use gimli::AttributeValue;

use super::read::alignment;
use super::table::Builder;
use super::{BitField, Kind, Member, Record, Type, Variant, Variants, sign_extend};
use crate::dwarf::Entry;

impl Builder<'_> {
    pub fn record(&self, entry: &Entry) -> Option<Type> {
        let size = entry.number(gimli::DW_AT_byte_size)?;
        let convention = entry.value(gimli::DW_AT_calling_convention);
        let mut record = Record {
            is_union: entry.tag() == gimli::DW_TAG_union_type,
            is_passed_by_reference: convention
                == Some(AttributeValue::CallingConvention(gimli::DW_CC_pass_by_reference)),
            ..Record::default()
        };
        let mut align = 1;
        for child in entry.children() {
            match child.tag() {
                gimli::DW_TAG_member | gimli::DW_TAG_inheritance => {
                    let Some(member) = self.member(&child, size) else { continue };
                    align = align.max(alignment(&child).unwrap_or(self.part(member.ty).align));
                    record.members.push(member);
                }
                gimli::DW_TAG_variant_part => record.variants = Some(self.variants(&child, size)),
                gimli::DW_TAG_template_type_parameter => {
                    record.template_arguments.push(self.debug.type_at(child.reference(gimli::DW_AT_type)));
                }
                _ => {}
            }
        }
        // DWARF does not say that a struct is packed, but a misplaced member shows it.
        let offsets = record.members.iter().filter(|member| {
            member.bits.is_none() && !member.offset.is_multiple_of(self.part(member.ty).align)
        });
        for offset in offsets.map(|member| member.offset).chain([size]).filter(|&offset| offset != 0) {
            align = align.min(1 << offset.trailing_zeros());
        }

        let cases =
            record.variants.iter().flat_map(|variants| variants.cases.iter().map(|case| &case.member));
        let tag = record.variants.iter().flat_map(|variants| &variants.tag);
        let parts = record.members.iter().chain(cases).chain(tag).map(|member| self.part(member.ty));
        let (depth, weight) =
            parts.fold((0, 1), |(depth, weight), part| (depth.max(part.depth + 1), weight + part.weight));
        Some(Type { align, depth, weight, ..self.plain(Kind::Record(record), size) })
    }

    /// `None` for a static member, a virtual base, and whatever does not lie inside the record.
    fn member(&self, entry: &Entry, record_size: u64) -> Option<Member> {
        if entry.flag(gimli::DW_AT_declaration) {
            return None;
        }
        let ty = self.debug.type_at(entry.reference(gimli::DW_AT_type));
        let offset = match entry.value(gimli::DW_AT_data_member_location) {
            Some(AttributeValue::Exprloc(expression)) => {
                let mut operations = expression.operations(entry.unit.raw.encoding());
                let gimli::Operation::PlusConstant { value } = operations.next().ok()?? else { return None };
                value
            }
            Some(value) => value.udata_value()?,
            None => 0,
        };
        let is_base = entry.tag() == gimli::DW_TAG_inheritance;
        let mut member =
            Member { name: entry.name(), ty, offset, bits: None, is_base, size: self.part(ty).size };
        if let Some(width) = entry.number(gimli::DW_AT_bit_size) {
            let position = entry.number(gimli::DW_AT_data_bit_offset).or_else(|| {
                // Before DWARF 4, counted down from the top of a storage unit.
                let unit_end = offset.checked_add(entry.number(gimli::DW_AT_byte_size)?)?.checked_mul(8)?;
                let from_top = entry.wide_number(gimli::DW_AT_bit_offset)? as i64;
                unit_end.checked_sub_signed(from_top)?.checked_sub(width)
            })?;
            let end = width.checked_add(position % 8).filter(|&end| width > 0 && end <= 128)?;
            member.bits = Some(BitField { shift: (position % 8) as u8, width: width as u8 });
            (member.offset, member.size) = (position / 8, end.div_ceil(8));
            matches!(self.part(ty).kind(), Kind::Bool | Kind::Integer { .. } | Kind::Enum(_)).then_some(())?;
        }
        (member.offset.checked_add(member.size)? <= record_size).then_some(member)
    }

    fn variants(&self, part: &Entry, record_size: u64) -> Variants {
        let tag = part.follow(gimli::DW_AT_discr).and_then(|tag| self.member(&tag, record_size));
        let tag = tag.filter(|tag| (1..=16).contains(&tag.size));
        let width = tag.as_ref().map_or(128, Member::width);
        let case = |variant: Entry| {
            let value = variant.wide_number(gimli::DW_AT_discr_value);
            Some(Variant {
                tag: value.map(|value| sign_extend(value.cast_unsigned(), width, false).cast_unsigned()),
                member: self.member(&variant.children().next()?, record_size)?,
            })
        };
        let cases =
            part.children().filter(|child| child.tag() == gimli::DW_TAG_variant).filter_map(case).collect();
        Variants { tag, cases }
    }
}
