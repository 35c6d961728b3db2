//! The record of which guest pages are mapped, and which count towards the memory limit.

use std::ops::Range;

use rangemap::{RangeMap, RangeSet};
use rustix::io::{Errno, Result};
use stockade_image::MemoryLayout;
use stockade_image::layout::{MAPPABLE_END, READ_ONLY_START};

use super::Protection;
use crate::IsolateError;

/// Each region takes one of the 65,530 mappings that Linux allows the whole host.
const MAX_REGIONS: usize = 16_384;

/// Pages that are alike. Equal neighbours merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Region {
    pub protection: Protection,
    pub kind: Kind,
    /// Whether the pages count towards the limit. Protecting them again does not free them, so this
    /// stays set until they are unmapped.
    pub charged: bool,
    /// Differs between neighbours that the kernel keeps as separate mappings.
    pub identity: u64,
    /// Whether the pages are a private mapping of a template's file, so that discarding does not zero them.
    pub is_from_template: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Private,
    Shared,
    PrivateFile,
    SharedFile,
}

impl Region {
    pub(super) fn new(kind: Kind, protection: Protection, identity: u64) -> Self {
        let charged = kind == Kind::Shared;
        Self { protection, kind, charged, identity, is_from_template: false }.with_protection(protection)
    }

    pub(super) fn with_protection(self, protection: Protection) -> Self {
        let fills_memory = protection == Protection::ReadWrite && self.kind != Kind::SharedFile;
        Self { protection, charged: self.charged || fills_memory, ..self }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Regions {
    mapped: RangeMap<u32, Region>,
    /// The gaps from the start of the heap on.
    free: RangeSet<u32>,
    heap_start: u32,
    charged: u64,
    limit: Option<u64>,
    last_identity: u64,
    /// How many loans hold each page.
    pins: RangeMap<u32, usize>,
    lowest_changed: Option<u32>,
}

impl Regions {
    pub(super) fn new(layout: MemoryLayout) -> Self {
        let heap_start = layout.heap_start.0;
        let free = std::iter::once(heap_start..MAPPABLE_END as u32).collect();
        let mut regions = Self {
            mapped: RangeMap::new(),
            free,
            heap_start,
            charged: 0,
            limit: None,
            last_identity: 0,
            pins: RangeMap::new(),
            lowest_changed: None,
        };
        let writable = Region::new(Kind::Private, Protection::ReadWrite, 0);
        let constant = Region::new(Kind::Private, Protection::Read, 0);
        regions.insert(READ_ONLY_START.0..layout.read_only_end.0, constant);
        regions.insert(layout.stack_limit.0..layout.writable_start.0, Region { charged: false, ..writable });
        regions.insert(layout.writable_start.0..heap_start, writable);
        regions
    }

    pub(super) fn limited_to(self, limit: Option<u64>) -> std::result::Result<Self, IsolateError> {
        match limit {
            Some(limit) if self.charged > limit => {
                Err(IsolateError::DataOverLimit { needed: self.charged, limit })
            }
            _ => Ok(Self { limit, ..self }),
        }
    }

    /// The same regions, for another isolate.
    pub(super) fn without_history(&self) -> Self {
        Self { pins: RangeMap::new(), lowest_changed: None, ..self.clone() }
    }

    /// Comes before anything that changes how the pages of `range` are mapped. Lent pages refuse.
    pub(super) fn begin_change(&mut self, range: &Range<u32>) -> Result<()> {
        if self.pins.overlaps(range) {
            return Err(Errno::PERM);
        }
        self.lowest_changed = Some(self.lowest_changed.map_or(range.start, |lowest| lowest.min(range.start)));
        Ok(())
    }

    pub(super) fn lowest_changed(&self) -> Option<u32> {
        self.lowest_changed
    }

    pub(super) fn count_pins(&mut self, range: &Range<u32>, change: isize) {
        let cut = |piece: &Range<u32>| piece.start.max(range.start)..piece.end.min(range.end);
        let pinned = self.pins.overlapping(range).map(|(piece, &count)| (cut(piece), count));
        for (piece, count) in pinned.chain(self.pins.gaps(range).map(|gap| (gap, 0))).collect::<Vec<_>>() {
            match count.saturating_add_signed(change) {
                0 => self.pins.remove(piece),
                count => self.pins.insert(piece, count),
            }
        }
    }

    pub(super) fn is_pinned_twice(&self, range: &Range<u32>) -> bool {
        self.pins.overlapping(range).any(|(_, &count)| count > 1)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Range<u32>, Region)> {
        self.mapped.iter().map(|(piece, region)| (piece.clone(), *region))
    }

    /// The end of the highest region.
    pub(super) fn end(&self) -> u32 {
        self.mapped.last_range_value().map_or(0, |(piece, _)| piece.end)
    }

    pub(super) fn limit(&self) -> Option<u64> {
        self.limit
    }

    pub(super) fn charged(&self) -> u64 {
        self.charged
    }

    pub(super) fn new_identity(&mut self) -> u64 {
        self.last_identity += 1;
        self.last_identity
    }

    /// The lowest gap of `length` bytes. Filling from below keeps the heap in one mapping.
    pub(super) fn find_gap(&self, length: u32) -> Result<Range<u32>> {
        let gap = self.free.iter().find(|gap| gap.end - gap.start >= length).ok_or(Errno::NOMEM)?;
        Ok(gap.start..gap.start + length)
    }

    pub(super) fn is_free(&self, range: &Range<u32>) -> bool {
        !self.mapped.overlaps(range)
    }

    pub(super) fn covers(&self, range: &Range<u32>) -> bool {
        !range.is_empty() && self.mapped.gaps(range).next().is_none()
    }

    /// The regions in `range`, cut to it.
    pub(super) fn pieces(&self, range: &Range<u32>) -> impl Iterator<Item = (Range<u32>, Region)> {
        let pieces = self.mapped.overlapping(range.clone());
        pieces.map(|(piece, region)| (piece.start.max(range.start)..piece.end.min(range.end), *region))
    }

    pub(super) fn charged_in(&self, range: &Range<u32>) -> u64 {
        self.pieces(range).filter(|(_, region)| region.charged).map(|(piece, _)| piece.len() as u64).sum()
    }

    /// Checks that a change fits the limits, if it charges `added` bytes and frees `removed`.
    pub(super) fn admit(&self, added: u64, removed: u64) -> Result<()> {
        let over_limit = self.limit.is_some_and(|limit| self.charged + added > limit.saturating_add(removed));
        if over_limit || self.mapped.len() >= MAX_REGIONS { Err(Errno::NOMEM) } else { Ok(()) }
    }

    /// Checks that unmapping `range` does not split one region too many.
    pub(super) fn admit_removal(&self, range: &Range<u32>) -> Result<()> {
        let around = self.mapped.get_key_value(&range.start);
        let splits = around.is_some_and(|(around, _)| around.start < range.start && range.end < around.end);
        if splits { self.admit(0, 0) } else { Ok(()) }
    }

    pub(super) fn insert(&mut self, range: Range<u32>, region: Region) {
        if !range.is_empty() {
            self.charged -= self.charged_in(&range);
            self.charged += if region.charged { range.len() as u64 } else { 0 };
            self.free.remove(range.clone());
            self.mapped.insert(range, region);
        }
    }

    pub(super) fn remove(&mut self, range: Range<u32>) {
        self.charged -= self.charged_in(&range);
        if range.end > self.heap_start {
            self.free.insert(range.start.max(self.heap_start)..range.end);
        }
        self.mapped.remove(range);
    }
}
