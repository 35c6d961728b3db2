//! One running copy of a module: its start, its end, and what its threads share.

use std::ffi::OsStr;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use stockade_image::Callee;
use stockade_linux::{CallingThread, Embedder, Linux, Process};
use stockade_vm::{Lock, Registers, Stop};

use crate::builder::Settings;
use crate::context::OwnedContext;
use crate::handles::Handles;
use crate::snapshot::Saved;
use crate::{Context, Error, IsolateBuilder, Module, Result, Trap, last_words, services};

/// A guest with its own memory. It can move between threads, and dereferences to a [`Context`].
///
/// ```
/// use stockade::{Capture, Isolate, Module, Output};
///
/// let module = Module::load("examples/guests/show.c")?;
/// let output = Capture::new(1 << 20);
/// let isolate =
///     Isolate::builder(&module).read_only_dir("examples").stdout(Output::Capture(output.clone())).build()?;
/// assert_eq!(isolate.run(&["show", "examples/guests/show.c"])?, 0);
/// assert!(output.take().starts_with(b"// Prints"));
/// # Ok::<(), stockade::Error>(())
/// ```
pub struct Isolate {
    context: OwnedContext,
    /// The snapshot that a reset returns to.
    pub(crate) origin: Option<Arc<Saved>>,
    canceller: OnceLock<Canceller>,
    /// Holds `None` if the module is no debug image.
    pub(crate) debugging: OnceLock<Option<Box<crate::debugging::Debugging>>>,
    /// Whether a library's destructors have yet to run.
    needs_finish: bool,
}

/// Stops an [`Isolate`] from any thread. It stays valid over resets.
///
/// ```
/// use stockade::{Cause, Error, Isolate, Module};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
/// let canceller = isolate.canceller();
/// std::thread::spawn(move || canceller.cancel());
/// let Err(Error::Trap(trap)) = isolate.export::<(), ()>("spin")?.call(&mut isolate, ()) else { panic!() };
/// assert!(matches!(trap.cause(), Cause::Cancelled));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(Arc<Lock<Weak<stockade_vm::Isolate>>>);

/// What the threads of an isolate share. A reset replaces it.
pub(crate) struct Shared {
    pub settings: Arc<Settings>,
    pub process: Arc<Process>,
    pub handles: Handles,
    pub state: services::State,
}

impl Isolate {
    /// Starts to describe an isolate of `module`.
    pub fn builder(module: &Module) -> IsolateBuilder {
        IsolateBuilder::new(module)
    }

