//! The `mmap` family, inside an isolate.
//!
//! An unmapped guest page is a zeroed, inaccessible page of the reservation. No operation here leaves
//! a hole in the reservation, because the host's next allocation could land in it.

use std::ffi::c_void;
use std::ops::Range;
use std::os::fd::BorrowedFd;

use rustix::io::{Errno, Result};
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, MremapFlags, MsyncFlags, ProtFlags};
use stockade_image::GuestAddress;
use stockade_image::layout::{MAPPABLE_END, PAGE_SIZE, READ_ONLY_START};

use super::Memory;
use super::regions::{Kind, Region, Regions};
use crate::mapping::Mapping;

/// What a guest may do with a page. None is ever executable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// Nothing.
    None,
    /// Read it.
    Read,
    /// Read and write it.
    ReadWrite,
}

/// Where a new mapping goes.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// In the lowest gap that fits.
    Anywhere,
    /// Here if that is free, or else anywhere.
    Preferably(GuestAddress),
    /// Here, in place of what is there.
    Replacing(GuestAddress),
    /// Here if that is free, or else nowhere.
    Only(GuestAddress),
}

/// What a new mapping holds.
#[derive(Clone, Copy, Debug)]
pub enum Backing<'a> {
    /// Zeroes.
    Private,
    /// Zeroes, in pages that keep their contents when discarded.
    Shared,
    /// A part of a file. The descriptor's mode limits the protection.
    File {
        /// The file.
        descriptor: BorrowedFd<'a>,
        /// The position of the first page in it.
        offset: u64,
        /// Whether writes reach the file.
        shared: bool,
    },
}

/// Where a mapping may go when it is resized.
#[derive(Clone, Copy, Debug)]
pub enum Relocation {
    /// It stays.
    Never,
    /// It moves if it cannot grow where it is.
    IfNeeded,
    /// It moves here, in place of what is there.
    To(GuestAddress),
}

/// These fail as their namesakes in Linux do.
impl Memory {
    /// `mmap`.
    pub fn map(
        &self,
        placement: Placement,
        length: u64,
        protection: Protection,
        backing: Backing<'_>,
    ) -> Result<GuestAddress> {
        let range = self.map_under_lock(&mut self.regions.lock(), placement, length, protection, backing)?;
        Ok(GuestAddress(range.start))
    }

    pub(super) fn map_under_lock(
        &self,
        regions: &mut Regions,
        placement: Placement,
        length: u64,
        protection: Protection,
        backing: Backing<'_>,
    ) -> Result<Range<u32>> {
        let range = place(regions, placement, length)?;
        regions.begin_change(&range)?;
        let region = match backing {
            Backing::Private => Region::new(Kind::Private, protection, 0),
            Backing::Shared => Region::new(Kind::Shared, protection, regions.new_identity()),
            Backing::File { shared, .. } => {
                let kind = if shared { Kind::SharedFile } else { Kind::PrivateFile };
                Region::new(kind, protection, regions.new_identity())
            }
        };
        regions.admit(if region.charged { range.len() as u64 } else { 0 }, regions.charged_in(&range))?;
        match map_outside(range.len(), protection, backing)? {
            Some(outside) => self.move_inside(regions, outside, &range)?,
            None if regions.is_free(&range) => self.set_protection(&range, protection)?,
            None => self.clear(&range, protection)?,
        }
        regions.insert(range.clone(), region);
        Ok(range)
    }

    /// `munmap`.
    pub fn unmap(&self, address: GuestAddress, length: u64) -> Result<()> {
        let range = pages(address, length).map_err(|_| Errno::INVAL)?;
        self.release(&mut self.regions.lock(), range)
    }

    /// `mprotect`.
    pub fn protect(&self, address: GuestAddress, length: u64, protection: Protection) -> Result<()> {
        let mut regions = self.regions.lock();
        let range = mapped_pages(&regions, address, length)?;
        regions.begin_change(&range)?;
        let changed: Vec<_> =
            regions.pieces(&range).map(|(piece, old)| (piece, old.with_protection(protection))).collect();
        let charged = changed.iter().filter(|(_, region)| region.charged);
        regions.admit(charged.map(|(piece, _)| piece.len() as u64).sum(), regions.charged_in(&range))?;
        for (piece, region) in changed {
            self.set_protection(&piece, protection)?;
            regions.insert(piece, region);
        }
        Ok(())
    }

