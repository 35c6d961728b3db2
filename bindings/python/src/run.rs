//! One isolate from its start to its reset, and the guest thread that each Python thread calls it on.

use std::cell::{Cell, OnceCell, RefCell, UnsafeCell};
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::Duration;

use pyo3::prelude::*;
use stockade::{Canceller, Context, Error, Isolate, IsolateBuilder, IsolateThread, Result};

use crate::error::{self, Raising};
use crate::gil::Thread;

const NURSERY_STACK_SIZE: u32 = 128 << 10;
const NURSERY_WAIT: Duration = Duration::from_micros(100);
const NOBODY: u64 = u64::MAX;

pub struct Run {
    /// The number of the last thread that called, and its seat.
    recent: Cell<(u64, *const Seat)>,
    /// What stopped the isolate, once a call has raised it.
    failure: OnceCell<String>,
    /// What a cancellation stands for.
    cause_of_cancel: OnceCell<Error>,
    others: RefCell<Vec<Rc<Seat>>>,
    /// It takes an idle guest thread to make another, and all others may be in calls that never end.
    nursery: RefCell<Option<Rc<Seat>>>,
    first: Seat,
    timeout: Cell<Option<Duration>>,
    pub canceller: Canceller,
    pub inspector: stockade::report::Inspector,
}

/// A guest thread. Whoever sets `is_busy` may use it.
struct Seat {
    is_busy: Cell<bool>,
    guest: UnsafeCell<Guest>,
    /// Dead once the host thread has ended.
    owner: RefCell<Weak<()>>,
    timeout: Cell<Option<Duration>>,
}

enum Guest {
    First(Isolate),
    Other(IsolateThread),
}

/// The context of a callback, on which the Python function's own calls to that library run.
pub struct Loan {
    library: usize,

    context: *mut Context,
    is_busy: Cell<bool>,
    outer: *const Loan,
}

thread_local! {
    static ALIVE: Arc<()> = Arc::new(());
}

impl Run {
    /// Runs the constructors.
    pub fn start(py: Python<'_>, builder: IsolateBuilder, timeout: Option<Duration>) -> PyResult<Self> {
        let thread = Thread::current();
        let built = thread.during(|| {
            thread.release();
            builder.timeout(timeout.unwrap_or(Duration::MAX)).build()
        });
        let mut isolate = built.or_raise(py)?;
        isolate.set_timeout(timeout);
        let run = Self {
            recent: Cell::new((NOBODY, std::ptr::null())),
            failure: OnceCell::new(),
            cause_of_cancel: OnceCell::new(),
            others: RefCell::default(),
            nursery: RefCell::default(),
            canceller: isolate.canceller(),
            inspector: isolate.inspector(),
            first: Seat::new(Guest::First(isolate), timeout),
            timeout: Cell::new(timeout),
        };
        run.open_nursery(py).map(|()| run)
    }

    /// Runs `act` on this thread's context. It holds the interpreter's lock at first; see [`crate::gil`].
    #[inline(always)]
    pub fn enter<T>(
        &self,
        py: Python<'_>,
        library: usize,
        act: impl FnOnce(&mut Context, &Thread) -> Result<T>,
    ) -> PyResult<T> {
        let thread = Thread::current();
        let (recent_thread, recent_seat) = self.recent.get();
        let had_failed = self.failure.get().is_some();
        // SAFETY: `recent` is cleared before a seat goes, and a busy one never does.
        let seat = (recent_thread == thread.number() && thread.loan.get().is_null())
            .then(|| unsafe { &*recent_seat });
        let mut claim = match seat.and_then(Seat::claim) {
            Some(claim) => claim,
            None => self.claim(py, library, thread)?,
        };
        match thread.during(|| act(claim.context(), thread)) {
            Ok(value) => Ok(value),
            Err(error) => Err(self.fail(py, claim, error, had_failed)),
        }
    }

    /// Runs `act` on the isolate itself, whichever thread it serves.
    pub fn with_isolate<T>(
        &self,
        py: Python<'_>,
        act: impl FnOnce(&mut Isolate) -> Result<T>,
    ) -> PyResult<T> {
        let claim = self.first.claim().ok_or_else(|| in_use(py))?;
        let had_failed = self.failure.get().is_some();
        // SAFETY: the claim makes this the only user.
        let Guest::First(isolate) = (unsafe { &mut *self.first.guest.get() }) else { return Err(in_use(py)) };
        Thread::current().during(|| act(isolate)).map_err(|error| self.fail(py, claim, error, had_failed))
    }

