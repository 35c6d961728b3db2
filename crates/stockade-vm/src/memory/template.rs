//! Saved memory that isolates start from.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{self, MapFlags, MprotectFlags};
use stockade_image::layout::{MAPPABLE_END, PAGE_SIZE, READ_ONLY_START};
use stockade_image::{Data, MemoryLayout};

use super::pool::Slot;
use super::regions::{Kind, Region, Regions};
use super::{Memory, Protection};
use crate::mapping::Mapping;
use crate::{IsolateError, Lock};

/// A region with more pages than this is mapped from a file, which all isolates share until they write.
/// Fewer are quicker to copy than to fault in, and a copy takes none of the host's limited mappings.
const MAX_COPIED_CONSTANTS: usize = 8;
const MAX_COPIED_VARIABLES: usize = 32;

type Page = [u8; PAGE_SIZE as usize];

/// The contents of an isolate's memory at one moment, and idle slots that already hold them.
#[derive(Debug)]
pub struct Template {
    pub(super) layout: MemoryLayout,
    pub(super) regions: Regions,
    /// The pages that are neither zero nor in the file, by address.
    pub(super) copied: Vec<(u32, Page)>,
    /// Holds each page at the offset that is its address.
    file: Option<File>,
    pub(super) idle: Lock<Vec<Slot>>,
}

impl Template {
    /// Memory as it is before any guest code has run.
    pub(crate) fn of_image(data: &Data, layout: MemoryLayout) -> Result<Self, IsolateError> {
        let variables = layout.writable_start.0..layout.writable_start.0 + data.writable.len() as u32;
        Self::of(&Memory::new(data, layout, None)?, [READ_ONLY_START.0..layout.read_only_end.0, variables])
    }

    /// Saves all but the dead part of the main stack. No guest thread may be running.
    pub(crate) fn of_memory(memory: &Memory, stack_pointer: u64) -> Result<Self, IsolateError> {
        let MemoryLayout { stack_limit, writable_start, .. } = memory.layout;
        let live = (stack_pointer as u32).clamp(stack_limit.0, writable_start.0) / PAGE_SIZE * PAGE_SIZE;
        Self::of(memory, [0..stack_limit.0, live..MAPPABLE_END as u32])
    }

    /// Gives the pages of an untouched `reservation` their contents and protection.
    pub(super) fn fill(&self, reservation: &mut Mapping) -> rustix::io::Result<()> {
        for (piece, region) in self.regions.all() {
            let (range, flags) = (piece.start as usize..piece.end as usize, region.protection.flags());
            if let Some(file) = self.file.as_ref().filter(|_| region.is_from_template) {
                let (start, mode) = (reservation.pointer(&range), Mapping::FLAGS | MapFlags::FIXED);
                // SAFETY: the range lies in the reservation, which nothing else uses yet.
                unsafe { mm::mmap(start, range.len(), flags, mode, file, piece.start.into()) }?;
            } else {
                reservation.fill(range, MprotectFlags::from_bits_retain(flags.bits()), |bytes| {
                    for (address, page) in self.copied_in(&piece) {
                        bytes[(address - piece.start) as usize..][..page.len()].copy_from_slice(page);
                    }
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn copied_in(&self, range: &Range<u32>) -> &[(u32, Page)] {
        let position = |bound| self.copied.partition_point(|&(address, _)| address < bound);
        &self.copied[position(range.start)..position(range.end)]
    }

    /// Pages outside of the ranges `live` are saved as zero.
    fn of(memory: &Memory, live: [Range<u32>; 2]) -> Result<Self, IsolateError> {
        let source = memory.regions.lock();
        let mut template = Self {
            layout: memory.layout,
            regions: source.without_history(),
            copied: Vec::new(),
            file: None,
            idle: Lock::default(),
        };
        for (piece, region) in source.all() {
            if region.kind == Kind::SharedFile && region.protection == Protection::ReadWrite {
                return Err(IsolateError::WritableFileMapping);
            }
            let saved = Region { kind: Kind::Private, identity: 0, is_from_template: false, ..region };
            template.regions.insert(piece.clone(), saved);
            let is_hidden = region.protection == Protection::None;
            if is_hidden && region.kind == Kind::Private && !region.charged && !region.is_from_template {
                continue;
            }
            let parts = live.iter().map(|live| live.start.max(piece.start)..live.end.min(piece.end));
            let pages = parts.flat_map(|part| part.step_by(PAGE_SIZE as usize));
            if is_hidden {
                memory.set_protection(&piece, Protection::Read)?;
            }
            let outcome = template.save_pages(memory, pages, saved);
            if is_hidden {
                memory.set_protection(&piece, Protection::None)?;
            }
            outcome.map_err(IsolateError::NotSaved)?;
        }
        Ok(template)
    }

    fn save_pages(
        &mut self,
        memory: &Memory,
        pages: impl Iterator<Item = u32>,
        region: Region,
    ) -> io::Result<()> {
        const ZEROES: Page = [0; _];
        let read = |address: u32| {
            let mut page = ZEROES;
            // Only a page beyond the end of a mapped file fails, and it holds nothing.
            let _ = memory.read(address.into(), &mut page);
            page
        };
        let pages: Vec<u32> = pages.filter(|&address| read(address) != ZEROES).collect();
        let is_writable = region.protection == Protection::ReadWrite;
        if pages.len() <= if is_writable { MAX_COPIED_VARIABLES } else { MAX_COPIED_CONSTANTS } {
            self.copied.extend(pages.into_iter().map(|address| (address, read(address))));
            return Ok(());
        }
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(memfd_create("stockade-snapshot", MemfdFlags::CLOEXEC)?.into()),
        };
        pages.iter().try_for_each(|&address| file.write_all_at(&read(address), address.into()))?;
        let span = pages[0]..pages[pages.len() - 1] + PAGE_SIZE;
        self.regions.insert(span, Region { is_from_template: true, ..region });
        Ok(())
    }
}