    /// `mremap`.
    pub fn remap(
        &self,
        address: GuestAddress,
        old_length: u64,
        new_length: u64,
        relocation: Relocation,
    ) -> Result<GuestAddress> {
        let mut regions = self.regions.lock();
        let mut old = mapped_pages(&regions, address, old_length)
            .map_err(|error| if error == Errno::NOMEM { Errno::FAULT } else { error })?;
        regions.begin_change(&old)?;
        let new_length = whole_pages(new_length)?;
        let target = match relocation {
            Relocation::To(target) => Some(place(&regions, Placement::Replacing(target), new_length.into())?),
            Relocation::Never | Relocation::IfNeeded => None,
        };
        if target.as_ref().is_some_and(|target| target.start < old.end && old.start < target.end) {
            return Err(Errno::INVAL);
        }
        if new_length < old.len() as u32 {
            self.release(&mut regions, old.start + new_length..old.end)?;
            old.end = old.start + new_length;
        }
        let growth = new_length - old.len() as u32;
        let new = match target {
            Some(target) => target,
            None if growth == 0 => return Ok(address),
            None => match place(&regions, Placement::Only(GuestAddress(old.end)), growth.into()) {
                Ok(tail) => old.start..tail.end,
                Err(_) if matches!(relocation, Relocation::Never) => return Err(Errno::NOMEM),
                Err(_) => regions.find_gap(new_length)?,
            },
        };
        regions.begin_change(&new)?;
        self.relocate(&mut regions, old, new.clone())?;
        Ok(GuestAddress(new.start))
    }

    /// A hint that all these bytes are about to be written. Faults in small pages take ten times as long as
    /// the copy. It lasts until they are unmapped.
    pub fn expect_filling(&self, address: GuestAddress, length: u64) {
        const HUGE_PAGE: usize = 2 << 20;
        let Ok(bytes) = self.span(address.0.into(), length) else { return };
        let (start, end) =
            (bytes.addr().next_multiple_of(HUGE_PAGE), (bytes.addr() + bytes.len()) / HUGE_PAGE * HUGE_PAGE);
        if start < end {
            // SAFETY: the range lies in the reservation, and the advice changes no contents.
            let _ = unsafe {
                mm::madvise(bytes.cast::<c_void>().with_addr(start), end - start, Advice::LinuxHugepage)
            };
        }
    }

    /// `madvise` with `MADV_DONTNEED`.
    pub fn discard(&self, address: GuestAddress, length: u64) -> Result<()> {
        let mut regions = self.regions.lock();
        let range = mapped_pages(&regions, address, length)?;
        regions.begin_change(&range)?;
        let saved: Vec<_> = regions.pieces(&range).filter(|(_, region)| region.is_from_template).collect();
        for (piece, region) in saved {
            regions.admit(0, 0)?;
            self.clear(&piece, region.protection)?;
            regions.insert(piece, Region { is_from_template: false, ..region });
        }
        // SAFETY: the range lies in the reservation, to which the host holds no reference.
        unsafe { mm::madvise(self.pointer(&range), range.len(), Advice::LinuxDontNeed) }
    }

    /// `msync` with `MS_SYNC`.
    pub fn synchronise(&self, address: GuestAddress, length: u64) -> Result<()> {
        let range = mapped_pages(&self.regions.lock(), address, length)?;
        // SAFETY: the range lies in the reservation, and its contents do not change.
        unsafe { mm::msync(self.pointer(&range), range.len(), MsyncFlags::SYNC) }
    }

    /// Fails unless the range starts at a page and is all mapped.
    pub fn check_mapped(&self, address: GuestAddress, length: u64) -> Result<()> {
        mapped_pages(&self.regions.lock(), address, length).map(drop)
    }

