//! One host thread, started at first need, that acts on deadlines for all isolates.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Condvar, PoisonError};
use std::time::Instant;

use crate::Lock;

/// An action that waits for its time. Dropping the timer cancels it, unless it has begun.
#[must_use = "dropping a timer cancels it"]
pub struct Timer {
    watchdog: &'static Watchdog,
    key: Key,
}

impl Timer {
    /// Runs `action` on the watchdog's thread at `deadline`. It must not block.
    pub fn new(deadline: Instant, action: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let watchdog = Watchdog::get();
        let mut state = watchdog.state.lock();
        if !state.is_running {
            std::thread::Builder::new().name("stockade-timer".into()).spawn(|| watchdog.run())?;
            state.is_running = true;
        }
        state.last_serial += 1;
        let key = (deadline, state.last_serial);
        state.actions.insert(key, Box::new(action));
        if state.wakes_at.is_none_or(|wakes_at| deadline < wakes_at) {
            state.wakes_at = Some(deadline);
            watchdog.changed.notify_one();
        }
        Ok(Self { watchdog, key })
    }

    /// Lets the action run although nothing holds the timer.
    pub(crate) fn detach(self) {
        std::mem::forget(self);
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // A timer from before a fork belongs to a watchdog whose lock may never be released.
        if std::ptr::eq(self.watchdog, CURRENT.load(Ordering::Acquire)) {
            let action = self.watchdog.state.lock().actions.remove(&self.key);
            // Outside the lock, as it may own other timers.
            drop(action);
        }
    }
}

/// Makes the child of a `fork`, which has no watchdog thread, start its own.
pub(crate) fn forget_after_fork() {
    CURRENT.store(std::ptr::null_mut(), Ordering::Release);
}

/// Changes when the timers that were set are lost to a `fork`.
#[inline]
pub(crate) fn identity() -> usize {
    CURRENT.load(Ordering::Relaxed).addr()
}

/// The [`identity`] that a timer would have if it were set now.
pub(crate) fn start() -> usize {
    std::ptr::from_ref(Watchdog::get()).addr()
}

static CURRENT: AtomicPtr<Watchdog> = AtomicPtr::new(std::ptr::null_mut());

type Key = (Instant, u64);

#[derive(Default)]
struct Watchdog {
    state: Lock<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    actions: BTreeMap<Key, Box<dyn FnOnce() + Send>>,
    last_serial: u64,
    is_running: bool,
    /// A later deadline than this needs no wake-up, so a deadline on each call costs no system call.
    wakes_at: Option<Instant>,
}

impl Watchdog {
    fn get() -> &'static Self {
        if CURRENT.load(Ordering::Acquire).is_null() {
            let fresh = Box::into_raw(Box::default());
            let _ =
                CURRENT.compare_exchange(std::ptr::null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire);
        }
        // SAFETY: a watchdog is never freed, and the pointer only becomes null again inside `fork`.
        unsafe { &*CURRENT.load(Ordering::Acquire) }
    }

    fn run(&self) {
        let mut state = self.state.lock();
        loop {
            let now = Instant::now();
            if let Some(due) = state.actions.first_entry().filter(|first| first.key().0 <= now) {
                let action = due.remove();
                drop(state);
                action();
                state = self.state.lock();
                continue;
            }
            let first = state.actions.first_key_value().map(|((deadline, _), _)| *deadline);
            state.wakes_at = first.into_iter().chain(state.wakes_at.filter(|&time| time > now)).min();
            state = match state.wakes_at {
                Some(time) => {
                    self.changed.wait_timeout(state, time - now).unwrap_or_else(PoisonError::into_inner).0
                }
                None => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }
}