    /// Runs a program on this thread until all its threads have ended, and returns its exit status.
    /// The first of `arguments` is its name. To run it again, [`Isolate::reset`] first.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<u8> {
        let Shared { settings, process, .. } = &**self.shared();
        if settings.module.is_library() {
            return Err(Error::Host("the module is a library, which has no main; call its exports".into()));
        }
        let deadline = settings.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let timer = deadline.map(|deadline| process.isolate().stop_at(deadline, Stop::TimedOut)).transpose();
        let _timer =
            timer.map_err(|cause| Error::new(Error::Host, format!("cannot set the timeout: {cause}")))?;
        match self.shared().error_of(process.run(arguments)) {
            Error::Exited(status) => Ok(status),
            error => Err(error),
        }
    }

    /// Makes the isolate usable again, as it was at its [`Isolate::snapshot`], or else when it was built.
    /// No destructors run. Its [`crate::IsolateThread`]s stop, and its later handles become stale.
    ///
    /// ```
    /// use stockade::{Error, Isolate, Module, Pointer};
    ///
    /// let mut isolate = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
    /// let count = isolate.export::<(), i32>("count")?;
    /// assert!(isolate.export::<(Pointer,), usize>("length")?.call(&mut isolate, (Pointer::NULL,)).is_err());
    /// assert!(matches!(count.call(&mut isolate, ()), Err(Error::Stopped(_))));
    /// isolate.reset()?;
    /// assert_eq!(count.call(&mut isolate, ())?, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reset(&mut self) -> Result<()> {
        // The old guest must let go of its locks and sockets before new constructors ask for them.
        self.needs_finish = false;
        self.shared()
            .process
            .close(|| Error::Stopped("the isolate was reset; get a new thread from it".into()).into_stop());
        self.shared().process.linux().close_all();
        match Self::start(Arc::clone(&self.shared().settings), self.origin.clone()) {
            Ok(mut fresh) => {
                fresh.canceller = std::mem::take(&mut self.canceller);
                if let Some(canceller) = fresh.canceller.get() {
                    *canceller.0.lock() = Arc::downgrade(fresh.shared().process.isolate());
                }
                self.hand_debugging_to(&mut fresh);
                *self = fresh;
                Ok(())
            }
            Err(error) => {
                self.shared().process.isolate().stop(error.clone().into_stop());
                Err(error)
            }
        }
    }

    /// Runs a library's destructors, unless it has stopped, and frees it. Dropping it does the same, but
    /// cannot report a failure.
    ///
    /// ```
    /// stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?.close()?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn close(mut self) -> Result<()> {
        self.finish()
    }

    /// Runs the destructors now, as [`Isolate::close`] would, for a host whose own finalisers may still call.
    pub fn finish(&mut self) -> Result<()> {
        if std::mem::take(&mut self.needs_finish) && !self.has_stopped() {
            self.call_entry("library_finish", [])?;
        }
        Ok(())
    }

    /// The way to stop this isolate from another thread. See [`Canceller`].
    pub fn canceller(&self) -> Canceller {
        let isolate = self.shared().process.isolate();
        self.canceller.get_or_init(|| Canceller(Arc::new(Lock::new(Arc::downgrade(isolate))))).clone()
    }

    /// One line about a path or an address that the guest was refused, with the grant that it lacked.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/show.c")?;
    /// let isolate = stockade::Isolate::builder(&module).build()?;
    /// assert_eq!(isolate.run(&["show", "Cargo.toml"])?, 1);
    /// assert!(isolate.refusal().unwrap().contains("--dir"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn refusal(&self) -> Option<String> {
        self.shared().process.linux().refusal().map(|refusal| refusal.to_string())
    }

    /// Sends the guest the signals by which a user or a terminal steers this process, such as SIGINT.
    /// For a host that exists only to run this one guest.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/count.c")?;
    /// stockade::Isolate::builder(&module).build()?.forward_signals()?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn forward_signals(&self) -> Result<()> {
        stockade_linux::forward_signals(&self.shared().process)
            .map_err(|cause| Error::new(Error::Host, format!("cannot forward signals: {cause}")))
    }

    pub(crate) fn start(settings: Arc<Settings>, origin: Option<Arc<Saved>>) -> Result<Self> {
        let (module, streams, limits) =
            (Arc::clone(&settings.module.inner), settings.streams.clone(), settings.limits);
        let failure = |cause: &dyn fmt::Display| Error::new(Error::Host, cause);
        let linux = |streams| Linux::new(Arc::clone(&settings.policy), streams);
        let with_process = |first: CallingThread| (Arc::clone(first.guest.process()), Some(first));
        let mut start_arguments = None;
        let (process, first) = if let Some(saved) = &origin {
            with_process(
                Process::restore(module, &saved.process, streams, limits).map_err(|cause| failure(&cause))?,
            )
        } else if settings.module.is_library() {
            let (first, arguments) =
                Process::for_library(module, linux(streams), limits).map_err(|cause| failure(&cause))?;
            start_arguments = Some(arguments);
            with_process(first)
        } else {
            (Process::new(module, linux(streams), limits).map_err(|cause| failure(&cause))?, None)
        };
        let (handles, state) =
            origin.as_ref().map_or_else(Default::default, |saved| (saved.handles.copy(), saved.state.copy()));
        let (timeout, is_library) = (settings.timeout, first.is_some());
        let shared = Arc::new(Shared { settings, process, handles, state });
        shared.process.set_embedder(Arc::<Shared>::downgrade(&shared));
        let context = OwnedContext::new(shared, first);
        let mut isolate = Self {
            context,
            origin,
            canceller: OnceLock::new(),
            debugging: OnceLock::new(),
            needs_finish: false,
        };
        isolate.set_timeout(timeout);
        if let Some(arguments) = start_arguments {
            isolate.call_entry("library_start", arguments)?;
        }
        isolate.needs_finish = is_library;
        Ok(isolate)
    }
}

impl Canceller {
    /// Ends the calls that are running, blocked ones too, or else the next one. A host function that is
    /// running finishes first. The isolate then needs a reset.
    pub fn cancel(&self) {
        let isolate = self.0.lock().upgrade();
        if let Some(isolate) = isolate {
            isolate.stop(Stop::Cancelled);
        }
    }
}

impl Shared {
    #[cold]
    pub(crate) fn error_of(&self, stop: Stop) -> Error {
        match &stop {
            Stop::Exited(_) => Error::Exited(stop.status()),
            Stop::Failed(cause) => {
                cause.downcast_ref().cloned().unwrap_or_else(|| Error::new(Error::Host, cause))
            }
            _ => {
                let report = self.crash_report(&stop);
                Trap::new(stop, last_words::message(&self.process.last_words()), report).into()
            }
        }
    }
}

impl Embedder for Shared {
    fn run_thread(self: Arc<Self>, thread: CallingThread, start: Callee, mut registers: Registers) {
        OwnedContext::new(self, Some(thread)).run_thread(start, &mut registers);
    }
}

impl Deref for Isolate {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        &self.context
    }
}

impl DerefMut for Isolate {
    #[inline]
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}

impl Drop for Isolate {
    fn drop(&mut self) {
        // A destructor could call a host function that panics again, and that would end the process.
        if !std::thread::panicking() {
            let _ = self.finish();
        }
        self.shared().process.close(|| Error::Stopped("the isolate was closed".into()).into_stop());
    }
}

impl fmt::Debug for Isolate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Isolate").finish_non_exhaustive()
    }
}
