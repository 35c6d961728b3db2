//! Getting the attention of a guest thread, which never polls.
//!
//! A request sets a flag, which every crossing reads, and sends the host thread a signal, the *kick*,
//! if it is in guest code or in a blocking call. A crossing has no memory fence, and a kick that lands
//! inside one does nothing, so the watchdog repeats the kick until the flag is taken.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, compiler_fence};
use std::time::{Duration, Instant};

use crate::{Timer, x86_64};

const REPEAT_INTERVAL: Duration = Duration::from_millis(1);

const NONE: u8 = 0;
const GLANCE: u8 = 1;
const REQUEST: u8 = 2;

/// Interrupts one [`crate::Thread`], from any host thread.
#[derive(Clone, Debug, Default)]
pub struct Interrupter(Arc<Shared>);

/// Aligned, as each crossing writes to it and another thread's must not share its cache line.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Shared {
    /// [`NONE`], [`GLANCE`] or [`REQUEST`].
    request: AtomicU8,
    is_recent: AtomicBool,
    is_repeating: AtomicBool,
    /// The kernel's id of the host thread while it needs a kick to notice a request, or else zero.
    /// So the host's own code is left alone.
    kick_target: AtomicI32,
}

/// Turns kicks on and off around guest code.
#[derive(Clone, Copy)]
pub(crate) struct KickSwitch<'a>(&'a Shared);

impl KickSwitch<'_> {
    /// Returns `false` if a request waits already.
    #[inline(always)]
    pub(crate) fn accept(self, host_thread: i32) -> bool {
        self.0.kick_target.store(host_thread, Relaxed);
        compiler_fence(SeqCst);
        self.0.request.load(Relaxed) == NONE
    }

    #[inline(always)]
    pub(crate) fn refuse(self) {
        self.0.kick_target.store(0, Relaxed);
    }
}

impl Interrupter {
    /// Interrupts the thread only if it is in the guest just now, as a sampler wants. Unlike a request, this
    /// is not repeated, and the thread's next entry withdraws it.
    pub fn glance(&self) {
        if self.is_reachable() && self.0.request.fetch_max(GLANCE, SeqCst) != REQUEST {
            self.kick();
        }
    }

    /// Like a glance, but a thread in the host's code also answers, when it goes back into the same call.
    pub(crate) fn nudge(&self) {
        self.0.request.fetch_max(GLANCE, SeqCst);
        self.kick();
    }

    /// Returns whether that was all that waited.
    pub(crate) fn withdraw_glance(&self) -> bool {
        self.0.request.compare_exchange(GLANCE, NONE, SeqCst, SeqCst).is_ok()
    }

    /// Makes the thread run [`crate::Host::interrupted`] soon, wherever it is in the guest, and ends
    /// its [`crate::Caller::blocking_syscall`]. Requests that have not been served yet merge.
    pub fn interrupt(&self) {
        self.request();
        if !x86_64::is_calling_thread(self) {
            self.kick();
            self.repeat_kick();
        }
    }

    /// Whether the thread is in guest code or in a blocking call, and so answers a request at once.
    pub fn is_reachable(&self) -> bool {
        self.0.kick_target.load(Relaxed) != 0
    }

    /// The same for all clones, and for no other thread while one of them exists.
    #[inline]
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn flag(&self) -> &AtomicU8 {
        &self.0.request
    }

    pub(crate) fn request(&self) {
        self.0.request.store(REQUEST, SeqCst);
    }

    #[inline]
    pub(crate) fn is_requested(&self) -> bool {
        self.0.request.load(Relaxed) != NONE
    }

    #[inline]
    pub(crate) fn take_request(&self) -> bool {
        self.is_requested() && self.0.request.swap(NONE, SeqCst) != NONE
    }

    /// The thread must read the flag after this.
    #[inline]
    pub(crate) fn accept_kicks(&self, host_thread: i32) {
        KickSwitch(&self.0).accept(host_thread);
    }

    /// The part that a crossing uses, to be found once and used at both its ends. Where the processor makes
    /// loads wait for the addresses of earlier stores, each pointer on the way to a store costs a nanosecond.
    ///
    /// # Safety
    /// The result must not outlive this interrupter.
    #[inline(always)]
    pub(crate) unsafe fn switch<'a>(&self) -> KickSwitch<'a> {
        // SAFETY: the caller vouches for the lifetime.
        KickSwitch(unsafe { &*Arc::as_ptr(&self.0) })
    }

    #[inline]
    pub(crate) fn refuse_kicks(&self) {
        KickSwitch(&self.0).refuse();
    }

    pub(crate) fn repeat_kick(&self) {
        self.0.is_recent.store(true, SeqCst);
        self.repeat_later();
    }

    /// Without a watchdog, which only happens when the host is out of threads, one kick has to do.
    fn repeat_later(&self) {
        if self.0.is_repeating.swap(true, SeqCst) {
            return;
        }
        let this = self.clone();
        let repeat = move || {
            this.0.is_repeating.store(false, SeqCst);
            // A thread that is in the host's code will see the flag when it comes back. The latest
            // request may be newer than this timer, so that is only certain after one more round.
            let is_recent = this.0.is_recent.swap(false, SeqCst);
            if this.0.request.load(SeqCst) == REQUEST && (this.kick() || is_recent) {
                this.repeat_later();
            }
        };
        match Timer::new(Instant::now() + REPEAT_INTERVAL, repeat) {
            Ok(timer) => timer.detach(),
            Err(_) => self.0.is_repeating.store(false, SeqCst),
        }
    }

    fn kick(&self) -> bool {
        let target = self.0.kick_target.load(SeqCst);
        if target != 0 {
            x86_64::kick(target);
        }
        target != 0
    }
}
