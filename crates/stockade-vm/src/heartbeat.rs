//! Lets a host do something on the calling thread during a long call, at no cost to short ones.
//!
//! A call only publishes its number. A timer ticks while calls come, and interrupts one that it sees twice.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crate::{Caller, Interrupter, Stop, Thread, Timer, watchdog};

const TICK: Duration = Duration::from_millis(4);
/// After the first beat of a call.
const TICKS_PER_BEAT: u32 = 25;
/// To start the timer takes a system call, so it outlasts short pauses.
const IDLE_TICKS: u32 = 50;
const NO_CALL: u64 = 0;
const NO_WATCHDOG: usize = usize::MAX;

/// Runs an action once a call has lasted 4 to 8 ms, and from then on every 100 ms.
#[derive(Clone)]
pub struct Heartbeat(Arc<Pulse>);

struct Pulse {
    /// Only the thread itself writes these two.
    calls: AtomicU64,
    running: AtomicU64,
    /// The one on which the timer ticks. The child of a `fork` has another.
    watchdog: AtomicUsize,
    is_due: AtomicBool,
    interrupter: Interrupter,
    action: Box<dyn Fn() -> Result<(), Stop> + Send + Sync>,
}

/// What the last tick saw, and for how many ticks that has not changed.
#[derive(Clone, Copy, Default)]
struct Sighting {
    calls: u64,
    ticks: u32,
}

impl Thread {
    /// Gives the thread a [`Heartbeat`]. The guest waits while `action` runs, and an error stops it.
    pub fn start_heartbeat(
        &mut self,
        action: impl Fn() -> Result<(), Stop> + Send + Sync + 'static,
    ) -> Heartbeat {
        let pulse = Pulse {
            calls: AtomicU64::new(0),
            running: NO_CALL.into(),
            watchdog: NO_WATCHDOG.into(),
            is_due: false.into(),
            interrupter: self.interrupter.clone(),
            action: Box::new(action),
        };
        self.heartbeat.insert(Heartbeat(Arc::new(pulse))).clone()
    }
}

impl Heartbeat {
    /// Marks the start of a call, or makes the current one count as new. The result is for [`Heartbeat::end`].
    #[inline]
    pub fn begin(&self) -> u64 {
        let (pulse, call) = (&self.0, self.0.calls.load(Relaxed) + 1);
        let outer = pulse.running.load(Relaxed);
        pulse.calls.store(call, Relaxed);
        pulse.running.store(call, Relaxed);
        if pulse.watchdog.load(Relaxed) != watchdog::identity() {
            pulse.start();
        }
        outer
    }

    /// Marks the end of a call.
    #[inline]
    pub fn end(&self, outer: u64) {
        self.0.running.store(outer, Relaxed);
    }
}

impl Pulse {
    #[cold]
    fn start(self: &Arc<Self>) {
        let current = watchdog::start();
        if self.watchdog.swap(current, SeqCst) != current {
            self.tick_later(Sighting::default());
        }
    }

    /// A host that is out of threads gets no beats, and the next call tries again.
    fn tick_later(self: &Arc<Self>, last: Sighting) {
        let this = Arc::downgrade(self);
        match Timer::new(Instant::now() + TICK, move || {
            this.upgrade().iter().for_each(|this| this.tick(last))
        }) {
            Ok(timer) => timer.detach(),
            Err(_) => self.watchdog.store(NO_WATCHDOG, SeqCst),
        }
    }

    fn tick(self: &Arc<Self>, last: Sighting) {
        let (calls, is_running) = (self.calls.load(SeqCst), self.running.load(SeqCst) != NO_CALL);
        let ticks = if calls == last.calls { last.ticks.wrapping_add(1) } else { 0 };
        // A request that outlived its call would slow all later ones. A nudge can miss, so it is repeated.
        if is_running && (ticks % TICKS_PER_BEAT == 1 || ticks > 0 && self.is_due.load(SeqCst)) {
            self.is_due.store(true, SeqCst);
            self.interrupter.nudge();
        }
        if is_running || ticks < IDLE_TICKS {
            return self.tick_later(Sighting { calls, ticks });
        }
        self.watchdog.store(NO_WATCHDOG, SeqCst);
        // A call has no fence, so one may have begun that still found the timer running.
        let this = Arc::clone(self);
        let look_again = move || {
            if this.running.load(SeqCst) != NO_CALL {
                this.start();
            }
        };
        Timer::new(Instant::now() + TICK, look_again).into_iter().for_each(Timer::detach);
    }
}

impl Caller<'_> {
    #[cold]
    pub(crate) fn beat(&self) {
        if let Some(Heartbeat(pulse)) = &self.thread.heartbeat
            && pulse.is_due.swap(false, SeqCst)
            && let Err(stop) = (pulse.action)()
        {
            self.isolate().stop(stop);
        }
    }
}
