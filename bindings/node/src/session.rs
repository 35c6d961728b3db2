//! One loaded library, as its JavaScript thread has it.
//!
//! Exactly one party can use the isolate at a time: JavaScript between calls, the guest during one, a
//! callback while the guest waits for it, or the background thread during an asynchronous call.

use std::cell::{Cell, OnceCell, RefCell, UnsafeCell};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use stockade::{Capture, Context, Error, Isolate, Module, Result};

use crate::background::Background;
use crate::flat::SharedMemory;
use crate::js::{Env, Js, Weak};
use crate::kept::Kept;
use crate::link::{Job, Link, Request};
use crate::memory::GuestPages;
use crate::results::TypeNumbers;

pub struct Session {
    /// The context of the callback that is running, if its guest waits on this thread.
    waiting: Cell<Option<NonNull<Context>>>,
    /// Whether `here` has lent a context, and no callback has begun since.
    is_lent: Cell<bool>,
    /// The other thread whose callback is running here.
    remote: RefCell<Option<Sender<Request>>>,
    /// It is dropped before the isolate, so that no guest thread waits for a job that will not run.
    jobs: Receiver<Job>,
    /// Borrowed only by `at_home`, `take_isolate` and `put_isolate`, when no callback is running.
    isolate: UnsafeCell<Option<Isolate>>,
    has_isolate: Cell<bool>,
    /// The library's `Host` of `js/host.js`, which owns this session.
    host: Weak,
    pub module: Module,
    pub link: Arc<Link>,
    pub shared: Rc<SharedMemory>,
    pub kept: RefCell<Kept>,
    pub background: Background,
    pub pages: GuestPages,
    pub type_numbers: TypeNumbers,
    /// Standard output and standard error.
    pub captures: OnceCell<[Capture; 2]>,
}

impl Session {
    pub fn new(host: Js, module: Module) -> Result<Rc<Self>> {
        let (link, jobs) = Link::new(host.env)?;
        let session = Rc::new(Self {
            waiting: Cell::new(None),
            is_lent: Cell::new(false),
            remote: RefCell::new(None),
            jobs,
            isolate: UnsafeCell::new(None),
            has_isolate: Cell::new(false),
            host: Weak::new(host)?,
            module,
            link,
            shared: Rc::default(),
            kept: RefCell::default(),
            background: Background::default(),
            pages: GuestPages::default(),
            type_numbers: TypeNumbers::default(),
            captures: OnceCell::new(),
        });
        session.link.attach(&session);
        Ok(session)
    }

