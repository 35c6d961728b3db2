//! Sections, units and entries: gimli's reader, with a limit wherever a few bytes could ask for much work.

mod entry;
mod index;
mod lines;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use gimli::{LittleEndian, Section as _};
use stockade_image::DebugSection;

pub use entry::Entry;
pub use index::{Index, MAX_DEPTH, Position, Space, is_record};
pub use lines::LineTable;

pub type Reader = gimli::EndianArcSlice<LittleEndian>;

/// Many entries can share a string, and each reading looks for its end.
pub const MAX_STRING_LENGTH: usize = 8192;

/// The position of an entry in `.debug_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(usize);

pub struct Sections(Arc<gimli::Dwarf<Reader>>);

impl Sections {
    pub fn new(sections: &[DebugSection]) -> Self {
        let Ok(dwarf) = gimli::Dwarf::load(|id| {
            let section = sections.iter().find(|section| section.name == id.name());
            let mut bytes: Arc<[u8]> = section.map_or_else(Arc::default, |section| section.bytes[..].into());
            if let (gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr, Some(strings)) =
                (id, Arc::get_mut(&mut bytes))
            {
                cut_long_strings(strings);
            }
            Ok::<_, Infallible>(Reader::new(bytes, LittleEndian))
        });
        Self(Arc::new(dwarf))
    }
}

pub struct Dwarf {
    pub sections: Arc<gimli::Dwarf<Reader>>,
    /// Sorted by offset.
    pub units: Vec<Unit>,
    pub index: Index,
    /// By offset. All the units of one object share a table.
    line_tables: BTreeMap<usize, OnceLock<LineTable>>,
}

pub struct Unit {
    /// Has no line program; see [`Dwarf::line_table`].
    pub raw: gimli::Unit<Reader>,
    pub is_rust: bool,
    pub is_c: bool,
    line_table: Option<usize>,
}

impl Dwarf {
    pub fn new(Sections(sections): &Sections) -> Self {
        let headers: Vec<_> = sections.units().map_while(Result::ok).collect();
        let abbreviations: BTreeMap<_, _> =
            headers.iter().map(|header| (header.debug_abbrev_offset().0, OnceLock::new())).collect();
        let read_unit = |header: gimli::UnitHeader<Reader>| {
            let start = header.debug_abbrev_offset().0;
            let table = abbreviations.get(&start)?.get_or_init(|| {
                let bytes = up_to_next(sections.debug_abbrev.reader(), start, &abbreviations)?;
                gimli::DebugAbbrev::from(bytes).abbreviations(gimli::DebugAbbrevOffset(0)).ok().map(Arc::new)
            });
            Unit::new(sections, header, table.clone()?)
        };
        let units: Vec<_> = headers.into_iter().filter_map(read_unit).collect();
        let line_tables = units.iter().filter_map(|unit| Some((unit.line_table?, OnceLock::new()))).collect();
        let mut dwarf = Self { sections: sections.clone(), units, index: Index::default(), line_tables };
        dwarf.index = Index::new(&dwarf);
        dwarf
    }

    pub fn entry(&self, offset: Offset) -> Option<Entry<'_>> {
        let after = self.units.partition_point(|unit| unit.raw.offset().0 <= offset.0);
        let unit = self.units.get(after.checked_sub(1)?)?;
        Entry::read(self, unit, gimli::UnitSectionOffset(offset.0).to_unit_offset(&unit.raw)?)
    }

    pub fn line_table(&self, unit: &Unit) -> Option<&LineTable> {
        let start = unit.line_table?;
        Some(self.line_tables.get(&start)?.get_or_init(|| {
            up_to_next(self.sections.debug_line.reader(), start, &self.line_tables)
                .and_then(|bytes| LineTable::read(&self.sections, unit, bytes))
                .unwrap_or_default()
        }))
    }
}

impl Unit {
    /// gimli's own constructor would keep a copy of the shared line table's header for each unit.
    fn new(
        sections: &gimli::Dwarf<Reader>,
        header: gimli::UnitHeader<Reader>,
        abbreviations: Arc<gimli::Abbreviations>,
    ) -> Option<Self> {
        let mut root = gimli::DebuggingInformationEntry::null();
        let mut entries = header.entries_raw(&abbreviations, None).ok()?;
        entry::read_next(&mut entries, &mut root, |_| true)?;
        let offset = |name| root.attr(name).and_then(gimli::Attribute::offset_value);
        let mut raw = gimli::Unit {
            name: None,
            comp_dir: None,
            low_pc: 0,
            str_offsets_base: gimli::DebugStrOffsetsBase(offset(gimli::DW_AT_str_offsets_base).unwrap_or(0)),
            addr_base: gimli::DebugAddrBase(offset(gimli::DW_AT_addr_base).unwrap_or(0)),
            loclists_base: gimli::DebugLocListsBase(offset(gimli::DW_AT_loclists_base).unwrap_or(0)),
            rnglists_base: gimli::DebugRngListsBase(offset(gimli::DW_AT_rnglists_base).unwrap_or(0)),
            line_program: None,
            dwo_id: None,
            header: (header.address_size() == 8).then_some(header.clone())?,
            abbreviations: abbreviations.clone(),
        };
        raw.comp_dir =
            root.attr_value(gimli::DW_AT_comp_dir).and_then(|value| sections.attr_string(&raw, value).ok());
        raw.low_pc = root
            .attr_value(gimli::DW_AT_low_pc)
            .and_then(|value| sections.attr_address(&raw, value).ok()?)
            .unwrap_or(0);
        let language =
            root.attr(gimli::DW_AT_language).and_then(gimli::Attribute::u16_value).map(gimli::DwLang);
        let is_rust = language == Some(gimli::DW_LANG_Rust);
        let is_c = matches!(
            language,
            Some(
                gimli::DW_LANG_C
                    | gimli::DW_LANG_C89
                    | gimli::DW_LANG_C99
                    | gimli::DW_LANG_C11
                    | gimli::DW_LANG_C17
            )
        );
        Some(Self { raw, is_rust, is_c, line_table: offset(gimli::DW_AT_stmt_list) })
    }
}

/// The table at `start` ends where the next begins, so that no byte is parsed twice.
fn up_to_next<T>(section: &Reader, start: usize, tables: &BTreeMap<usize, T>) -> Option<Reader> {
    let next = tables.range(start..).nth(1).map_or(usize::MAX, |(&next, _)| next);
    let end = next.min(section.bytes().len());
    (start <= end).then(|| section.range(start..end))
}

fn cut_long_strings(strings: &mut [u8]) {
    for string in strings.split_mut(|&byte| byte == 0) {
        string.iter_mut().step_by(MAX_STRING_LENGTH).skip(1).for_each(|byte| *byte = 0);
    }
}
