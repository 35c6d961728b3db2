//! One entry of `.debug_info`, with typed access to its attributes.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwTag};
use stockade_image::{CodeOffset, abi};

use super::{Dwarf, MAX_STRING_LENGTH, Offset, Reader, Unit};
use crate::text;

/// An attribute can take no bytes at all.
const MAX_ATTRIBUTES: usize = 48;
/// A concrete function leads to an abstract one, and that to a declaration.
const MAX_ORIGINS: usize = 4;

type Raw = gimli::DebuggingInformationEntry<Reader>;

#[derive(Clone)]
pub struct Entry<'a> {
    dwarf: &'a Dwarf,
    pub unit: &'a Unit,
    raw: Raw,
}

/// Visits an entry and all below it, in order.
pub struct Walk<'a> {
    entries: gimli::EntriesRaw<'a, Reader>,
    entry: Entry<'a>,
    has_started: bool,
}

impl<'a> Walk<'a> {
    /// Only entries for which `wants` holds, given their tag and depth, get their attributes.
    pub fn next(&mut self, wants: impl Fn(DwTag, isize) -> bool) -> Option<&Entry<'a>> {
        loop {
            let depth = self.entries.next_depth();
            if std::mem::replace(&mut self.has_started, true) && depth <= 0 {
                return None;
            }
            read_next(&mut self.entries, &mut self.entry.raw, |tag| wants(tag, depth))?;
            if !self.entry.raw.is_null() {
                return Some(&self.entry);
            }
        }
    }
}

impl<'a> Entry<'a> {
    pub fn read(dwarf: &'a Dwarf, unit: &'a Unit, offset: gimli::UnitOffset) -> Option<Self> {
        let mut raw = Raw::null();
        read_next(&mut unit.raw.entries_raw(Some(offset)).ok()?, &mut raw, |_| true)?;
        Some(Self { dwarf, unit, raw })
    }

    pub fn root(dwarf: &'a Dwarf, unit: &'a Unit) -> Option<Self> {
        Self::read(dwarf, unit, unit.raw.root_offset())
    }

    pub fn tag(&self) -> DwTag {
        self.raw.tag
    }

    /// Counted from where a [`Walk`] began.
    pub fn depth(&self) -> usize {
        self.raw.depth.unsigned_abs()
    }

    pub fn offset(&self) -> Offset {
        Offset(self.raw.offset.to_unit_section_offset(&self.unit.raw).0)
    }

    pub fn walk(&self) -> Option<Walk<'a>> {
        let entries = self.unit.raw.entries_raw(Some(self.raw.offset)).ok()?;
        Some(Walk { entries, entry: self.clone(), has_started: false })
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a> {
        let mut walk = self.walk();
        std::iter::from_fn(move || {
            loop {
                let entry = walk.as_mut()?.next(|_, depth| depth == 1)?;
                if entry.depth() == 1 {
                    return Some(entry.clone());
                }
            }
        })
        .fuse()
    }

