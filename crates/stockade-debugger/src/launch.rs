//! A program that the debugger starts itself.

use std::path::Path;
use std::sync::Arc;

use crate::{Debuggee, Result};

/// A program that is ready to run.
#[derive(Clone)]
pub struct Launched {
    pub(crate) debuggee: Arc<Debuggee>,
    run: Arc<Run>,
}

type Run = dyn Fn(Option<Vec<String>>) -> Ending + Send + Sync;

/// How a run ended.
pub struct Ending {
    /// What a shell would show.
    pub status: u8,
    /// What went wrong, in printable text.
    pub message: Option<String>,
}

impl Launched {
    /// Each call of `run` runs the program from its start, with other arguments if it gets any. Sources are
    /// also looked for around the file `program`.
    pub fn new(
        debuggee: Arc<Debuggee>,
        program: &Path,
        run: impl Fn(Option<Vec<String>>) -> Ending + Send + Sync + 'static,
    ) -> Self {
        debuggee.program.sources.search(program);
        Self { debuggee, run: Arc::new(run) }
    }

    /// Runs it on a thread of its own, which calls `ended` last.
    pub(crate) fn start(
        &self,
        arguments: Option<Vec<String>>,
        ended: impl FnOnce(Ending) + Send + 'static,
    ) -> Result<()> {
        let run = Arc::clone(&self.run);
        let thread =
            std::thread::Builder::new().name("stockade-guest".into()).spawn(move || ended(run(arguments)));
        thread.map(drop).map_err(|cause| format!("cannot start a thread for the program: {cause}"))
    }
}