    /// Like [`Run::with_isolate`], after the end of the other threads that the host has made.
    pub fn alone<T>(&self, py: Python<'_>, act: impl FnOnce(&mut Isolate) -> Result<T>) -> PyResult<T> {
        if self.idle_threads().is_none() {
            return Err(in_use(py));
        }
        self.retire(|_| true);
        let nursery = self.nursery.take();
        Thread::current().during(|| drop(nursery));
        self.with_isolate(py, act)
    }

    /// A guest with no room for it can still be called from the first thread.
    pub fn open_nursery(&self, py: Python<'_>) -> PyResult<()> {
        let thread =
            self.with_isolate(py, |isolate| match isolate.thread_with_stack(NURSERY_STACK_SIZE) {
                Err(Error::Memory(_)) => Ok(None),
                other => other.map(Some),
            })?;
        self.nursery.replace(thread.map(|thread| Rc::new(Seat::new(Guest::Other(thread), UNKNOWN_TIMEOUT))));
        Ok(())
    }

    /// How many guest threads there are besides the first, unless any is in a call.
    pub fn idle_threads(&self) -> Option<usize> {
        let (others, nursery) = (self.others.borrow(), self.nursery.borrow());
        let is_idle =
            !self.first.is_busy.get() && others.iter().chain(&*nursery).all(|seat| !seat.is_busy.get());
        is_idle.then(|| others.len() + nursery.iter().len())
    }

    pub fn set_timeout(&self, timeout: Option<Duration>) {
        self.timeout.set(timeout);
        self.forget_recent();
    }

    pub fn abort(&self, error: Error) {
        self.cause_of_cancel.get_or_init(|| error);
        self.canceller.cancel();
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    #[cold]
    fn claim(&self, py: Python<'_>, library: usize, thread: &'static Thread) -> PyResult<Claim<'_>> {
        if let Some(claim) = Loan::claim(thread, library) {
            return Ok(claim);
        }
        let alive = ALIVE.try_with(Arc::downgrade).unwrap_or_default();
        let is_ours = |seat: &Seat| !seat.is_busy.get() && seat.owner.borrow().ptr_eq(&alive);
        if !self.first.is_busy.get()
            && self.first.is_abandoned()
            && !self.others.borrow().iter().any(|it| is_ours(it))
        {
            self.first.owner.replace(alive.clone());
        }
        let other = || self.others.borrow().iter().find(|seat| is_ours(seat)).map(Rc::as_ptr);
        let seat = match Some(&raw const self.first).filter(|_| is_ours(&self.first)).or_else(other) {
            Some(seat) => seat,
            None => self.add_seat(py, alive.clone())?,
        };
        self.recent.set((thread.assign_number(), seat));
        // SAFETY: the seat is one of ours, and the claim keeps it from being retired.
        self.claim_in_time(unsafe { &*seat }).ok_or_else(|| in_use(py))
    }

