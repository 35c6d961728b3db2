//! `alarm`, interval timers and POSIX timers. The watchdog's thread sends their signals.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::os::unix::thread::JoinHandleExt;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_REALTIME, clockid_t};

use super::signals::{Recipient, SIGNALS, SignalInfo};
use super::{Process, State, Task};
use crate::errno::{Errno, Result};
use crate::guest::{Timespec, Timeval};

const MAX_TIMERS: i32 = 4096;
/// All isolates share the watchdog, so a faster timer has overruns instead.
const MIN_INTERVAL: Duration = Duration::from_micros(50);
/// A clock that stands still while the guest sleeps is read no more often than this.
const MIN_RECHECK: Duration = Duration::from_millis(1);
/// The watchdog looks again after this, so that its deadline cannot overflow.
const MAX_WAIT: Duration = Duration::from_secs(86_400);

#[derive(Default)]
pub(super) struct Timers(BTreeMap<Key, Timer>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// By its `ITIMER_` number.
    Interval(i32),
    Posix(i32),
}

struct Timer {
    clock: clockid_t,
    notice: Option<(Recipient, SignalInfo)>,
    /// What the clock reads at the next expiry.
    expiry: Option<Duration>,
    interval: Duration,
    /// The overruns of the signal that was taken last.
    overruns: u32,
    wake_up: Option<stockade_vm::Timer>,
}

/// The interval and the time left, in the order of `itimerspec`.
type Setting = [Duration; 2];

/// The start of `struct sigevent`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Event {
    value: u64,
    signal: i32,
    kind: i32,
    thread_id: i32,
    padding: i32,
}

pub(super) fn alarm(task: &Task, seconds: u32) -> Result {
    let setting = [Duration::ZERO, Duration::from_secs(seconds.into())];
    let [_, left] = set_interval_timer(task, libc::ITIMER_REAL, setting)?;
    let rounded = left.saturating_add(Duration::from_millis(500)).as_secs();
    Ok(rounded.max((!left.is_zero()).into()))
}

pub(super) fn setitimer(task: &Task, which: i32, new: u64, old: u64) -> Result {
    let new: [Timeval; 2] = task.get_optional(new)?.unwrap_or_default();
    let previous = set_interval_timer(task, which, setting_of(new.map(Timespec::from))?)?;
    task.put_optional(old, &previous.map(|time| Timeval::from(Timespec::from(time)))).map(|()| 0)
}

pub(super) fn getitimer(task: &Task, which: i32, pointer: u64) -> Result {
    let setting = task.process.state.lock().timers.interval_timer(which)?.setting();
    task.put(pointer, &setting.map(|time| Timeval::from(Timespec::from(time)))).map(|()| 0)
}

pub(super) fn create(task: &Task, clock: clockid_t, event: u64, id_pointer: u64) -> Result {
    let clock = match clock {
        CLOCK_REALTIME | CLOCK_MONOTONIC | CLOCK_BOOTTIME | CLOCK_PROCESS_CPUTIME_ID => clock,
        libc::CLOCK_THREAD_CPUTIME_ID => task.thread_clock(task.thread.id).ok_or(Errno::INVAL)?,
        _ => return Err(Errno::INVAL),
    };
    let event: Option<Event> = task.get_optional(event)?;
    let mut state = task.process.state.lock();
    let id = (0..MAX_TIMERS).find(|&id| !state.timers.0.contains_key(&Key::Posix(id))).ok_or(Errno::AGAIN)?;
    let event = event.unwrap_or(Event { value: id as u64, signal: libc::SIGALRM, ..Event::zeroed() });
    let recipient = match event.kind {
        libc::SIGEV_NONE => None,
        _ if !SIGNALS.contains(&event.signal) => return Err(Errno::INVAL),
        libc::SIGEV_SIGNAL => Some(Recipient::Process),
        libc::SIGEV_THREAD_ID if state.threads.contains_key(&event.thread_id) => {
            Some(Recipient::Thread(event.thread_id))
        }
        _ => return Err(Errno::INVAL),
    };
    let mut information = SignalInfo::new(event.signal, libc::SI_TIMER);
    (information.source, information.value) = ([id as u32, 0], event.value);
    task.put(id_pointer, &id)?;
    state.timers.0.insert(Key::Posix(id), Timer::new(clock, recipient.map(|it| (it, information))));
    Ok(0)
}

pub(super) fn settime(task: &Task, id: i32, flags: i32, new: u64, old: u64) -> Result {
    let setting = setting_of(task.get(new)?)?;
    let is_absolute = flags & libc::TIMER_ABSTIME != 0;
    let mut state = task.process.state.lock();
    let previous = state.timers.posix_timer(id)?.set(task.process, Key::Posix(id), setting, is_absolute)?;
    task.put_optional(old, &previous.map(Timespec::from)).map(|()| 0)
}

pub(super) fn gettime(task: &Task, id: i32, pointer: u64) -> Result {
    let setting = task.process.state.lock().timers.posix_timer(id)?.setting();
    task.put(pointer, &setting.map(Timespec::from)).map(|()| 0)
}

pub(super) fn getoverrun(task: &Task, id: i32) -> Result {
    Ok(task.process.state.lock().timers.posix_timer(id)?.overruns.into())
}

pub(super) fn delete(task: &Task, id: i32) -> Result {
    task.process.state.lock().timers.0.remove(&Key::Posix(id)).map(|_| 0).ok_or(Errno::INVAL)
}

