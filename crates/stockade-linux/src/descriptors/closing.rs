//! Closes a guest's files without dropping the host's locks.
//!
//! Linux releases all of a process's POSIX locks on a file when the process closes *any* descriptor of it.
//! So a descriptor of a file that the host has locked is parked until the lock is gone. The next guest to
//! open that file gets it back, which keeps a loop of `open` and `close` from piling them up.

use std::collections::BTreeMap;
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::{self, FlockOperation, OFlags, SeekFrom};

use super::{FileId, Host};
use crate::errno::Result;
use crate::host::{self, RangeLock};
use crate::{Policy, lock};

static PARKED: Mutex<BTreeMap<FileId, Vec<OwnedFd>>> = Mutex::new(BTreeMap::new());
static ANY_PARKED: AtomicBool = AtomicBool::new(false);

/// A descriptor that is closed, or parked, when this is dropped.
pub struct CarefullyClosed(Option<OwnedFd>);

/// Takes charge of a file that the host might lock too.
pub fn adopt(policy: &Policy, file: OwnedFd) -> Host {
    if policy.host_takes_no_file_locks {
        Host::Owned(file)
    } else {
        Host::Careful(CarefullyClosed(Some(file)))
    }
}

pub fn any_parked() -> bool {
    ANY_PARKED.load(Relaxed)
}

/// A parked descriptor of the file, in the state that opening it with `flags` would give.
pub fn reuse(id: FileId, flags: OFlags) -> Result<Option<OwnedFd>> {
    let fixed = OFlags::ACCMODE | OFlags::SYNC;
    let mut parked = lock(&PARKED);
    let Some(files) = parked.get_mut(&id) else { return Ok(None) };
    let suits = |file: &OwnedFd| fs::fcntl_getfl(file).is_ok_and(|own| own & fixed == flags & fixed);
    let Some((index, file)) = files.iter().enumerate().find(|(_, file)| suits(file)) else { return Ok(None) };
    fs::fcntl_setfl(file, flags)?;
    fs::seek(file, SeekFrom::Start(0))?;
    if flags.contains(OFlags::TRUNC) {
        fs::ftruncate(file, 0)?;
    }
    Ok(Some(files.swap_remove(index)))
}

impl CarefullyClosed {
    pub fn get(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(AsFd::as_fd)
    }
}

impl Drop for CarefullyClosed {
    fn drop(&mut self) {
        let Some(file) = self.0.take() else { return };
        let locked = first_lock_holder(file.as_fd()).and_then(|holder| {
            let id = FileId::of(file.as_fd()).ok()?;
            // Another owner's shared lock can hide the host's.
            (holder == std::process::id() as i32 || host_has_locked(id)).then_some(id)
        });
        if locked.is_none() && !any_parked() {
            return;
        }
        let mut parked = lock(&PARKED);
        if let Some(id) = locked {
            // Closing would have released these. Neither call can fail on a file that has a lock.
            host::unlock_ranges(file.as_fd()).ok();
            fs::flock(&file, FlockOperation::Unlock).ok();
            parked.entry(id).or_default().push(file);
        }
        parked.retain(|_, files| files.first().is_some_and(|file| first_lock_holder(file.as_fd()).is_some()));
        ANY_PARKED.store(!parked.is_empty(), Relaxed);
    }
}

/// The process that holds the first lock on any part of the file, or -1 if an open file holds it.
fn first_lock_holder(file: BorrowedFd) -> Option<i32> {
    let everything = RangeLock { kind: libc::F_WRLCK as i16, ..RangeLock::default() };
    let found = host::conflicting_lock(file, everything).ok()?;
    (found.kind != libc::F_UNLCK as i16).then_some(found.process)
}

/// Asks each of the process's descriptors of the file. `/proc/locks` would be one question, but it skips
/// lines when a lock comes or goes anywhere on the machine. In doubt, the answer is yes.
fn host_has_locked(id: FileId) -> bool {
    let has_lock = |entry: DirEntry| {
        let is_the_file =
            fs::stat(entry.path()).is_ok_and(|file| (file.st_dev, file.st_ino) == (id.device, id.inode));
        is_the_file
            && std::fs::read_to_string(Path::new("/proc/self/fdinfo").join(entry.file_name()))
                .map_or_else(|error| error.kind() != ErrorKind::NotFound, |text| text.contains(" POSIX "))
    };
    std::fs::read_dir("/proc/self/fd")
        .map_or(true, |mut entries| entries.any(|entry| entry.map_or(true, has_lock)))
}
