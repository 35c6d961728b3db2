//! How a callback reaches JavaScript from any thread that runs the guest.
//!
//! On the JavaScript thread it is a plain call. Another thread posts a job and waits, and meanwhile does
//! for the callback whatever that asks of the isolate.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use stockade::{Context, Error, Result, Value};

use crate::background;
use crate::js::{Env, Waker};
use crate::session::Session;

/// A synchronous call that lasts this long while a guest thread waits for JavaScript is taken to wait for
/// that thread.
const DEADLOCK_CHECKS: u32 = 20;
const DEADLOCK_CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub struct Link {
    /// Whether the JavaScript thread is in this library, and so runs no job.
    pub is_blocked: Arc<AtomicBool>,
    id: u64,
    jobs: Sender<Job>,
    pub waker: Waker,
}

/// Work for the JavaScript thread.
pub type Job = Box<dyn FnOnce(&Rc<Session>) + Send>;

/// Work for a thread that waits for a callback.
pub enum Request {
    Run(Box<dyn FnOnce(&mut Context) + Send>),
    Return(Result<Value>),
}

thread_local! {
    static SESSIONS: RefCell<BTreeMap<u64, Weak<Session>>> = const { RefCell::new(BTreeMap::new()) };
}

impl Link {
    pub fn new(env: Env) -> Result<(Arc<Self>, Receiver<Job>)> {
        static LINKS: AtomicU64 = AtomicU64::new(0);
        let (id, (jobs, inbox)) = (LINKS.fetch_add(1, Relaxed), channel());
        let waker = Waker::new(env, move |env| {
            let Some(session) = session_with(id) else { return Ok(()) };
            session.run_jobs();
            background::settle(&session, env)
        })?;
        Ok((Arc::new(Self { is_blocked: Arc::default(), id, jobs, waker }), inbox))
    }

    pub fn attach(&self, session: &Rc<Session>) {
        SESSIONS.with_borrow_mut(|sessions| sessions.insert(self.id, Rc::downgrade(session)));
    }

    /// `None` on another thread, or once the library has been collected.
    #[inline]
    pub fn session(&self) -> Option<Rc<Session>> {
        session_with(self.id)
    }

    /// Notes that `work`, on the JavaScript thread, may run the guest.
    pub fn blocking<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = self.is_blocked.load(Relaxed);
        self.is_blocked.store(true, Relaxed);
        let result = work();
        self.is_blocked.store(outer, Relaxed);
        result
    }

    /// A job that cannot run is dropped.
    pub fn post(&self, job: Job) {
        let _ = self.jobs.send(job);
        self.waker.wake();
    }

    /// Runs `work` on the JavaScript thread, which is not this one.
    pub fn call_from_afar(
        &self,
        context: &mut Context,
        work: impl FnOnce(&Rc<Session>, Env) -> Result<Value> + Send + 'static,
    ) -> Result<Value> {
        let (requests, inbox) = channel();
        // The job takes it to start, or this thread takes it to give up.
        let is_taken = Arc::new(AtomicBool::new(false));
        let is_withdrawn = Arc::clone(&is_taken);
        self.post(Box::new(move |session| {
            if !is_withdrawn.swap(true, Relaxed) {
                let result = session.serve_remote(requests.clone(), |env| work(session, env));
                let _ = requests.send(Request::Return(result));
            }
        }));
        let mut blocked_checks = 0;
        loop {
            match inbox.recv_timeout(DEADLOCK_CHECK_INTERVAL) {
                Ok(Request::Run(request)) => request(context),
                Ok(Request::Return(result)) => return result,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::Stopped("the library is closed".into()));
                }
                Err(RecvTimeoutError::Timeout) if self.is_blocked.load(Relaxed) => blocked_checks += 1,
                Err(RecvTimeoutError::Timeout) => blocked_checks = 0,
            }
            if blocked_checks >= DEADLOCK_CHECKS && !is_taken.swap(true, Relaxed) {
                let cause = "a thread of the guest's called JavaScript, which is held in a synchronous call";
                return Err(Error::Host(format!("{cause}; use the asynchronous form of that call")));
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The thread may be ending, and its list gone.
        let _ = SESSIONS.try_with(|sessions| sessions.borrow_mut().remove(&self.link.id));
    }
}

#[inline]
fn session_with(id: u64) -> Option<Rc<Session>> {
    SESSIONS.try_with(|sessions| sessions.borrow().get(&id)?.upgrade()).ok()?
}
