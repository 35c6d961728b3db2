//! File locks that belong to the isolate.
//!
//! A POSIX lock belongs to a process, and all isolates share the host's. So an isolate takes its locks on
//! a file as open-file locks, all through one open file: its *holder*. They then merge with each other as
//! POSIX locks do, and exclude other isolates, the host and other processes.

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};

use rustix::fs::OFlags;

use super::{FileId, Kind, OpenFile};
use crate::errno::{Errno, Result};
use crate::host::{self, RangeLock};
use crate::process::Task;
use crate::{Access, Linux, files, lock};

#[derive(Default)]
pub struct Locks(Mutex<BTreeMap<FileId, Arc<OpenFile>>>);

impl Locks {
    /// Closing any descriptor of a file releases the isolate's locks on it.
    pub fn release(&self, file: &OpenFile) {
        let mut holders = lock(&self.0);
        if holders.is_empty() || lockable(file).is_err() {
            return;
        }
        if let Some(holder) = file.id().ok().and_then(|id| holders.remove(&id)) {
            unlock(&holder);
        }
    }

    pub fn release_all(&self) {
        std::mem::take(&mut *lock(&self.0)).values().for_each(|holder| unlock(holder));
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }
}

pub fn flock(task: &Task, descriptor: i32, operation: i32) -> Result {
    host::lock_file(task, lockable(&*task.linux().descriptors.get(descriptor)?)?, operation)
}

/// The six lock commands of `fcntl`.
pub fn control(task: &Task, file: &Arc<OpenFile>, command: i32, pointer: u64) -> Result {
    let asked: RangeLock = task.get(pointer)?;
    let mut range = RangeLock { process: 0, ..asked };
    let descriptor = lockable(file)?;
    if range.whence == libc::SEEK_CUR as i16 {
        // The holder's position is not this descriptor's.
        range.start =
            range.start.checked_add_unsigned(rustix::fs::tell(descriptor)?).ok_or(Errno::OVERFLOW)?;
        range.whence = libc::SEEK_SET as i16;
    }
    let is_query = matches!(command, libc::F_GETLK | libc::F_OFD_GETLK);
    let is_allowed = match range.kind.into() {
        libc::F_RDLCK => file.is_readable(),
        libc::F_WRLCK => file.is_writable(),
        _ => true,
    };
    if !is_query && !is_allowed {
        return Err(Errno::BADF);
    }
    let owner = match command {
        libc::F_GETLK => lock(&task.linux().locks.0).get(&file.id()?).unwrap_or(file).clone(),
        libc::F_SETLK | libc::F_SETLKW => holder(task.linux(), file)?,
        _ => file.clone(),
    };
    if !is_query {
        return host::lock_range(
            task,
            lockable(&owner)?,
            range,
            matches!(command, libc::F_SETLKW | libc::F_OFD_SETLKW),
        );
    }
    let found = host::conflicting_lock(lockable(&owner)?, range)?;
    let is_free = found.kind == libc::F_UNLCK as i16;
    task.put(
        pointer,
        &if is_free { RangeLock { kind: found.kind, ..asked } } else { RangeLock { process: -1, ..found } },
    )?;
    Ok(0)
}

fn holder(linux: &Linux, file: &Arc<OpenFile>) -> Result<Arc<OpenFile>> {
    let id = file.id()?;
    let mut holders = lock(&linux.locks.0);
    let holder = holders.entry(id).or_insert_with(|| {
        // The holder should be able to take both kinds of lock, for the sake of the file's other descriptors.
        let is_too_narrow = file.access == Access::ReadWrite && !file.flags().contains(OFlags::RDWR);
        let wider = is_too_narrow.then(|| files::reopen(&linux.policy, file, OFlags::RDWR).ok()).flatten();
        wider.unwrap_or_else(|| file.clone())
    });
    Ok(holder.clone())
}

/// A lock on one of the host's own streams would outlive the guest.
fn lockable(file: &OpenFile) -> Result<BorrowedFd<'_>> {
    match file.kind {
        _ if file.flags().contains(OFlags::PATH) => Err(Errno::BADF),
        Kind::Granted { .. } | Kind::Node(..) | Kind::Memory { .. } => file.host().ok_or(Errno::NOLCK),
        _ => Err(Errno::NOLCK),
    }
}

/// Another descriptor or a mapping can keep the holder open.
fn unlock(holder: &OpenFile) {
    holder.host().map(host::unlock_ranges);
}
