//! Tells the user how a guest crashed.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stockade::{Error, ReportFile, Result, Trap};

use crate::arguments::Grants;
use crate::{failure, say};

const SOURCE_ENDINGS: [&str; 9] = ["c", "cc", "cpp", "cxx", "h", "rs", "ll", "bc", "stk"];

/// Where the full report goes, if anywhere.
pub struct Reporter(Option<(PathBuf, ReportFile)>);

impl Reporter {
    pub fn new(grants: &Grants) -> Result<Self> {
        let Some(path) = grants.crash_report.as_deref() else { return Ok(Self(None)) };
        if SOURCE_ENDINGS
            .iter()
            .any(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)))
        {
            return Err(cannot_write(path, io::Error::other("that is a name for a program")));
        }
        let destination = ReportFile::new(path).map_err(|cause| cannot_write(path, cause))?;
        Ok(Self(Some((path.to_owned(), destination))))
    }

    /// The status stays the guest's, even if the file cannot be written.
    pub fn report(&self, trap: &Trap) -> u8 {
        say(format!("{trap}\n{}", trap.report()).trim_end());
        if let Some((path, destination)) = &self.0
            && let Err(cause) = destination.write((trap.report().to_json() + "\n").as_bytes())
        {
            say(cannot_write(path, cause));
        }
        trap.status()
    }

    /// Reports the outcome if it is a trap.
    pub fn finish(&self, outcome: Result<ExitCode>) -> Result<ExitCode> {
        if let Err(Error::Trap(trap)) = &outcome { Ok(self.report(trap).into()) } else { outcome }
    }
}

fn cannot_write(path: &Path, cause: io::Error) -> Error {
    failure(format!("cannot write {}: {cause}; give --crash-report another file", path.display()))
}
