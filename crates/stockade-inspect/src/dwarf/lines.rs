//! The table from code to source lines.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stockade_image::CodeOffset;

use super::entry::code_offset;
use super::{Reader, Unit};
use crate::Location;

/// Each can have a long folder, which takes one byte to name.
const MAX_FILES: u64 = 1 << 16;
const MAX_PATH_LENGTH: usize = 4096;

#[derive(Default)]
pub struct LineTable {
    files: Vec<Option<Arc<Path>>>,
    /// Sorted. Each holds up to the next.
    rows: Vec<Row>,
}

struct Row {
    offset: CodeOffset,
    ends_sequence: bool,
    file: u32,
    /// 0 for code that belongs to no one line.
    line: u32,
    column: u32,
}

impl LineTable {
    pub fn read(sections: &gimli::Dwarf<Reader>, unit: &Unit, bytes: Reader) -> Option<Self> {
        let start = gimli::DebugLineOffset(0);
        let program =
            gimli::DebugLine::from(bytes).program(start, 8, unit.raw.comp_dir.clone(), None).ok()?;
        let header = program.header();
        let path = |value| {
            let string = sections.attr_string(&unit.raw, value).ok()?;
            (string.bytes().len() < MAX_PATH_LENGTH).then(|| PathBuf::from(OsStr::from_bytes(string.bytes())))
        };
        let file = |index| {
            let file = header.file(index)?;
            let folder = file.directory(header).filter(|_| file.directory_index() != 0);
            let parts = [header.directory(0), folder, Some(file.path_name())];
            let path: PathBuf = parts.into_iter().flatten().filter_map(path).collect();
            Some(Arc::from(path.components().collect::<PathBuf>()))
        };
        let files = (0..=MAX_FILES.min(header.file_names().len() as u64)).map(file).collect();

        let (mut rows, mut table) = (program.rows(), Self { files, rows: Vec::new() });
        while let Ok(Some((_, row))) = rows.next_row() {
            let narrow = |number: u64| u32::try_from(number).unwrap_or(0);
            table.rows.extend(code_offset(row.address()).map(|offset| Row {
                offset,
                ends_sequence: row.end_sequence(),
                file: narrow(row.file_index()),
                line: row.line().map_or(0, |line| narrow(line.get())),
                column: match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => narrow(column.get()),
                },
            }));
        }
        table.rows.sort_by_key(|row| (row.offset, !row.ends_sequence));
        Some(table)
    }

    pub fn file(&self, index: u64) -> Option<&Arc<Path>> {
        self.files.get(usize::try_from(index).ok()?)?.as_ref()
    }

    /// Code that belongs to no one line gets the nearest line before it, back to `earliest`.
    pub fn location(&self, offset: CodeOffset, earliest: CodeOffset) -> Option<Location> {
        let before = &self.rows[..self.rows.partition_point(|row| row.offset <= offset)];
        let (last, earlier) = before.split_last()?;
        let earlier = earlier.iter().rev().take_while(|row| row.offset >= earliest);
        let mut rows = std::iter::once(last).chain(earlier).take_while(|row| !row.ends_sequence);
        let row = rows.find(|row| row.line != 0)?;
        Some(Location { file: self.file(row.file.into())?.clone(), line: row.line, column: row.column })
    }
}
