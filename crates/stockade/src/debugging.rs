//! Lets a debugger attach to one isolate.

use std::path::Path;
use std::sync::Arc;

use stockade_debugger::{Debuggee, Listener};
use stockade_vm::Lock;

use crate::{Error, Isolate, Result};

/// What an isolate has once a debugger may come. It outlasts resets.
pub(crate) struct Debugging {
    debuggee: Arc<Debuggee>,
    listener: Lock<Option<Listener>>,
}

impl Isolate {
    /// Opens a Unix socket at `path`, through which `stockade debug --attach` or an editor can debug this
    /// isolate while the host and other isolates run on. Only this user can open it, and it goes when the
    /// isolate does. With `wait`, this returns only once a debugger has attached and set its breakpoints.
    ///
    /// The module must come from [`crate::Compiler::for_debugging`].
    ///
    /// ```
    /// use stockade::{Compiler, Isolate, Module};
    ///
    /// let image = Compiler::new().file("examples/guests/toolbox.c")?.as_library().for_debugging().compile()?;
    /// let isolate = Isolate::builder(&Module::new(image)?).build()?;
    /// let folder = tempfile::tempdir()?;
    /// let socket = folder.path().join("debug.sock");
    /// isolate.listen_for_debugger(&socket, false)?;
    /// assert!(socket.exists());
    /// drop(isolate);
    /// assert!(!socket.exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn listen_for_debugger(&self, path: impl AsRef<Path>, wait: bool) -> Result<()> {
        let (Debugging { debuggee, listener }, path) = (self.debugging()?, path.as_ref());
        let mut listener = listener.lock();
        if listener.is_some() {
            return Err(Error::Host("the isolate already listens for a debugger; use that socket".into()));
        }
        *listener = Some(Listener::new(debuggee, path).map_err(|cause| {
            let advice = "name a new file in a folder of yours, by a path of at most 107 bytes";
            Error::new(
                Error::Host,
                format!("cannot listen for a debugger at {}: {cause}; {advice}", path.display()),
            )
        })?);
        drop(listener);
        if wait {
            debuggee.wait_for_client();
        }
        Ok(())
    }

    /// For the `stockade` command, which is its own debugger.
    #[doc(hidden)]
    pub fn debuggee(&self) -> Result<Arc<Debuggee>> {
        Ok(Arc::clone(&self.debugging()?.debuggee))
    }

    /// A debugger stays attached over a reset.
    pub(crate) fn hand_debugging_to(&mut self, fresh: &mut Self) {
        fresh.debugging = std::mem::take(&mut self.debugging);
        if let Some(Some(debugging)) = fresh.debugging.get() {
            debugging.debuggee.follow(&fresh.shared().process);
        }
    }

    fn debugging(&self) -> Result<&Debugging> {
        let debugging = self.debugging.get_or_init(|| {
            let debuggee = Debuggee::new(&self.shared().process, self.module().debug_info())?;
            Some(Box::new(Debugging { debuggee, listener: Lock::default() }))
        });
        let advice =
            "the module is not a debug image; build it with --debug, or load it with the debug option";
        debugging.as_deref().ok_or_else(|| Error::Host(advice.into()))
    }
}