    /// Gives the mapping at `old` the range `new`, which is no shorter, and either starts at the same
    /// page or lies apart.
    fn relocate(&self, regions: &mut Regions, old: Range<u32>, new: Range<u32>) -> Result<()> {
        let pieces: Vec<_> = regions.pieces(&old).collect();
        let (_, region) = *pieces.last().ok_or(Errno::FAULT)?;
        let is_alike = |other: &Region| {
            Region { identity: region.identity, is_from_template: region.is_from_template, ..*other }
                == region
        };
        if pieces.len() > 1 && !pieces.iter().all(|(_, other)| other.kind == Kind::Private && is_alike(other))
        {
            return Err(Errno::FAULT);
        }
        let growth = (new.len() - old.len()) as u32;
        regions.admit(if region.charged { growth.into() } else { 0 }, 0)?;
        let moves = new.start != old.start;
        if region.kind == Kind::Private {
            let tail = new.end - growth..new.end;
            if growth > 0 {
                self.clear(&tail, region.protection)?;
                regions.insert(tail, Region { identity: 0, is_from_template: false, ..region });
            }
            for (piece, region) in pieces.into_iter().filter(|_| moves) {
                let start = piece.start - old.start + new.start;
                self.move_private_pages(regions, piece.clone(), start)?;
                let identity = regions.new_identity();
                regions.insert(start..start + piece.len() as u32, Region { identity, ..region });
            }
        } else {
            // Only the kernel knows the file, and it cannot grow a mapping and keep the old range too.
            // SAFETY: the old range stays mapped, and the kernel picks an unused one that we then own.
            let outside = unsafe {
                let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_DONTUNMAP;
                let start = libc::mremap(self.pointer(&old), old.len(), old.len(), flags, 0_usize);
                if start == libc::MAP_FAILED {
                    return Err(Errno::NOMEM);
                }
                Mapping::adopt(start, old.len())
            };
            self.move_inside(regions, outside, &new)?;
            let identity = regions.new_identity();
            regions.insert(new, Region { identity, ..region });
        }
        // Not `release`, as it is too late to refuse.
        if moves {
            self.clear(&old, Protection::None)?;
            regions.remove(old);
        }
        Ok(())
    }

    fn move_private_pages(&self, regions: &mut Regions, from: Range<u32>, to: u32) -> Result<()> {
        let target = to..to + from.len() as u32;
        let flags = MremapFlags::MAYMOVE | MremapFlags::DONTUNMAP;
        // SAFETY: both ranges lie in the reservation, and the old one stays mapped.
        let moved = unsafe {
            mm::mremap_fixed(self.pointer(&from), from.len(), from.len(), flags, self.pointer(&target))
        };
        let Err(error) = moved else { return Ok(()) };
        self.mend(regions, target);
        if error != Errno::FAULT || from.len() as u32 == PAGE_SIZE {
            return Err(error);
        }
        // The kernel moves one of its own mappings at a time, and does not say where they meet.
        let half = (from.len() as u32 / 2).next_multiple_of(PAGE_SIZE);
        self.move_private_pages(regions, from.start..from.start + half, to)?;
        self.move_private_pages(regions, from.start + half..from.end, to + half)
    }

    /// Mapping a file straight over the reservation would leave a hole if the file refused.
    fn move_inside(&self, regions: &mut Regions, outside: Mapping, range: &Range<u32>) -> Result<()> {
        let (source, length) = (outside.pointer(&(0..0)), outside.end() - outside.start());
        // SAFETY: we own the source, and the target lies in the reservation.
        unsafe { mm::mremap_fixed(source, length, range.len(), MremapFlags::MAYMOVE, self.pointer(range)) }
            .inspect_err(|_| self.mend(regions, range.clone()))?;
        std::mem::forget(outside);
        Ok(())
    }

    /// A failed `mremap` may have unmapped its target first. This reserves it again.
    fn mend(&self, regions: &mut Regions, range: Range<u32>) {
        let (pointer, flags) = (self.pointer(&range), Mapping::FLAGS | MapFlags::FIXED_NOREPLACE);
        // SAFETY: this replaces nothing.
        if unsafe { mm::mmap_anonymous(pointer, range.len(), ProtFlags::empty(), flags) }.is_ok() {
            regions.remove(range);
        }
    }

