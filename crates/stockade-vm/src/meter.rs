//! What a profiler reads at each crossing: a clock, and how much this thread has copied.

use std::cell::Cell;
use std::ops::{Add, AddAssign, Sub};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use stockade_image::CodeOffset;

use crate::{Caller, x86_64};

static IS_ON: AtomicBool = AtomicBool::new(false);

thread_local! {
    static COPIED: Cell<u64> = const { Cell::new(0) };
}

/// A reading of the meter, or the difference of two.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meter {
    /// Of the processor's clock, whose rate is constant.
    pub ticks: u64,
    /// Copied into and out of guest memory by this thread.
    pub bytes: u64,
}

impl Meter {
    /// Whether a profiler runs. This is all that a crossing costs when none does.
    #[inline(always)]
    pub fn is_on() -> bool {
        IS_ON.load(Relaxed)
    }

    /// For the whole process.
    pub fn switch(is_on: bool) {
        IS_ON.store(is_on, Relaxed);
    }

    /// The reading now.
    #[inline]
    pub fn read() -> Self {
        Self { ticks: x86_64::ticks(), bytes: COPIED.get() }
    }

    /// Counts a copy. [`crate::Memory`] does so for its own.
    #[inline(always)]
    pub fn count_copy(bytes: usize) {
        if Self::is_on() {
            std::hint::cold_path();
            COPIED.set(COPIED.get() + bytes as u64);
        }
    }

    /// Takes back a copy that was the runtime's own affair.
    #[cold]
    pub fn discount_copy(bytes: usize) {
        COPIED.set(COPIED.get().saturating_sub(bytes as u64));
    }
}

impl Add for Meter {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { ticks: self.ticks + other.ticks, bytes: self.bytes + other.bytes }
    }
}

impl AddAssign for Meter {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Never negative, though the clocks of two processors may differ a little.
impl Sub for Meter {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { ticks: self.ticks.saturating_sub(other.ticks), bytes: self.bytes.saturating_sub(other.bytes) }
    }
}

impl Caller<'_> {
    /// A position in the innermost call by the user's own code that led here.
    #[inline]
    pub fn call_site(&self) -> Option<CodeOffset> {
        const MOST_LIBRARY_FRAMES: usize = 32;
        let (module, CodeOffset(returns_to)) = (self.isolate().module(), self.return_offset());
        let user_code = module.image().symbols.user_code;
        if returns_to > user_code.0 {
            // After a tail call from the outermost function, it returns to the host.
            return (returns_to != u32::MAX).then(|| CodeOffset(returns_to - 1));
        }
        std::hint::cold_path();
        self.backtrace().take(MOST_LIBRARY_FRAMES).find(|&position| position >= user_code)
    }
}
