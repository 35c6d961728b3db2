//! A file that the host writes after a guest has run.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};

/// Where a crash report or a profile will go. Make it before the guest runs: with a grant, the guest could
/// make the path lead anywhere.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let file = stockade::ReportFile::new(folder.path().join("report.json"))?;
/// file.write(b"{}")?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct ReportFile(Destination);

#[derive(Debug)]
enum Destination {
    InFolder(OwnedFd, OsString),
    Device(File),
}

impl ReportFile {
    /// Opens the folder of `path`, and leaves any file there alone.
    pub fn new(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let name = path.file_name().filter(|_| !path.is_dir()).ok_or(io::ErrorKind::IsADirectory)?;
        if path.starts_with("/dev") && path.exists() && !path.starts_with("/dev/shm") {
            return Ok(Self(Destination::Device(File::options().append(true).open(path)?)));
        }
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(Destination::InFolder(rustix::fs::open(folder, flags, Mode::empty())?, name.into())))
    }

    /// Replaces the file.
    pub fn write(&self, contents: &[u8]) -> io::Result<()> {
        let mut file = match &self.0 {
            Destination::Device(device) => device.try_clone()?,
            Destination::InFolder(folder, name) => {
                // A link is replaced, and never followed. If this fails, so does the next step.
                let _ = rustix::fs::unlinkat(folder, name, AtFlags::empty());
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                File::from(rustix::fs::openat(folder, name, flags, Mode::from_raw_mode(0o666))?)
            }
        };
        file.write_all(contents)
    }
}
