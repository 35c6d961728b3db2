//! An isolate's memory, and the host's access to it.

mod loan;
mod pages;
mod pool;
mod regions;
mod template;

use rustix::mm::MprotectFlags;
use stockade_image::layout::{MEMORY_SIZE, PAGE_SIZE, READ_ONLY_START};
use stockade_image::{Data, GuestAddress, MemoryLayout};

pub use self::loan::Loan;
pub use self::pages::{Backing, Placement, Protection, Relocation};
pub(crate) use self::pool::Lease;
use self::regions::Regions;
pub use self::template::Template;
use crate::mapping::Mapping;
use crate::{FaultCause, IsolateError, Lock, x86_64};

/// A masked vector access can start below 4 GiB and touch only bytes above it.
const GUARD_SIZE: usize = 2 << 20;
const RESERVATION_SIZE: usize = MEMORY_SIZE as usize + GUARD_SIZE;
/// Faults below this address are reported as the use of a null pointer.
const NULL_SIZE: u32 = 64 << 10;

/// 4 GiB of address space that stay reserved for one isolate, whatever the guest maps and unmaps.
///
/// Pointers are the guest's: their upper half is ignored. Guest threads can change or unmap any byte
/// at any time, so the host copies first and validates afterwards.
#[derive(Debug)]
pub struct Memory {
    reservation: Mapping,
    layout: MemoryLayout,
    regions: Lock<Regions>,
}

/// The range is not all mapped with the access that was needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the guest's pointer does not lead to accessible memory")]
pub struct BadAddress;

impl Memory {
    /// The one way from a guest pointer to a host address.
    ///
    /// The bytes lie inside the isolate, but need not be mapped. They can be handed to the kernel,
    /// which answers `EFAULT` if so; they must never be dereferenced.
    #[inline]
    pub fn span(&self, pointer: u64, length: u64) -> Result<*mut [u8], BadAddress> {
        let start = u64::from(GuestAddress::of_pointer(pointer).0);
        if length > MEMORY_SIZE - start {
            return Err(BadAddress);
        }
        let start = std::ptr::with_exposed_provenance_mut(self.base() + start as usize);
        Ok(std::ptr::slice_from_raw_parts_mut(start, length as usize))
    }

    /// Copies bytes out of the guest.
    #[inline]
    pub fn read(&self, pointer: u64, into: &mut [u8]) -> Result<(), BadAddress> {
        let from = self.span(pointer, into.len() as u64)?;
        crate::Meter::count_copy(into.len());
        // SAFETY: `into` is writable, and `from` has the same length and lies inside the isolate.
        unsafe { x86_64::guarded_copy(into.as_mut_ptr(), from.cast(), into.len()) }
    }

    /// Copies bytes into the guest.
    #[inline]
    pub fn write(&self, pointer: u64, bytes: &[u8]) -> Result<(), BadAddress> {
        let into = self.span(pointer, bytes.len() as u64)?;
        crate::Meter::count_copy(bytes.len());
        // SAFETY: `bytes` is readable, and `into` has the same length and lies inside the isolate.
        unsafe { x86_64::guarded_copy(into.cast(), bytes.as_ptr(), bytes.len()) }
    }

    /// Copies a value out of the guest. It need not be aligned.
    #[inline]
    pub fn read_value<T: bytemuck::Pod>(&self, pointer: u64) -> Result<T, BadAddress> {
        let mut value = T::zeroed();
        self.read(pointer, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    /// Copies a value into the guest. Its type has no padding that could carry the host's bytes.
    #[inline]
    pub fn write_value<T: bytemuck::NoUninit>(&self, pointer: u64, value: &T) -> Result<(), BadAddress> {
        self.write(pointer, bytemuck::bytes_of(value))
    }

    /// Copies a C string out, without its NUL. `None` if the first `limit` bytes hold no NUL.
    pub fn read_string(&self, pointer: u64, limit: usize) -> Result<Option<Vec<u8>>, BadAddress> {
        let mut text = Vec::new();
        while text.len() < limit {
            let known = text.len();
            let at = pointer.wrapping_add(known as u64);
            // The string may end just before an unmapped page.
            let rest_of_page = (PAGE_SIZE - at as u32 % PAGE_SIZE) as usize;
            text.resize(known + rest_of_page.min(limit - known).min(known.max(128)), 0);
            self.read(at, &mut text[known..])?;
            if let Ok(rest) = std::ffi::CStr::from_bytes_until_nul(&text[known..]) {
                text.truncate(known + rest.count_bytes());
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    /// The runs of pages that are mapped, in order.
    pub fn mapped_pages(&self) -> Vec<(std::ops::Range<u32>, Protection)> {
        self.regions.lock().all().map(|(range, region)| (range, region.protection)).collect()
    }

    /// The most that [`Memory::used`] may reach.
    pub fn limit(&self) -> Option<u64> {
        self.regions.lock().limit()
    }

    /// The bytes that the guest can or could fill with data of its own, the main stack aside.
    pub fn used(&self) -> u64 {
        self.regions.lock().charged()
    }

    /// The readable pages to which the guest may have written, as guest addresses.
    pub fn variable_pages(&self) -> Vec<std::ops::Range<u32>> {
        let regions = self.regions.lock();
        let variable = regions.all().filter(|(_, region)| match region.protection {
            Protection::None => false,
            Protection::Read => region.charged,
            Protection::ReadWrite => true,
        });
        variable.map(|(pages, _)| pages).collect()
    }

    pub(crate) fn new(data: &Data, layout: MemoryLayout, limit: Option<u64>) -> Result<Self, IsolateError> {
        let regions = Regions::new(layout).limited_to(limit)?;
        let mut reservation = Mapping::reserve(RESERVATION_SIZE)?;
        let constants = READ_ONLY_START.0 as usize..layout.read_only_end.0 as usize;
        reservation.fill(constants, MprotectFlags::READ, |bytes| {
            bytes[..data.read_only.len()].copy_from_slice(&data.read_only);
        })?;
        let writable = layout.stack_limit.0 as usize..layout.heap_start.0 as usize;
        reservation.fill(writable, Mapping::READ_WRITE, |bytes| {
            let variables = &mut bytes[(layout.writable_start.0 - layout.stack_limit.0) as usize..];
            variables[..data.writable.len()].copy_from_slice(&data.writable);
        })?;
        Ok(Self { reservation, layout, regions: Lock::new(regions) })
    }

    #[inline]
    pub(crate) fn base(&self) -> usize {
        self.reservation.start()
    }

    /// Why the page at `address` refused an access.
    pub(crate) fn cause_of_fault(&self, address: GuestAddress) -> FaultCause {
        if address.0 < NULL_SIZE {
            FaultCause::Null
        } else if !self.regions.lock().covers(&(address.0..address.0.saturating_add(1))) {
            FaultCause::Unmapped
        } else if (READ_ONLY_START..self.layout.read_only_end).contains(&address) {
            FaultCause::Constant
        } else {
            FaultCause::Protected
        }
    }
}
