//! `--profile` and `--perf-map`.

use stockade::profile::ProfileFile;
use stockade::{Module, Profiler, Result};

use crate::arguments::Grants;
use crate::{print_error_line, say};

/// Writes the profile when it is dropped, however the guest has ended.
pub struct Profiling {
    profiler: Profiler,
    /// Without one, the table goes to standard error.
    file: Option<ProfileFile>,
}

pub fn start(module: &Module, grants: &Grants) -> Result<Option<Profiling>> {
    if grants.perf_map {
        module.write_perf_map()?;
    }
    let Some(path) = &grants.profile else { return Ok(None) };
    let file = path.as_ref().map(ProfileFile::new).transpose()?;
    Ok(Some(Profiling { profiler: Profiler::start()?, file }))
}

impl Drop for Profiling {
    fn drop(&mut self) {
        let profile = self.profiler.snapshot();
        match &self.file {
            Some(file) => file.write(&profile).unwrap_or_else(say),
            None => profile.to_string().lines().for_each(print_error_line),
        }
    }
}
