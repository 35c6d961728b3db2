//! Safe wrappers for the host's calls that `rustix` cannot make for us.
//!
//! Those in `blocking` end when the guest is interrupted, and let the kernel copy straight to and from
//! guest memory. Those in `immediate` use the kernel's own structures, which the guest shares.

#![allow(unsafe_code)]

mod blocking;
mod immediate;

use std::os::fd::{AsRawFd, BorrowedFd};

pub use blocking::*;
pub use immediate::*;

/// A path that names whatever `descriptor` is open on, for calls that take no descriptor.
pub fn path_of(descriptor: BorrowedFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_raw_fd())
}
