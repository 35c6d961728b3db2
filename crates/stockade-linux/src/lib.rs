//! The guest's Linux: its system calls, served under a [`Policy`].
//!
//! ```
//! use std::sync::Arc;
//! use stockade_linux::{Access, FolderGrant, Linux, Policy, Streams};
//!
//! let mut policy = Policy::default();
//! policy.grant_folder(&FolderGrant::parse("src::/input".as_ref(), Access::ReadOnly))?;
//! policy.grant_network("127.0.0.1:8080")?;
//! let linux = Linux::new(Arc::new(policy), Streams::inherit());
//! assert_eq!(linux.refusal(), None);
//! # Ok::<(), stockade_linux::PolicyError>(())
//! ```
//!
//! Every argument comes from the guest, so nothing here may panic on one.

#![deny(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::panic,
        clippy::unreachable,
        clippy::unwrap_used
    )
)]

mod clocks;
mod descriptors;
mod dispatch;
mod epoll;
mod errno;
mod files;
mod guest;
mod host;
mod metering;
mod net;
mod policy;
mod poll;
mod process;
mod refusal;
mod snapshot;
mod streams;
mod system;
mod trace;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use metering::{SYSTEM_CALL_SERVICE, system_call_name, system_call_number};
pub use policy::{Access, FolderGrant, Policy, PolicyError};
pub use process::{
    CallingThread, Embedder, GuestThread, Process, ProcessError, SaveError, SavedProcess, forward_signals,
};
pub use refusal::Refusal;
pub use snapshot::{Snapshot, SnapshotError};
pub use streams::{Capture, Input, Output, Streams};

/// What the kernel would keep for one process. Making one allocates nothing and opens nothing.
pub struct Linux {
    policy: Arc<Policy>,
    descriptors: descriptors::Descriptors,
    locks: descriptors::locks::Locks,
    terminals: descriptors::terminal::SavedTerminals,
    write_signals: OnceLock<descriptors::transfer::WriteSignals>,
    defaults: Mutex<files::defaults::Defaults>,
    memory_files: files::MemoryFiles,
    refusals: refusal::Refusals,
}

impl Linux {
    /// The state in which a guest starts.
    pub fn new(policy: Arc<Policy>, streams: Streams) -> Self {
        Self {
            descriptors: descriptors::Descriptors::new(streams, policy.descriptor_limit()),
            policy,
            locks: Default::default(),
            terminals: Default::default(),
            write_signals: Default::default(),
            defaults: Default::default(),
            memory_files: Default::default(),
            refusals: Default::default(),
        }
    }

    /// Does what the end of a process does, and gives the terminal its modes back.
    pub fn close_all(&self) {
        self.locks.release_all();
        self.descriptors.set_slots(Some(Vec::new()));
        self.terminals.restore();
    }
}

impl Drop for Linux {
    fn drop(&mut self) {
        self.close_all();
    }
}

/// Only a host's reader or writer can panic under a lock, and it leaves none of our state half changed.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
