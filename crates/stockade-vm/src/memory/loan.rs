//! Guest pages that the host uses in place.

use std::ops::Range;
use std::sync::Arc;

use rustix::io::{Errno, Result};
use stockade_image::GuestAddress;
use stockade_image::layout::{MAPPABLE_END, PAGE_SIZE};

use super::{Backing, Placement, Protection};
use crate::Isolate;

/// Pages that the guest cannot unmap, protect, move or discard. They keep the isolate's memory alive.
#[derive(Debug)]
pub struct Loan {
    isolate: Arc<Isolate>,
    pages: Range<u32>,
    /// Whether the pages were mapped for this loan, and end with it.
    is_owner: bool,
}

impl Loan {
    /// Maps new pages, which count towards the memory limit as the guest's own would.
    pub fn map(
        isolate: &Arc<Isolate>,
        length: u64,
        protection: Protection,
        backing: Backing<'_>,
    ) -> Result<Self> {
        let memory = isolate.memory();
        let mut regions = memory.regions.lock();
        let pages = memory.map_under_lock(&mut regions, Placement::Anywhere, length, protection, backing)?;
        regions.count_pins(&pages, 1);
        Ok(Self { isolate: Arc::clone(isolate), pages, is_owner: true })
    }

    /// Pins the pages that hold some bytes, and says what all of them allow.
    pub fn pin(isolate: &Arc<Isolate>, address: GuestAddress, length: u64) -> Result<(Self, Protection)> {
        let end =
            length.checked_add(address.0.into()).filter(|&end| end <= MAPPABLE_END).ok_or(Errno::FAULT)?;
        let pages = address.0 / PAGE_SIZE * PAGE_SIZE..(end as u32).next_multiple_of(PAGE_SIZE);
        let mut regions = isolate.memory().regions.lock();
        if !regions.covers(&pages) {
            return Err(Errno::FAULT);
        }
        let protection = regions.pieces(&pages).map(|(_, region)| region.protection).min();
        let protection = protection.filter(|&least| least != Protection::None).ok_or(Errno::FAULT)?;
        regions.count_pins(&pages, 1);
        Ok((Self { isolate: Arc::clone(isolate), pages, is_owner: false }, protection))
    }

    /// Whose pages these are.
    pub fn isolate(&self) -> &Arc<Isolate> {
        &self.isolate
    }

    /// Whether another loan holds any of the pages too.
    pub fn is_shared(&self) -> bool {
        self.isolate.memory().regions.lock().is_pinned_twice(&self.pages)
    }

    /// The start of the first page.
    pub fn address(&self) -> GuestAddress {
        GuestAddress(self.pages.start)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let memory = self.isolate.memory();
        let mut regions = memory.regions.lock();
        regions.count_pins(&self.pages, -1);
        if self.is_owner {
            // Pages that another loan has pinned stay until the isolate ends.
            let _ = memory.release(&mut regions, self.pages.clone());
        }
    }
}
