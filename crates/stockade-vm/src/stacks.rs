//! Native stacks. They belong to one isolate, because a guest can read what is left on them.

use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::Pod;
use rustix::mm::{self, Advice};
use stockade_image::abi::MAX_FRAME_SIZE;
use stockade_image::layout::{MAIN_STACK_SIZE, PAGE_SIZE};

use crate::mapping::Mapping;
use crate::{IsolateError, Limits};

/// Room for the largest frame, and for a signal frame below it.
const GUARD_SIZE: usize = MAX_FRAME_SIZE as usize + (64 << 10);
/// A confined function can save more registers than a native one, whose frame can be 16 bytes.
const GROWTH: usize = 4;
const MIN_SIZE: usize = 128 << 10;
/// Each takes two of the 65,530 mappings that Linux allows the whole host.
const MAX_STACKS: usize = 20_000;
const MAX_SPARE_STACKS: usize = 8;
/// Some libraries run many coroutines on one guest stack, and copy its contents in and out. So a
/// coroutine whose guest stack is reused is only given up once this many others have followed.
const MAX_SUPERSEDED: usize = 1024;

/// The usable part of a native stack.
///
/// Only the thread that runs on a stack holds its bounds, and the stack outlives that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StackBounds {
    pub bottom: usize,
    pub top: usize,
}

impl StackBounds {
    pub(crate) fn contains(self, address: usize) -> bool {
        (self.bottom..self.top).contains(&address)
    }

    #[inline]
    pub(crate) fn read<T: Pod>(self, address: usize) -> Option<T> {
        // SAFETY: the place lies in this thread's stack, and any bytes are a `T`.
        self.place::<T>(address).map(|place| unsafe { place.read_unaligned() })
    }

    /// Writes `value` just below `address`, and returns where.
    ///
    /// # Safety
    /// No live frame may lie below `address`, and if the guest comes to return to the value, it must
    /// be an address at which verified code can go on with that stack pointer.
    #[inline]
    pub(crate) unsafe fn push<T: Pod>(self, address: usize, value: T) -> Option<usize> {
        let address = address.checked_sub(size_of::<T>())?;
        // SAFETY: the place lies in this thread's stack, and the caller vouches for the rest.
        self.place::<T>(address).map(|place| unsafe { place.write_unaligned(value) })?;
        Some(address)
    }

    #[inline]
    fn place<T>(self, address: usize) -> Option<*mut T> {
        (self.bottom..=self.top - size_of::<T>())
            .contains(&address)
            .then(|| std::ptr::with_exposed_provenance_mut(address))
    }
}

/// A stack with a guard below it.
#[derive(Debug)]
pub(crate) struct NativeStack(Mapping);

impl NativeStack {
    /// The address space that the stack of an isolate's first thread takes.
    pub(crate) const MAIN_RESERVATION_SIZE: usize = GUARD_SIZE + MAIN_STACK_SIZE as usize * GROWTH;

    pub(crate) fn new(size: usize) -> rustix::io::Result<Self> {
        Self::within(Mapping::reserve(GUARD_SIZE + size)?)
    }

    /// Makes a stack and its guard of an untouched reservation.
    pub(crate) fn within(mapping: Mapping) -> rustix::io::Result<Self> {
        let size = mapping.end() - mapping.start() - GUARD_SIZE;
        let usable = GUARD_SIZE..GUARD_SIZE + size;
        mapping.protect(usable.clone(), Mapping::READ_WRITE)?;
        // Most threads touch a page or two. A kernel without huge pages refuses this, which is as good.
        // SAFETY: the range is ours, and its contents do not change.
        let _ = unsafe { mm::madvise(mapping.pointer(&usable), size, Advice::LinuxNoHugepage) };
        Ok(Self(mapping))
    }

    #[inline]
    pub(crate) fn bounds(&self) -> StackBounds {
        StackBounds { bottom: self.0.start() + GUARD_SIZE, top: self.0.end() }
    }

    /// Zeroes the stack. Its top page stays resident, as the next thread will touch it.
    pub(crate) fn wipe(&mut self) -> rustix::io::Result<()> {
        let (page, top) = (PAGE_SIZE as usize, GUARD_SIZE + self.size());
        let rest = GUARD_SIZE..top - page;
        // SAFETY: both ranges are writable parts of the stack, and no thread runs on it.
        unsafe {
            self.0.pointer(&(rest.end..top)).cast::<u8>().write_bytes(0, page);
            mm::madvise(self.0.pointer(&rest), rest.len(), Advice::LinuxDontNeed)
        }
    }

    fn size(&self) -> usize {
        self.0.end() - self.0.start() - GUARD_SIZE
    }
}

/// An isolate's supply of native stacks, and those that its coroutines hold.
#[derive(Debug)]
pub(crate) struct Stacks {
    spare: Vec<NativeStack>,
    count: usize,
    /// What is left of the room that the memory limit allows for stacks.
    room: usize,
    /// By the bottom of the native stack.
    coroutines: BTreeMap<usize, Coroutine>,
    /// The coroutine that last used a guest stack, by the top of that.
    latest: BTreeMap<u32, usize>,
    /// The others, oldest first.
    superseded: BTreeMap<u64, usize>,
    last_serial: u64,
}

