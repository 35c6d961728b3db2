//! One run of the profiler: the logs of all threads, and the thread that samples them.

use std::cell::RefCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use stockade_vm::{Interrupter, Lock, Meter};

use super::biased::{self, Biased};
use super::log::Log;
use super::summary::{Clock, summarise};
use crate::profile::Profile;
use crate::{Error, Result};

/// Of all threads together.
const MAX_EVENTS: usize = 100_000;
const MAX_RATE: u32 = 10_000;

static CURRENT: Lock<Weak<Session>> = Lock::new(Weak::new());
/// Counts the sessions, so that a thread can tell that its log is out of date.
static SERIAL: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static OWN: RefCell<Option<Arc<Recorder>>> = const { RefCell::new(None) };
}

pub(super) struct Session {
    serial: u64,
    interval: Option<Duration>,
    is_over: AtomicBool,
    event_budget: Arc<AtomicUsize>,
    /// When the figures were last zero, by both clocks.
    origin: Lock<(Instant, u64)>,
    recorders: Lock<Vec<Arc<Recorder>>>,
}

/// One thread's log. When the thread ends, a new one takes it over.
pub(super) struct Recorder {
    pub serial: u64,
    pub event_budget: Arc<AtomicUsize>,
    pub is_sample_due: AtomicBool,
    /// The guest thread that this host thread entered last, or has come back to.
    pub guest: Lock<Option<Interrupter>>,
    /// Whether it runs that guest's code, and does not wait in the host.
    pub is_in_guest: AtomicBool,
    log: Biased<Log>,
}

impl Session {
    pub fn start(rate: u32) -> Result<Arc<Self>> {
        if rate > MAX_RATE {
            return Err(Error::Range(format!(
                "the profiler takes at most {MAX_RATE} samples a second, not {rate}"
            )));
        }
        let mut current = CURRENT.lock();
        if Meter::is_on() {
            return Err(Error::Host(
                "a profiler is running already; stop it first, or unset STOCKADE_PROFILE".into(),
            ));
        }
        biased::prepare().map_err(|cause| {
            Error::Host(format!("the profiler needs the membarrier system call: {cause}"))
        })?;
        let session = Arc::new(Self {
            serial: SERIAL.fetch_add(1, SeqCst) + 1,
            interval: Duration::from_secs(1).checked_div(rate),
            is_over: false.into(),
            event_budget: Arc::new(MAX_EVENTS.into()),
            origin: Lock::new((Instant::now(), Meter::read().ticks)),
            recorders: Lock::default(),
        });
        if let Some(interval) = session.interval {
            let sampled = Arc::clone(&session);
            let sampler = std::thread::Builder::new()
                .name("stockade-sample".into())
                .spawn(move || sampled.sample_every(interval));
            sampler.map_err(|cause| Error::Host(format!("cannot start the profiler's thread: {cause}")))?;
        }
        *current = Arc::downgrade(&session);
        Meter::switch(true);
        Ok(session)
    }

    pub fn stop(&self) {
        let mut current = CURRENT.lock();
        *current = Weak::new();
        Meter::switch(false);
        SERIAL.fetch_add(1, SeqCst);
        self.is_over.store(true, SeqCst);
        // Each thread keeps its recorder until its next profile, but need not keep the modules in it.
        self.recorders.lock().iter().for_each(|recorder| drop(recorder.log.visit(std::mem::take)));
    }

    pub fn profile(&self, resets: bool) -> Profile {
        let mut origin = self.origin.lock();
        let recorders = self.recorders.lock().clone();
        let copy = |log: &mut Log| {
            let now = Meter::read().ticks;
            let copy = log.ended_at(now);
            if resets {
                log.reset(now);
            }
            copy
        };
        let restart = (Instant::now(), Meter::read().ticks);
        let logs: Vec<_> = recorders.iter().map(|recorder| recorder.log.visit(copy)).collect();
        let clock = Clock::between(*origin, (Instant::now(), Meter::read().ticks));
        if resets {
            *origin = restart;
            self.event_budget.store(MAX_EVENTS, Relaxed);
        }
        summarise(&logs, clock, self.interval.unwrap_or_default())
    }

    fn sample_every(&self, interval: Duration) {
        let mut next = Instant::now();
        while !self.is_over.load(Relaxed) {
            next = (next + interval).max(Instant::now());
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
            for recorder in self.recorders.lock().iter() {
                let is_in_guest = recorder.is_in_guest.load(Relaxed);
                recorder.is_sample_due.store(is_in_guest, SeqCst);
                recorder.guest.lock().iter().filter(|_| is_in_guest).for_each(Interrupter::glance);
            }
        }
    }

    fn recorder(&self) -> Arc<Recorder> {
        let mut recorders = self.recorders.lock();
        if let Some(free) =
            recorders.iter_mut().find_map(|recorder| Arc::get_mut(recorder).is_some().then_some(recorder))
        {
            return Arc::clone(free);
        }
        let event_budget = Arc::clone(&self.event_budget);
        Arc::clone(recorders.push_mut(Arc::new(Recorder {
            serial: self.serial,
            event_budget,
            is_sample_due: false.into(),
            guest: Lock::default(),
            is_in_guest: false.into(),
            log: Biased::default(),
        })))
    }
}

/// Gives `act` this thread's recorder and log, if a session runs. `act` must not cross the boundary.
#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn with_log<T>(act: impl FnOnce(&Recorder, &mut Log) -> T) -> Option<T> {
    let recorded = OWN.try_with(
        #[inline(always)]
        |own| {
            let mut own = own.try_borrow_mut().ok()?;
            if own.as_ref().is_none_or(|recorder| recorder.serial != SERIAL.load(Relaxed)) {
                *own = join_session();
            }
            let recorder = own.as_deref()?;
            // SAFETY: a recorder is in one thread's `OWN` at a time, and that is borrowed here.
            Some(unsafe { recorder.log.own(|log| act(recorder, log)) })
        },
    );
    recorded.ok().flatten()
}

#[cold]
fn join_session() -> Option<Arc<Recorder>> {
    let session = CURRENT.lock().upgrade()?;
    Some(session.recorder())
}