    #[inline]
    pub fn host<'a>(&self, env: Env<'a>) -> Result<Js<'a>> {
        self.host.get(env)
    }

    /// Whether [`Session::here`] would run.
    pub fn is_here(&self) -> bool {
        let has_context = if self.shared.callbacks.get() == 0 {
            self.has_isolate.get()
        } else {
            self.waiting.get().is_some()
        };
        has_context && !self.is_lent.get()
    }

    /// Runs `work` on this thread. `None` if the isolate is on another, or closed.
    pub fn here<T>(&self, work: impl FnOnce(&mut Context) -> T) -> Option<T> {
        if !self.is_here() {
            return None;
        }
        // SAFETY: nothing has the context now. `serve` has borrowed a waiting one for longer than this call,
        // and with none, no callback is running.
        let context = unsafe { self.waiting.get().map(|mut it| it.as_mut()).or_else(|| self.at_home()) }?;
        self.is_lent.set(true);
        let result = self.link.blocking(|| work(context));
        self.is_lent.set(false);
        Some(result)
    }

    /// The isolate, with no bookkeeping: each pointer that a call follows costs a tenth of its time.
    ///
    /// # Safety
    /// No call and no callback may be running, and only a callback may use the session while the result lives.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "the callers take turns")]
    pub unsafe fn at_home(&self) -> Option<&mut Context> {
        // SAFETY: as above.
        unsafe { &mut *self.isolate.get() }.as_deref_mut()
    }

    /// Runs `work` on this thread, or on the one that waits for the running callback.
    pub fn anywhere<T: Send + 'static>(
        self: &Rc<Self>,
        work: impl FnOnce(&mut Context) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if self.is_here() {
            return self.here(work).unwrap_or_else(|| Err(self.unavailable()));
        }
        let remote = self.remote.borrow().clone().ok_or_else(|| self.unavailable())?;
        let ((answer, answered), link) = (channel(), Arc::clone(&self.link));
        let request = Box::new(move |context: &mut Context| {
            let _ = answer.send(work(context));
            link.post(Box::new(|_| {}));
        });
        remote.send(Request::Run(request)).map_err(|_| self.unavailable())?;
        loop {
            if let Ok(result) = answered.try_recv() {
                return result;
            }
            self.jobs.recv().map_err(|_| self.unavailable())?(self);
        }
    }

    /// Runs a callback. Meanwhile JavaScript reaches the isolate through `waiting`, if that is on this thread.
    #[inline]
    pub fn serve<T>(
        &self,
        waiting: Option<&mut Context>,
        work: impl FnOnce(Env<'_>) -> Result<T>,
    ) -> Result<T> {
        struct Restore<'a>(&'a Session, Option<NonNull<Context>>, bool);
        impl Drop for Restore<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.waiting.set(self.1);
                self.0.is_lent.set(self.2);
                self.0.shared.callbacks.update(|count| count - 1);
            }
        }
        self.shared.callbacks.update(|count| count + 1);
        let _restore =
            Restore(self, self.waiting.replace(waiting.map(NonNull::from)), self.is_lent.replace(false));
        self.host.in_scope(work)
    }

    /// Runs a callback for the thread that takes `requests`.
    pub fn serve_remote<T>(
        &self,
        requests: Sender<Request>,
        work: impl FnOnce(Env<'_>) -> Result<T>,
    ) -> Result<T> {
        let outer = self.remote.replace(Some(requests));
        let result = self.serve(None, work);
        self.remote.replace(outer);
        result
    }

    /// Runs the callbacks of other threads.
    pub fn run_jobs(self: &Rc<Self>) {
        self.jobs.try_iter().for_each(|job| job(self));
    }

    pub fn is_closed(&self) -> bool {
        !self.has_isolate.get() && !self.background.is_running() && self.shared.callbacks.get() == 0
    }

    /// Takes the isolate away between calls, until [`Session::put_isolate`].
    pub fn take_isolate(&self) -> Result<Isolate> {
        if self.shared.callbacks.get() > 0 || self.is_lent.get() {
            return Err(Error::Host(
                "a callback cannot do this while its guest waits; do it after the call".into(),
            ));
        }
        self.has_isolate.set(false);
        // SAFETY: no call is running, so nothing has borrowed it.
        unsafe { self.isolate.get().replace(None) }.ok_or_else(|| self.unavailable())
    }

    pub fn put_isolate(&self, isolate: Isolate) {
        assert!(!self.has_isolate.replace(true), "a session has one isolate");
        // SAFETY: there was none, so nothing has borrowed it.
        unsafe { self.isolate.get().write(Some(isolate)) };
    }

    /// For what needs the whole isolate, and may run constructors that call back.
    pub fn with_isolate<T>(&self, work: impl FnOnce(&mut Isolate) -> Result<T>) -> Result<T> {
        let mut isolate = self.take_isolate()?;
        let result = self.link.blocking(|| work(&mut isolate));
        self.put_isolate(isolate);
        result
    }

    #[cold]
    pub fn unavailable(&self) -> Error {
        if self.background.is_running() {
            let way_out = "await that, use the asynchronous form here too, or load the library twice";
            Error::Host(format!("the library is busy with an asynchronous call; {way_out}"))
        } else {
            Error::Stopped("the library is closed; load it again".into())
        }
    }
}
