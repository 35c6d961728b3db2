//! Who holds the interpreter's lock while a guest runs.
//!
//! To release it and take it back costs more than a short call. So a call keeps it, unless its function has
//! been slow before, and the isolate's heartbeat releases it if the call goes on. That can happen in any
//! guest code, the `malloc` of a conversion too. So all that the `stockade` crate calls here starts with [`hold`].

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pyo3::ffi;
use pyo3::prelude::*;

use crate::error;

/// Guest code that runs for less than this is not worth the lock's release.
pub const SLOW: Duration = Duration::from_micros(10);

/// What this module knows about one host thread.
pub struct Thread {
    number: Cell<u64>,
    /// Whether it is inside [`Thread::during`].
    is_calling: Cell<bool>,
    /// Null unless this module has released the lock.
    released: Cell<*mut ffi::PyThreadState>,
    released_at: Cell<Option<Instant>>,
    /// The innermost [`crate::run::Loan`].
    pub loan: Cell<*const c_void>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            number: Cell::new(0),
            is_calling: Cell::new(false),
            released: Cell::new(null_mut()),
            released_at: Cell::new(None),
            loan: Cell::new(std::ptr::null()),
        }
    };
}

/// A value that only the holder of the interpreter's lock uses.
pub struct Locked<T>(pub T);

// SAFETY: the package is built for the stable ABI, which has that lock, and each user holds it.
unsafe impl<T> Send for Locked<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Locked<T> {}

impl<T> Deref for Locked<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A Python object that the `stockade` crate owns, and so may drop at any time.
pub struct Foreign(pub Py<PyAny>);

impl Drop for Foreign {
    fn drop(&mut self) {
        hold();
    }
}

impl Thread {
    #[inline]
    pub fn current() -> &'static Self {
        // SAFETY: the value has no destructor, and `Cell` keeps the reference on its thread.
        unsafe { &*THREAD.with(std::ptr::from_ref) }
    }

    /// No other thread ever has the same. It is zero until [`Thread::assign_number`].
    #[inline]
    pub fn number(&self) -> u64 {
        self.number.get()
    }

    pub fn assign_number(&self) -> u64 {
        static LAST: AtomicU64 = AtomicU64::new(0);
        if self.number() == 0 {
            self.number.set(LAST.fetch_add(1, Relaxed) + 1);
        }
        self.number()
    }

    pub fn is_calling(&self) -> bool {
        self.is_calling.get()
    }

    /// All that can run guest code goes through here. The caller holds the lock before and after.
    #[inline(always)]
    pub fn during<T>(&self, act: impl FnOnce() -> T) -> T {
        struct End<'a>(&'a Thread, bool);
        impl Drop for End<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.hold();
                self.0.is_calling.set(self.1);
            }
        }
        let _end = End(self, self.is_calling.replace(true));
        act()
    }

    /// Only inside [`Thread::during`]. The caller touches no Python object until it holds the lock again.
    pub fn release(&self) {
        if self.released.get().is_null() {
            // SAFETY: inside `during`, a thread holds the lock unless it was released here.
            self.released.set(unsafe { ffi::PyEval_SaveThread() });
            self.released_at.set(Some(Instant::now()));
        }
    }

    #[inline]
    fn hold(&self) {
        let state = self.released.get();
        if !state.is_null() {
            self.released.set(null_mut());
            // SAFETY: this thread saved the state.
            unsafe { ffi::PyEval_RestoreThread(state) };
        }
    }
}

/// Takes the lock back, if this module has released it.
#[inline]
pub fn hold() {
    Thread::current().hold();
}

/// Runs Python code for a guest, on any thread. Also says whether the thread has taken the lock and kept it,
/// which it does if the guest calls back often, unless it `must_release`.
pub fn call_back<T>(must_release: bool, act: impl FnOnce(Python<'_>) -> T) -> (Option<T>, bool) {
    let thread = Thread::current();
    let was_released = !thread.released.get().is_null();
    let releases =
        was_released && (must_release || thread.released_at.get().is_some_and(|at| at.elapsed() > SLOW));
    thread.hold();
    let result = if thread.is_calling() {
        // SAFETY: the thread holds the lock, so the interpreter runs.
        Some(unsafe { Python::attach_unchecked(act) })
    } else {
        Python::try_attach(act)
    };
    if releases {
        thread.release();
    }
    (result, was_released && !releases)
}

/// The isolates' heartbeat: runs Python's signal handlers, and lets other threads run.
pub fn beat() -> stockade::Result<()> {
    let thread = Thread::current();
    if !thread.is_calling() {
        return Ok(());
    }
    // SAFETY: neither function can fail.
    let is_main = unsafe { libc::gettid() == libc::getpid() };
    let handled =
        is_main.then(|| call_back(false, |py| py.check_signals().map_err(|cause| error::carry(py, cause))).0);
    thread.release();
    handled.flatten().unwrap_or(Ok(()))
}