    /// This entry, and then those that it completes.
    pub fn with_origins(&self) -> impl Iterator<Item = Self> + use<'a> {
        let origin = |entry: &Self| {
            entry.follow(gimli::DW_AT_abstract_origin).or_else(|| entry.follow(gimli::DW_AT_specification))
        };
        std::iter::successors(Some(self.clone()), origin).take(MAX_ORIGINS)
    }

    pub fn value(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.raw.attr_value(name)
    }

    pub fn flag(&self, name: DwAt) -> bool {
        self.value(name) == Some(AttributeValue::Flag(true))
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.raw.attr(name)?.udata_value()
    }

    /// A constant of up to 128 bits. Only the forms that carry a sign are extended.
    pub fn wide_number(&self, name: DwAt) -> Option<i128> {
        match self.raw.attr_value_raw(name)? {
            AttributeValue::Sdata(number) => Some(number.into()),
            AttributeValue::Data16(number) => Some(number.cast_signed()),
            AttributeValue::Block(bytes) => Some(crate::types::little_endian(bytes.bytes()).cast_signed()),
            other => other.udata_value().map(i128::from),
        }
    }

    pub fn reference(&self, name: DwAt) -> Option<Offset> {
        match self.value(name)? {
            AttributeValue::UnitRef(offset) => self.unit.raw.offset().0.checked_add(offset.0).map(Offset),
            AttributeValue::DebugInfoRef(offset) => Some(Offset(offset.0)),
            _ => None,
        }
    }

    pub fn follow(&self, name: DwAt) -> Option<Self> {
        self.dwarf.entry(self.reference(name)?)
    }

    /// Unqualified, and safe to print.
    pub fn name(&self) -> Option<String> {
        self.string(gimli::DW_AT_name).map(|name| text::tidy_name(&name))
    }

    /// The name that the linker knows, if it differs from the source's.
    pub fn linkage_name(&self) -> Option<String> {
        self.string(gimli::DW_AT_linkage_name).or_else(|| self.string(gimli::DW_AT_MIPS_linkage_name))
    }

    /// The name that the linker knows.
    pub fn symbol(&self) -> Option<String> {
        let linkage_name = self.with_origins().find_map(|entry| entry.linkage_name());
        linkage_name.or_else(|| self.with_origins().find_map(|entry| entry.string(gimli::DW_AT_name)))
    }

    /// With its namespaces and classes.
    pub fn qualified_name(&self) -> Option<String> {
        self.with_origins().find_map(|entry| Some(self.dwarf.index.qualify(entry.offset(), &entry.name()?)))
    }

    /// Where its code starts, unless that was dropped.
    pub fn code_start(&self) -> Option<CodeOffset> {
        let address = self.dwarf.sections.attr_address(&self.unit.raw, self.value(gimli::DW_AT_low_pc)?);
        code_offset(address.ok()??)
    }

    /// Each entry of a range list is taken from `budget`.
    pub fn code_ranges(&self, budget: &mut usize) -> Option<Vec<Range<CodeOffset>>> {
        let (sections, unit) = (&self.dwarf.sections, &self.unit.raw);
        let Some(list) = self.value(gimli::DW_AT_ranges) else {
            let start = self.code_start()?;
            let length = u32::try_from(self.number(gimli::DW_AT_high_pc)?).ok()?;
            return Some(std::iter::once(start..CodeOffset(start.0.checked_add(length)?)).collect());
        };
        let list = sections.attr_ranges_offset(unit, list).ok()??;
        *budget -= sections.raw_ranges(unit, list).ok()?.take(*budget).count();
        if *budget == 0 {
            return None;
        }
        let ranges = sections.ranges(unit, list).ok()?.map_while(Result::ok);
        Some(ranges.filter_map(|range| Some(code_offset(range.begin)?..code_offset(range.end)?)).collect())
    }

    fn string(&self, name: DwAt) -> Option<String> {
        let string = self.dwarf.sections.attr_string(&self.unit.raw, self.value(name)?).ok()?;
        let bytes = string.bytes();
        Some(String::from_utf8_lossy(bytes.get(..MAX_STRING_LENGTH).unwrap_or(bytes)).into_owned())
    }
}

/// `None` for code that was dropped.
pub fn code_offset(address: u64) -> Option<CodeOffset> {
    u32::try_from(address.checked_sub(abi::DEBUG_CODE_BASE)?).ok().map(CodeOffset)
}

/// Leaves a null entry at the end of a list of children.
pub fn read_next(
    entries: &mut gimli::EntriesRaw<'_, Reader>,
    raw: &mut Raw,
    wants: impl Fn(DwTag) -> bool,
) -> Option<()> {
    raw.set_null();
    (raw.offset, raw.depth) = (entries.next_offset(), entries.next_depth());
    let Some(abbreviation) = entries.read_abbreviation().ok()? else { return Some(()) };
    (raw.tag, raw.has_children) = (abbreviation.tag(), abbreviation.has_children());
    let attributes = Some(abbreviation.attributes()).filter(|list| list.len() <= MAX_ATTRIBUTES)?;
    if wants(raw.tag) {
        entries.read_attributes(attributes, &mut raw.attrs).ok()
    } else {
        entries.skip_attributes(attributes).ok()
    }
}
