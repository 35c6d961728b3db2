//! An initialised library, saved for other isolates to start from.

use std::fmt;
use std::sync::Arc;

use stockade_linux::SavedProcess;

use crate::builder::Settings;
use crate::handles::Handles;
use crate::{Error, Isolate, IsolateBuilder, Result, services};

/// A library's memory, open files and handles at one moment. A clone shares them.
///
/// ```
/// use stockade::{Isolate, Module};
///
/// let mut first = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
/// let count = first.export::<(), i32>("count")?;
/// assert_eq!(count.call(&mut first, ())?, 1);
/// let snapshot = first.snapshot()?;
/// assert_eq!(count.call(&mut first, ())?, 2);
///
/// let mut second = snapshot.builder().build()?;
/// assert_eq!(count.call(&mut second, ())?, 2);
/// first.reset()?;
/// assert_eq!(count.call(&mut first, ())?, 2);
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot {
    settings: Arc<Settings>,
    saved: Arc<Saved>,
}

pub(crate) struct Saved {
    pub process: SavedProcess,
    pub handles: Handles,
    pub state: services::State,
}

impl Isolate {
    /// Saves a library as it is now, and makes that the state to which it resets. See [`Snapshot`].
    ///
    /// It must have no other thread, timer, socket, pipe, file lock or writable mapping of a file.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        let shared = self.shared();
        if let Some(stop) = shared.process.isolate().stopped() {
            return Err(Error::stopped(&shared.error_of(stop.clone())));
        }
        let is_program = || Error::Host("a program has no snapshots; build it with --library".into());
        let (thread, guest) = self.idle_thread().ok_or_else(is_program)?;
        let process = guest.save(thread).map_err(|cause| Error::new(Error::Host, cause))?;
        let saved = Arc::new(Saved { process, handles: shared.handles.copy(), state: shared.state.copy() });
        let snapshot = Snapshot { settings: Arc::clone(&shared.settings), saved: Arc::clone(&saved) };
        self.origin = Some(saved);
        Ok(snapshot)
    }
}

impl Snapshot {
    /// Describes an isolate that starts from here, and runs no constructors. It has the settings of the
    /// one that was saved. Its imports, streams and limits can be changed, and its grants cannot.
    pub fn builder(&self) -> IsolateBuilder {
        IsolateBuilder {
            settings: Settings::clone(&self.settings),
            origin: Some(Arc::clone(&self.saved)),
            failure: None,
        }
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
