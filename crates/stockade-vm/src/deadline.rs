//! A time limit on each call of one thread, for the price of reading the clock.
//!
//! A call only publishes when it must end. One timer serves many calls: when it fires, it looks at the
//! call that is running then, if any, and waits on for that one.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crate::{Isolate, Lock, Stop, Timer, watchdog};

const IDLE: u64 = 0;
const EXPIRED: u64 = u64::MAX;
const NEVER: u64 = u64::MAX;
/// Longer timeouts are cut to this, so that no sum overflows.
const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Stops an isolate when the time between a [`Deadline::start`] and its [`Deadline::end`] runs out.
pub struct Deadline {
    watch: Arc<Watch>,
    timeout: u64,
    /// The watchdog that has the timer. The child of a `fork` has another.
    watchdog: usize,
}

/// Times are in nanoseconds since `origin`.
struct Watch {
    isolate: Weak<Isolate>,
    origin: Instant,
    due: AtomicU64,
    wakes_at: AtomicU64,
    timer: Lock<Option<Timer>>,
}

impl Deadline {
    /// No timer runs until the first start.
    pub fn new(isolate: &Arc<Isolate>, timeout: Duration) -> Self {
        let watch = Watch {
            isolate: Arc::downgrade(isolate),
            origin: Instant::now(),
            due: IDLE.into(),
            wakes_at: NEVER.into(),
            timer: Lock::default(),
        };
        let timeout = timeout.min(CENTURY).as_nanos().max(1) as u64;
        Self { watch: Arc::new(watch), timeout, watchdog: 0 }
    }

    /// Starts the clock.
    #[inline]
    pub fn start(&mut self) -> io::Result<()> {
        let due = self.watch.now() + self.timeout;
        self.watch.due.store(due, SeqCst);
        if self.watch.wakes_at.load(SeqCst) > due || self.watchdog != watchdog::identity() {
            self.watch.wake_at(due, self.watchdog != watchdog::identity())?;
            self.watchdog = watchdog::identity();
        }
        Ok(())
    }

    /// Stops the clock. After `Ok`, this deadline will not stop the isolate.
    #[inline]
    pub fn end(&mut self) -> Result<(), Stop> {
        if self.watch.due.swap(IDLE, SeqCst) == EXPIRED {
            Err(self.watch.stop(Stop::TimedOut))
        } else {
            Ok(())
        }
    }
}

impl Watch {
    #[inline]
    fn now(&self) -> u64 {
        self.origin.elapsed().as_nanos() as u64
    }

    /// Keeps an earlier timer, unless that `is_lost`.
    #[cold]
    fn wake_at(self: &Arc<Self>, time: u64, is_lost: bool) -> io::Result<()> {
        let mut timer = self.timer.lock();
        if is_lost || time < self.wakes_at.load(SeqCst) {
            let this = Arc::downgrade(self);
            let look = move || this.upgrade().iter().for_each(Self::look);
            *timer = Some(Timer::new(self.origin + Duration::from_nanos(time), look)?);
            self.wakes_at.store(time, SeqCst);
        }
        Ok(())
    }

    fn look(self: &Arc<Self>) {
        // Under the lock, as the timer can fire before `wake_at` has recorded it.
        let timer = self.timer.lock();
        self.wakes_at.store(NEVER, SeqCst);
        drop(timer);
        // A call that starts from here on finds no timer, and sets its own.
        match self.due.load(SeqCst) {
            IDLE | EXPIRED => {}
            due if due > self.now() => {
                if let Err(cause) = self.wake_at(due, false) {
                    self.stop(Stop::failed(cause));
                }
            }
            due if self.due.compare_exchange(due, EXPIRED, SeqCst, SeqCst).is_ok() => {
                drop(self.stop(Stop::TimedOut))
            }
            _ => {}
        }
    }

    #[cold]
    fn stop(&self, reason: Stop) -> Stop {
        self.isolate.upgrade().map_or(Stop::TimedOut, |isolate| isolate.stop(reason))
    }
}