    fn claim_in_time<'a>(&self, seat: &'a Seat) -> Option<Claim<'a>> {
        let mut claim = seat.claim()?;
        if seat.timeout.replace(self.timeout.get()) != self.timeout.get() {
            claim.context().set_timeout(self.timeout.get());
        }
        Some(claim)
    }

    /// Also for a thread whose own seat is busy: a finaliser or a signal handler can call during a call.
    fn add_seat(&self, py: Python<'_>, owner: Weak<()>) -> PyResult<*const Seat> {
        self.retire(Seat::is_abandoned);
        let guest = loop {
            let nursery = self.nursery.borrow().clone();
            let parent = nursery.as_deref().unwrap_or(&self.first);
            let had_failed = self.has_failed();
            if let Some(mut claim) = self.claim_in_time(parent) {
                let made = Thread::current().during(|| claim.context().thread());
                break made.map_err(|error| self.fail(py, claim, error, had_failed))?;
            }
            if nursery.is_none() {
                return Err(in_use(py));
            }
            py.detach(|| std::thread::sleep(NURSERY_WAIT));
            py.check_signals()?;
        };
        let seat = Rc::new(Seat::new(Guest::Other(guest), UNKNOWN_TIMEOUT));
        seat.owner.replace(owner);
        Ok(Rc::as_ptr(self.others.borrow_mut().push_mut(seat)))
    }

    /// Ends idle guest threads, which runs the destructors of their thread-locals.
    fn retire(&self, is_chosen: impl Fn(&Seat) -> bool) {
        self.forget_recent();
        let seats: Vec<_> =
            self.others.borrow_mut().extract_if(.., |it| !it.is_busy.get() && is_chosen(it)).collect();
        Thread::current().during(|| drop(seats));
    }

    fn forget_recent(&self) {
        self.recent.set((NOBODY, std::ptr::null()));
    }

    #[cold]
    fn fail(&self, py: Python<'_>, mut claim: Claim<'_>, error: Error, had_failed: bool) -> PyErr {
        let has_stopped = claim.context().has_stopped();
        drop(claim);
        let error =
            self.cause_of_cancel.get().filter(|_| matches!(error, Error::Trap(_))).cloned().unwrap_or(error);
        let is_the_stop = !matches!(error, Error::Signature(_) | Error::Range(_) | Error::Memory(_));
        match self.failure.get() {
            Some(cause) if had_failed && (is_the_stop || *cause == error.to_string()) => {
                error::stopped(py, cause)
            }
            _ => {
                if has_stopped {
                    self.failure.get_or_init(|| error.to_string());
                }
                error::raise(py, error)
            }
        }
    }
}

impl Drop for Run {
    /// The destructors have run by now, or are not to.
    fn drop(&mut self) {
        self.canceller.cancel();
    }
}

/// Differs from each that a user can set.
const UNKNOWN_TIMEOUT: Option<Duration> = Some(Duration::MAX);

impl Seat {
    fn new(guest: Guest, timeout: Option<Duration>) -> Self {
        Self {
            is_busy: Cell::new(false),
            guest: guest.into(),
            owner: RefCell::default(),
            timeout: timeout.into(),
        }
    }

    #[inline]
    fn claim(&self) -> Option<Claim<'_>> {
        if self.is_busy.replace(true) {
            return None;
        }
        // SAFETY: the flag was clear, so nothing else uses the thread.
        let context: *mut Context = match unsafe { &mut *self.guest.get() } {
            Guest::First(isolate) => &mut **isolate,
            Guest::Other(thread) => &mut **thread,
        };
        Some(Claim { context, is_busy: &self.is_busy })
    }

    fn is_abandoned(&self) -> bool {
        self.owner.borrow().strong_count() == 0
    }
}

/// The sole use of a context.
struct Claim<'a> {
    context: *mut Context,
    is_busy: &'a Cell<bool>,
}

impl Claim<'_> {
    #[inline]
    fn context(&mut self) -> &mut Context {
        // SAFETY: see `Seat::claim` and `Loan::claim`.
        unsafe { &mut *self.context }
    }
}

impl Drop for Claim<'_> {
    #[inline]
    fn drop(&mut self) {
        self.is_busy.set(false);
    }
}

impl Loan {
    /// Lets the calls of this thread to `library` use `context`, while `act` runs.
    #[inline]
    pub fn lend<T>(library: usize, context: &mut Context, act: impl FnOnce() -> T) -> T {
        let thread = Thread::current();
        let loan = Self { library, context, is_busy: Cell::new(false), outer: thread.loan.get().cast() };
        thread.loan.set((&raw const loan).cast());
        act()
    }

    fn claim(thread: &Thread, library: usize) -> Option<Claim<'static>> {
        // SAFETY: a loan is on the list only while `lend` runs further out on this stack, so it outlives any
        // claim, and its lender does not use the context meanwhile.
        let first = unsafe { thread.loan.get().cast::<Self>().as_ref() };
        // SAFETY: as above.
        let mut loans = std::iter::successors(first, |loan| unsafe { loan.outer.as_ref() });
        let loan = loans.find(|loan| loan.library == library).filter(|loan| !loan.is_busy.replace(true))?;
        Some(Claim { context: loan.context, is_busy: &loan.is_busy })
    }
}

impl Drop for Loan {
    #[inline]
    fn drop(&mut self) {
        Thread::current().loan.set(self.outer.cast());
    }
}

fn in_use(py: Python<'_>) -> PyErr {
    error::raise(py, Error::Host("the library is in a call; wait for it to return, or cancel it".into()))
}
