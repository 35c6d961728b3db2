//! The boundary profiler: where the time of a host and its guests goes.

mod biased;
mod environment;
mod hooks;
mod label;
mod log;
mod perf_map;
mod session;
mod summary;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use environment::watch_module;
pub(crate) use hooks::{Span, converting, name_host_call, name_next_call, sample};
use session::Session;
use stockade_vm::Meter;

use crate::profile::{Format, Profile};
use crate::{Context, Error, ReportFile, Result};

/// Records every crossing of every isolate in the process, and samples the guests' stacks.
///
/// One runs at a time. Dropping it stops it.
///
/// ```
/// use stockade::profile::Direction;
/// use stockade::{Isolate, Module, Profiler};
///
/// let module = Module::load("examples/guests/ticker.c")?;
/// let mut isolate = Isolate::builder(&module).import("tick", |x: i32| x).build()?;
/// let profiler = Profiler::start()?;
/// isolate.export::<(i32,), i32>("tick_twice")?.call(&mut isolate, (4,))?;
/// let profile = profiler.stop();
/// assert_eq!(profile.crossing("tick", Direction::GuestToHost).unwrap().calls, 2);
/// println!("{profile}");
/// # Ok::<(), stockade::Error>(())
/// ```
#[must_use = "dropping a profiler stops it"]
pub struct Profiler(Arc<Session>);

impl Profiler {
    /// How often each thread is sampled in a second, unless [`Profiler::sampling_at`] says otherwise.
    pub const DEFAULT_RATE: u32 = 1000;

    /// Starts to record. A call that is under way is left out, but those that it makes from now on are not.
    pub fn start() -> Result<Self> {
        Self::sampling_at(Self::DEFAULT_RATE)
    }

    /// Starts with another number of samples a second, up to 10,000. With 0 it takes none.
    ///
    /// ```
    /// assert!(stockade::Profiler::sampling_at(0)?.stop().samples.stacks.is_empty());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn sampling_at(rate: u32) -> Result<Self> {
        Session::start(rate).map(Self)
    }

    /// Whether any profiler runs.
    ///
    /// ```
    /// let _profiler = stockade::Profiler::start()?;
    /// assert!(stockade::Profiler::is_running());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    #[inline]
    pub fn is_running() -> bool {
        Meter::is_on()
    }

    /// All so far. Calls that are under way count as if they ended now.
    ///
    /// ```
    /// println!("{}", stockade::Profiler::start()?.snapshot());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn snapshot(&self) -> Profile {
        self.0.profile(false)
    }

    /// Returns all so far, and starts again from zero. Each call counts in the profile in which it began.
    ///
    /// ```
    /// let profiler = stockade::Profiler::start()?;
    /// for _ in 0..3 {
    ///     std::thread::sleep(std::time::Duration::from_millis(1));
    ///     eprintln!("{}", profiler.reset());
    /// }
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn reset(&self) -> Profile {
        self.0.profile(true)
    }

    /// Stops, and returns all since the start or the last reset.
    pub fn stop(self) -> Profile {
        self.snapshot()
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// Where a profile will go, in the [`Format`] that the extension names. See [`ReportFile`].
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// let file = stockade::profile::ProfileFile::new(folder.path().join("profile.html"))?;
/// file.write(&stockade::Profiler::start()?.stop())?;
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Debug)]
pub struct ProfileFile {
    path: PathBuf,
    format: Format,
    file: ReportFile,
}

impl ProfileFile {
    /// Refuses an unknown extension or a missing folder now, and not after a long run.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let format = Format::of_path(path).map_err(|cause| Error::new(Error::Host, cause))?;
        let file = ReportFile::new(path).map_err(|cause| cannot_write(path, &cause))?;
        Ok(Self { path: path.into(), format, file })
    }

    /// Replaces the file.
    pub fn write(&self, profile: &Profile) -> Result<()> {
        self.file.write(&profile.render(self.format)).map_err(|cause| cannot_write(&self.path, &cause))
    }
}

fn cannot_write(path: &Path, cause: &std::io::Error) -> Error {
    Error::new(
        Error::Host,
        format!("cannot write the profile to {}: {cause}; name another file", path.display()),
    )
}

impl Context {
    /// In a host function: gives the current call this name in a profile. A binding passes the name of its
    /// own language's function. `name` runs only while a profiler does.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/ticker.c")?;
    /// let tick = |context: &mut stockade::Context, x: i32| {
    ///     context.profile_as(|| "clock.advance");
    ///     x
    /// };
    /// stockade::Isolate::builder(&module).import("tick", tick).build()?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    #[inline]
    pub fn profile_as<Name: AsRef<str>>(&self, name: impl FnOnce() -> Name) {
        if Meter::is_on() && self.is_in_callback() {
            name_host_call(None, name().as_ref());
        }
    }
}