    pub(super) fn release(&self, regions: &mut Regions, range: Range<u32>) -> Result<()> {
        regions.begin_change(&range)?;
        regions.admit_removal(&range)?;
        self.clear(&range, Protection::None)?;
        regions.remove(range);
        Ok(())
    }

    pub(super) fn clear(&self, range: &Range<u32>, protection: Protection) -> Result<()> {
        let flags = Mapping::FLAGS | MapFlags::FIXED;
        // SAFETY: the range lies in the reservation, to which the host holds no reference.
        unsafe { mm::mmap_anonymous(self.pointer(range), range.len(), protection.flags(), flags) }.map(drop)
    }

    pub(super) fn set_protection(&self, range: &Range<u32>, protection: Protection) -> Result<()> {
        let flags = MprotectFlags::from_bits_retain(protection.flags().bits());
        self.reservation.protect(range.start as usize..range.end as usize, flags)
    }

    pub(super) fn pointer(&self, range: &Range<u32>) -> *mut c_void {
        self.reservation.pointer(&(range.start as usize..range.end as usize))
    }
}

impl Protection {
    pub(super) fn flags(self) -> ProtFlags {
        match self {
            Self::None => ProtFlags::empty(),
            Self::Read => ProtFlags::READ,
            Self::ReadWrite => ProtFlags::READ | ProtFlags::WRITE,
        }
    }
}

/// Maps `backing` wherever the kernel likes, unless the reservation's own pages will do.
fn map_outside(length: usize, protection: Protection, backing: Backing<'_>) -> Result<Option<Mapping>> {
    let (anywhere, protection) = (std::ptr::null_mut(), protection.flags());
    // SAFETY: the kernel picks an unused range, which is therefore ours alone.
    unsafe {
        let start = match backing {
            Backing::Private => return Ok(None),
            Backing::Shared => mm::mmap_anonymous(anywhere, length, protection, MapFlags::SHARED)?,
            Backing::File { descriptor, offset, shared } => {
                let flags = if shared { MapFlags::SHARED } else { Mapping::FLAGS };
                mm::mmap(anywhere, length, protection, flags, descriptor, offset)?
            }
        };
        Ok(Some(Mapping::adopt(start, length)))
    }
}

fn place(regions: &Regions, placement: Placement, length: u64) -> Result<Range<u32>> {
    match placement {
        Placement::Anywhere => regions.find_gap(whole_pages(length)?),
        Placement::Preferably(address) => place(regions, Placement::Only(address), length)
            .or_else(|_| place(regions, Placement::Anywhere, length)),
        Placement::Replacing(address) if address < READ_ONLY_START => Err(Errno::PERM),
        Placement::Replacing(address) => pages(address, length),
        Placement::Only(address) => {
            let range = place(regions, Placement::Replacing(address), length)?;
            if regions.is_free(&range) { Ok(range) } else { Err(Errno::EXIST) }
        }
    }
}

fn mapped_pages(regions: &Regions, address: GuestAddress, length: u64) -> Result<Range<u32>> {
    Some(pages(address, length)?).filter(|range| regions.covers(range)).ok_or(Errno::NOMEM)
}

/// Never empty.
fn pages(address: GuestAddress, length: u64) -> Result<Range<u32>> {
    if !address.0.is_multiple_of(PAGE_SIZE) {
        return Err(Errno::INVAL);
    }
    let end = u64::from(address.0) + u64::from(whole_pages(length)?);
    if end > MAPPABLE_END { Err(Errno::NOMEM) } else { Ok(address.0..end as u32) }
}

fn whole_pages(length: u64) -> Result<u32> {
    match length {
        0 => Err(Errno::INVAL),
        1..=MAPPABLE_END => Ok((length as u32).next_multiple_of(PAGE_SIZE)),
        _ => Err(Errno::NOMEM),
    }
}
