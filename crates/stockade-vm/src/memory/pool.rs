//! Slots: address space that one tenant after another uses, and that is wiped in between.
//!
//! A page fault costs as much as clearing twenty pages. So the few pages that tenants tend to touch are
//! *warm*: they stay resident and are overwritten. All others go back to the kernel. Every writable page
//! takes one of the two ways, so a bad guess costs time and never leaves a byte behind.

use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeSet;
use rustix::io::Result;
use rustix::mm::{self, Advice};
use stockade_image::layout::{MAPPABLE_END, PAGE_SIZE};

use super::regions::Regions;
use super::{Memory, Protection, RESERVATION_SIZE, Template};
use crate::mapping::Mapping;
use crate::stacks::NativeStack;
use crate::{IsolateError, Lock};

/// For each template. More slots are unmapped when their tenants leave.
const MAX_IDLE: usize = 32;
const MAX_WARM_PAGES: usize = 64;
/// To clear a gap of this size is quicker than to make one more system call.
const MAX_BRIDGED_GAP: u32 = 4 * PAGE_SIZE;
/// The warm pages are chosen again after 1, 2, 4... tenants, and from here on at this interval.
const PLANNING_INTERVAL: u32 = 4096;

/// An idle isolate's memory and first native stack, as its template has them.
#[derive(Debug)]
pub(super) struct Slot {
    reservation: Mapping,
    stack: NativeStack,
    plan: Plan,
}

/// Where an isolate's slot goes back to.
#[derive(Debug)]
pub(crate) struct Lease {
    template: Arc<Template>,
    plan: Plan,
}

/// Together, the two lists cover the template's writable pages.
#[derive(Debug, Default)]
struct Plan {
    warm: Vec<Range<u32>>,
    cold: Vec<Range<u32>>,
    tenants: u32,
}

impl Lease {
    pub(crate) fn new(
        template: &Arc<Template>,
        limit: Option<u64>,
    ) -> std::result::Result<(Self, Memory, NativeStack), IsolateError> {
        let regions = template.regions.clone().limited_to(limit)?;
        let idle = template.idle.lock().pop();
        let Slot { reservation, stack, plan } = idle.map_or_else(|| Slot::new(template), Ok)?;
        let memory = Memory { reservation, layout: template.layout, regions: Lock::new(regions) };
        Ok((Self { template: Arc::clone(template), plan }, memory, stack))
    }

    /// Wipes the slot and keeps it, unless the tenant has remapped the template's own pages.
    pub(crate) fn end(mut self, memory: &mut Memory, mut stack: NativeStack) {
        let template = &self.template;
        let (end, changed) = (template.regions.end(), memory.regions.lock().lowest_changed());
        if changed.is_some_and(|address| address < end) || template.idle.lock().len() >= MAX_IDLE {
            return;
        }
        let mapped = Some(end..MAPPABLE_END as u32).filter(|_| changed.is_some());
        let wiped = mapped.map_or(Ok(()), |mapped| memory.clear(&mapped, Protection::None));
        if wiped.and_then(|()| self.plan.restore(template, memory)).and_then(|()| stack.wipe()).is_ok() {
            let reservation = memory.reservation.split_off(0);
            template.idle.lock().push(Slot { reservation, stack, plan: self.plan });
        }
    }
}

impl Slot {
    /// One reservation holds both parts, so that the guards between them are one of the host's mappings.
    fn new(template: &Template) -> Result<Self> {
        let size = (RESERVATION_SIZE + NativeStack::MAIN_RESERVATION_SIZE).next_multiple_of(2 << 20);
        let mut reservation = Mapping::reserve(size)?;
        template.fill(&mut reservation)?;
        let stack = NativeStack::within(reservation.split_off(size - NativeStack::MAIN_RESERVATION_SIZE))?;
        Ok(Self { reservation, stack, plan: Plan::default() })
    }
}

impl Plan {
    /// Gives each writable page of the template its saved contents.
    fn restore(&mut self, template: &Template, memory: &mut Memory) -> Result<()> {
        self.tenants = self.tenants.wrapping_add(1);
        if self.tenants.is_power_of_two() || self.tenants.is_multiple_of(PLANNING_INTERVAL) {
            self.choose(&template.regions, memory);
        }
        for range in &self.cold {
            // SAFETY: the range lies in the reservation, and `&mut` excludes other users.
            unsafe { mm::madvise(memory.pointer(range), range.len(), Advice::LinuxDontNeed) }?;
        }
        for range in &self.warm {
            // SAFETY: as above; and the pages are writable, as their mapping has not changed.
            unsafe { memory.pointer(range).cast::<u8>().write_bytes(0, range.len()) };
        }
        for (address, page) in self.warm.iter().chain(&self.cold).flat_map(|range| template.copied_in(range))
        {
            let range = *address..address + PAGE_SIZE;
            // SAFETY: as above.
            unsafe {
                memory.pointer(&range).cast::<u8>().copy_from_nonoverlapping(page.as_ptr(), page.len())
            };
        }
        Ok(())
    }

    #[cold]
    fn choose(&mut self, regions: &Regions, memory: &Memory) {
        let writable = || regions.all().filter(|(_, region)| region.protection == Protection::ReadWrite);
        let mut cold: RangeSet<u32> = writable().map(|(piece, _)| piece).collect();
        let (mut warm, mut room) = (RangeSet::new(), MAX_WARM_PAGES * PAGE_SIZE as usize);
        for (piece, _) in writable().filter(|(_, region)| !region.is_from_template) {
            let mut residence = vec![0_u8; piece.len() / PAGE_SIZE as usize];
            // SAFETY: the kernel writes one byte for each page. If it fails, no page is warm.
            unsafe { libc::mincore(memory.pointer(&piece), piece.len(), residence.as_mut_ptr()) };
            let mut known = piece.start;
            for (page, _) in piece.step_by(PAGE_SIZE as usize).zip(residence).filter(|(_, it)| it & 1 != 0) {
                let run = if page - known <= MAX_BRIDGED_GAP { known } else { page }..page + PAGE_SIZE;
                let Some(left) = room.checked_sub(run.len()) else { break };
                (room, known) = (left, run.end);
                cold.remove(run.clone());
                warm.insert(run);
            }
        }
        (self.warm, self.cold) = (warm.into_iter().collect(), cold.into_iter().collect());
    }
}
