//! A lock that its one regular user takes with plain loads and stores.
//!
//! The two atomic instructions of an ordinary lock would be a third of what recording costs. Here a visitor
//! pays instead: it has the kernel put a memory barrier into every running thread.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

use rustix::thread::{MembarrierCommand, membarrier};
use stockade_vm::Lock;

#[derive(Default)]
pub(super) struct Biased<T> {
    value: UnsafeCell<T>,
    owner_is_inside: AtomicBool,
    is_visited: AtomicBool,
    /// Held by a visitor, and by an owner that has met one.
    turn: Lock<()>,
}

// SAFETY: `own` and `visit` give the value to one thread at a time.
unsafe impl<T: Send> Sync for Biased<T> {}

/// Call before the first [`Biased::visit`].
pub(super) fn prepare() -> std::io::Result<()> {
    Ok(membarrier(MembarrierCommand::RegisterPrivateExpedited)?)
}

struct Lower<'a>(&'a AtomicBool);

impl Drop for Lower<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

impl<T> Biased<T> {
    /// # Safety
    /// No other call of this method on `self` may be under way, on any thread.
    #[inline(always)]
    pub unsafe fn own<R>(&self, act: impl FnOnce(&mut T) -> R) -> R {
        self.owner_is_inside.store(true, Relaxed);
        compiler_fence(SeqCst);
        if self.is_visited.load(Acquire) {
            self.wait_for_visitor();
        }
        let _inside = Lower(&self.owner_is_inside);
        // SAFETY: after its barrier, a visitor either sees the flag above and waits, or was seen here.
        act(unsafe { &mut *self.value.get() })
    }

    pub fn visit<R>(&self, act: impl FnOnce(&mut T) -> R) -> R {
        let _turn = self.turn.lock();
        self.is_visited.store(true, SeqCst);
        let _visited = Lower(&self.is_visited);
        membarrier(MembarrierCommand::PrivateExpedited).expect("the process has registered for barriers");
        while self.owner_is_inside.load(Acquire) {
            std::thread::yield_now();
        }
        // SAFETY: the owner is outside, and sees `is_visited` before it comes in again.
        act(unsafe { &mut *self.value.get() })
    }

    #[cold]
    fn wait_for_visitor(&self) {
        self.owner_is_inside.store(false, Release);
        let _turn = self.turn.lock();
        self.owner_is_inside.store(true, Relaxed);
    }
}
