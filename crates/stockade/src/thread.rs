//! Further host threads in one isolate.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::context::OwnedContext;
use crate::{Context, Error, Result};

/// One more guest thread, for another host thread to call. It has its own stack and thread-locals, and
/// shares all else. It dereferences to a [`Context`], and ends when it is dropped.
///
/// ```
/// use stockade::{Isolate, Module};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
/// let count = isolate.export::<(), i32>("count_on_this_thread")?;
/// let mut thread = isolate.thread()?;
/// let other = std::thread::spawn(move || count.call(&mut thread, ()));
/// assert_eq!(count.call(&mut isolate, ())?, 1);
/// assert_eq!(other.join().unwrap()?, 1);
/// # Ok::<(), stockade::Error>(())
/// ```
pub struct IsolateThread(OwnedContext);

impl Context {
    /// Adds a thread to the isolate. See [`IsolateThread`].
    pub fn thread(&mut self) -> Result<IsolateThread> {
        self.thread_with_stack(0)
    }

    /// Like [`Context::thread`], with a stack of `size` bytes, which count towards the memory limit. A size
    /// that is too small means the usual one.
    pub fn thread_with_stack(&mut self, size: u32) -> Result<IsolateThread> {
        let is_host_thread = self.guest_thread().is_some_and(|guest| guest.begin_adoption());
        let outcome = self.call_entry("library_add_thread", [size.into()]);
        let thread = self.guest_thread().and_then(|guest| guest.finish_adoption(is_host_thread));
        outcome?;
        let no_room = "the guest has no room for another thread; drop one, or raise its memory limit";
        let thread = thread.ok_or_else(|| Error::Memory(no_room.into()))?;
        let mut context = OwnedContext::new(Arc::clone(self.shared()), Some(thread));
        context.set_timeout(self.shared().settings.timeout);
        Ok(IsolateThread(context))
    }

    /// Whether a trap, an error or a cancellation has left the isolate in need of a reset.
    pub fn has_stopped(&self) -> bool {
        self.shared().process.isolate().stopped().is_some()
    }

    /// Whether no guest code can run, except through this context.
    pub(crate) fn is_only_thread(&self) -> bool {
        self.module().is_library() && self.shared().process.thread_count() == 1
    }
}

impl Deref for IsolateThread {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        &self.0
    }
}

impl DerefMut for IsolateThread {
    #[inline]
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.0
    }
}

impl Drop for IsolateThread {
    fn drop(&mut self) {
        if self.shared().process.isolate().stopped().is_none() && !std::thread::panicking() {
            self.guest_thread().into_iter().for_each(|guest| guest.allow_exit());
            // If a destructor fails, the isolate's next call says so.
            let _ = self.call_entry("library_end_thread", []);
        }
    }
}

impl fmt::Debug for IsolateThread {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("IsolateThread").finish_non_exhaustive()
    }
}
