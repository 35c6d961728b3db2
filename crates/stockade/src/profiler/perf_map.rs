//! Tells Linux `perf` the names of guest functions.

use std::fmt::Write as _;
use std::io::Write as _;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use stockade_image::FunctionIndex;

use crate::{Error, Module, Result};

impl Module {
    /// Adds its functions to `/tmp/perf-PID.map`, where `perf report` looks for them.
    /// `STOCKADE_PERF_MAP=1` does so for every module.
    ///
    /// ```no_run
    /// stockade::Module::load("guest.stk")?.write_perf_map()?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn write_perf_map(&self) -> Result<()> {
        let mut lines = String::new();
        for (index, function) in (0..).zip(&self.inner.code().functions) {
            let name = stockade_inspect::text::demangle(
                self.inner.function_name(FunctionIndex(index)).unwrap_or_default(),
            );
            let address = self.inner.code_address() + function.start.0 as usize;
            let _ = writeln!(
                lines,
                "{address:x} {:x} {}",
                function.size,
                stockade_inspect::text::printable_line(&name)
            );
        }
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let append = || {
            // Anyone can make a file or a link of that name first.
            let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
            let mut file = std::fs::File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .custom_flags(flags)
                .open(&path)?;
            let (metadata, user) = (file.metadata()?, rustix::process::geteuid().as_raw());
            if metadata.uid() != user || metadata.nlink() != 1 {
                return Err(std::io::Error::other("it is not this user's alone; remove it"));
            }
            file.write_all(lines.as_bytes())
        };
        append().map_err(|cause| Error::new(Error::Host, format!("cannot write {path}: {cause}")))
    }
}