/// The clock of a host thread, or of the calling one. Any thread can read it.
pub(super) fn processor_clock(thread: Option<&JoinHandle<()>>) -> Option<clockid_t> {
    let mut clock = 0;
    // SAFETY: a thread's descriptor is valid while it runs, and while its handle lives.
    let error = unsafe {
        libc::pthread_getcpuclockid(thread.map_or(libc::pthread_self(), JoinHandle::as_pthread_t), &mut clock)
    };
    (error == 0).then_some(clock)
}

impl Timers {
    pub(super) fn is_in_use(&self) -> bool {
        self.0.iter().any(|(key, timer)| matches!(key, Key::Posix(_)) || timer.expiry.is_some())
    }

    pub(super) fn note_delivery(&mut self, information: &SignalInfo) {
        let [id, overruns] = information.source;
        if let (libc::SI_TIMER, Ok(timer)) = (information.code, self.posix_timer(id as i32)) {
            timer.overruns = overruns;
        }
    }

    fn posix_timer(&mut self, id: i32) -> Result<&mut Timer> {
        self.0.get_mut(&Key::Posix(id)).ok_or(Errno::INVAL)
    }

    fn interval_timer(&mut self, which: i32) -> Result<&mut Timer> {
        let (clock, signal) = match which {
            libc::ITIMER_REAL => (CLOCK_MONOTONIC, libc::SIGALRM),
            libc::ITIMER_VIRTUAL => (CLOCK_PROCESS_CPUTIME_ID, libc::SIGVTALRM),
            libc::ITIMER_PROF => (CLOCK_PROCESS_CPUTIME_ID, libc::SIGPROF),
            _ => return Err(Errno::INVAL),
        };
        let notice = (Recipient::Process, SignalInfo::new(signal, libc::SI_KERNEL));
        Ok(self.0.entry(Key::Interval(which)).or_insert_with(|| Timer::new(clock, Some(notice))))
    }
}

impl Timer {
    fn new(clock: clockid_t, notice: Option<(Recipient, SignalInfo)>) -> Self {
        Self { clock, notice, expiry: None, interval: Duration::ZERO, overruns: 0, wake_up: None }
    }

    fn setting(&self) -> Setting {
        // Zero would mean that the timer is off.
        let left = |expiry: Duration| expiry.saturating_sub(self.now()).max(Duration::from_micros(1));
        [self.interval, self.expiry.map_or(Duration::ZERO, left)]
    }

    /// Returns the old setting.
    fn set(
        &mut self,
        process: &Arc<Process>,
        key: Key,
        [interval, time]: Setting,
        is_absolute: bool,
    ) -> Result<Setting> {
        let previous = self.setting();
        let start = if is_absolute { Duration::ZERO } else { self.now() };
        self.expiry = (!time.is_zero()).then(|| start.saturating_add(time));
        self.interval = interval;
        self.schedule(process, key, Duration::ZERO)?;
        Ok(previous)
    }

    fn schedule(&mut self, process: &Arc<Process>, key: Key, least: Duration) -> Result<()> {
        self.wake_up = None;
        if let Some(expiry) = self.expiry {
            let deadline = Instant::now() + expiry.saturating_sub(self.now()).clamp(least, MAX_WAIT);
            let process = Arc::downgrade(process);
            let check = move || {
                process.upgrade().and_then(|process| check(&process, &mut process.state.lock(), key));
            };
            self.wake_up = Some(stockade_vm::Timer::new(deadline, check).map_err(|_| Errno::AGAIN)?);
        }
        Ok(())
    }

    /// Moves on to the next expiry, and returns how many have passed.
    fn advance(&mut self) -> u32 {
        let Some((expiry, late)) = self.expiry.and_then(|it| Some((it, self.now().checked_sub(it)?))) else {
            return 0;
        };
        let Some(missed) = late.as_nanos().checked_div(self.interval.as_nanos()) else {
            self.expiry = None;
            return 1;
        };
        let step = Duration::from_nanos_u128(missed * self.interval.as_nanos()).saturating_add(self.interval);
        self.expiry = Some(expiry.saturating_add(step));
        missed.min(i32::MAX as u128) as u32 + 1
    }

    /// The clock of a thread that has ended reads zero.
    fn now(&self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the structure is valid for writing.
        unsafe { libc::clock_gettime(self.clock, &mut time) };
        Timespec { seconds: time.tv_sec, nanoseconds: time.tv_nsec }.duration().unwrap_or_default()
    }
}

/// Sends a timer's signal if its time has come, and waits for the next.
fn check(process: &Arc<Process>, state: &mut State, key: Key) -> Option<()> {
    let timer = state.timers.0.get_mut(&key)?;
    let expiries = timer.advance();
    timer.schedule(process, key, if expiries == 0 { MIN_RECHECK } else { MIN_INTERVAL }).ok()?;
    let (recipient, mut information) = timer.notice.filter(|_| expiries > 0)?;
    if let Key::Posix(id) = key {
        if let Some(waiting) = state.queue_of(recipient)?.sent_by_timer(information.signal, id as u32) {
            waiting.source[1] = waiting.source[1].saturating_add(expiries).min(i32::MAX as u32);
            return Some(());
        }
        information.source[1] = expiries - 1;
    }
    process.send(state, recipient, information).ok()
}

fn set_interval_timer(task: &Task, which: i32, setting: Setting) -> Result<Setting> {
    task.process.state.lock().timers.interval_timer(which)?.set(
        task.process,
        Key::Interval(which),
        setting,
        false,
    )
}

fn setting_of([interval, time]: [Timespec; 2]) -> Result<Setting> {
    Ok([interval.duration()?, time.duration()?])
}