#[derive(Debug)]
struct Coroutine {
    stack: NativeStack,
    guest_stack: Range<u32>,
    /// Where its innermost return address lies. `None` while a thread has it.
    suspended_at: Option<usize>,
    /// Its key in `superseded`.
    serial: Option<u64>,
}

impl Stacks {
    pub(crate) fn new(limits: Limits, spare: Option<NativeStack>) -> Self {
        let allowed = limits.memory.map_or(usize::MAX, |limit| limit as usize);
        Self {
            spare: Vec::from_iter(spare),
            count: 0,
            room: allowed.saturating_add(MAIN_STACK_SIZE as usize).saturating_mul(GROWTH),
            coroutines: BTreeMap::new(),
            latest: BTreeMap::new(),
            superseded: BTreeMap::new(),
            last_serial: 0,
        }
    }

    /// A stack for whatever recursion fits natively in `native_size` bytes.
    pub(crate) fn take(&mut self, native_size: u32) -> Result<NativeStack, IsolateError> {
        let size = (native_size as usize * GROWTH).max(MIN_SIZE).next_multiple_of(PAGE_SIZE as usize);
        while self.count >= MAX_STACKS || self.room < size {
            if !self.give_up_oldest() {
                let limit = if self.room < size { "its memory limit" } else { "the limit of 20,000 stacks" };
                return Err(IsolateError::TooManyStacks(limit));
            }
        }
        let stack = match self.spare.iter().position(|stack| stack.size() == size) {
            Some(index) => self.spare.remove(index),
            None => NativeStack::new(size)?,
        };
        self.count += 1;
        self.room -= size;
        Ok(stack)
    }

    /// An unused stack of the size that a first thread takes.
    pub(crate) fn take_spare_main(&mut self) -> Option<NativeStack> {
        let is_main = |stack: &NativeStack| GUARD_SIZE + stack.size() == NativeStack::MAIN_RESERVATION_SIZE;
        self.spare.iter().rposition(is_main).map(|index| self.spare.swap_remove(index))
    }

    pub(crate) fn give_back(&mut self, stack: NativeStack) {
        self.count -= 1;
        self.room += stack.size();
        if self.spare.len() == MAX_SPARE_STACKS {
            self.spare.remove(0);
        }
        self.spare.push(stack);
    }

    /// The stack of a new coroutine, which the calling thread then has.
    pub(crate) fn start_coroutine(&mut self, guest_stack: Range<u32>) -> Result<StackBounds, IsolateError> {
        let stack = self.take(guest_stack.len() as u32)?;
        let bounds = stack.bounds();
        let coroutine =
            Coroutine { stack, guest_stack: guest_stack.clone(), suspended_at: None, serial: None };
        self.coroutines.insert(bounds.bottom, coroutine);
        self.supersede(guest_stack, bounds.bottom);
        Ok(bounds)
    }

    /// Hands over the suspended coroutine whose stack holds `address`, and says where it stopped.
    pub(crate) fn resume_coroutine(&mut self, address: usize) -> Option<(StackBounds, usize)> {
        let (_, coroutine) = self.coroutines.range_mut(..=address).next_back()?;
        let bounds = Some(coroutine.stack.bounds()).filter(|bounds| bounds.contains(address))?;
        let suspended_at = coroutine.suspended_at.take()?;
        if let Some(serial) = coroutine.serial.take() {
            let guest_stack = coroutine.guest_stack.clone();
            self.superseded.remove(&serial);
            self.supersede(guest_stack, bounds.bottom);
        }
        Some((bounds, suspended_at))
    }

    pub(crate) fn suspend_coroutine(&mut self, bounds: StackBounds, at: usize) {
        if let Some(coroutine) = self.coroutines.get_mut(&bounds.bottom) {
            coroutine.suspended_at = Some(at);
        }
    }

    pub(crate) fn end_coroutine(&mut self, bottom: usize) {
        if let Some(coroutine) = self.coroutines.remove(&bottom) {
            match coroutine.serial {
                Some(serial) => self.superseded.remove(&serial),
                None => self.latest.remove(&coroutine.guest_stack.end),
            };
            self.give_back(coroutine.stack);
        }
    }

    /// Nothing says that a suspended coroutine is abandoned, except that its guest stack is reused.
    fn supersede(&mut self, guest_stack: Range<u32>, successor: usize) {
        let tops = guest_stack.start.saturating_add(1).min(guest_stack.end)..=guest_stack.end;
        for (_, bottom) in self.latest.extract_if(tops, |_, _| true) {
            if let Some(coroutine) = self.coroutines.get_mut(&bottom) {
                self.last_serial += 1;
                coroutine.serial = Some(self.last_serial);
                self.superseded.insert(self.last_serial, bottom);
            }
        }
        self.latest.insert(guest_stack.end, successor);
        while self.superseded.len() > MAX_SUPERSEDED && self.give_up_oldest() {}
    }

    fn give_up_oldest(&mut self) -> bool {
        let is_suspended = |bottom: &usize| self.coroutines[bottom].suspended_at.is_some();
        let oldest = self.superseded.values().copied().find(is_suspended);
        oldest.map(|bottom| self.end_coroutine(bottom)).is_some()
    }
}
