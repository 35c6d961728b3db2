//! The points at which a debugger sees a guest.

use std::fmt::Debug;
use std::sync::Arc;

use crate::{Caller, Interrupter, Isolate, Stop};

/// Hears what an isolate's threads do. A method that gets a [`Caller`] runs on that thread, with no lock
/// held, and may keep it for as long as it likes, but must let it go when the isolate stops.
pub trait Observer: Debug + Send + Sync {
    /// The guest called [`stockade_image::debug_map::STATEMENT_SERVICE`].
    fn statement(&self, caller: &Caller<'_>);

    /// The guest called [`stockade_image::debug_map::THROW_SERVICE`].
    fn throwing(&self, caller: &Caller<'_>);

    /// Someone used the thread's [`Interrupter`]. It was in guest code or in a blocking call.
    fn interrupted(&self, caller: &Caller<'_>);

    /// The thread is about to stop the isolate for `reason`.
    fn failing(&self, caller: &Caller<'_>, reason: &Stop);

    /// The isolate has stopped.
    fn stopped(&self, isolate: &Isolate);

    /// There is a new thread, which has run no guest code yet.
    fn thread_started(&self, thread: &Interrupter);

    /// A thread is gone.
    fn thread_ended(&self, thread: &Interrupter);
}

impl Isolate {
    /// Gives the isolate its only observer, which first hears of the threads that exist. Returns `false`
    /// if it already has one.
    pub fn observe(&self, observer: Arc<dyn Observer>) -> bool {
        // Under the lock, so that no thread is announced after its end.
        let threads = self.threads.lock();
        let is_first = self.observer.set(Arc::clone(&observer)).is_ok();
        threads.values().filter(|_| is_first).for_each(|thread| observer.thread_started(thread));
        is_first
    }
}

impl Caller<'_> {
    /// Tells this thread from others.
    #[inline]
    pub fn interrupter(&self) -> &Interrupter {
        &self.thread.interrupter
    }

    #[cold]
    pub(crate) fn tell_observer(&self, tell: impl FnOnce(&dyn Observer, &Self)) {
        if let Some(observer) = self.isolate().observer.get() {
            tell(&**observer, self);
        }
    }
}
