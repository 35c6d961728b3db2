//! All that can go wrong.

use std::fmt::Display;
use std::sync::Arc;

use stockade_vm::Stop;

use crate::{Trap, text};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the guest or of Stockade. Its text gives the cause and the way out, and is safe to print.
///
/// ```
/// let error = stockade::Module::load("missing.c").unwrap_err();
/// assert!(matches!(error, stockade::Error::Compile(_)));
/// assert!(error.to_string().starts_with("cannot read missing.c"));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input could not be read, compiled or linked, or the image could not be written.
    #[error("{0}")]
    Compile(String),
    /// The verifier rejected an image, or this machine cannot run it.
    #[error("{0}")]
    Load(String),
    /// A grant or a limit cannot be given.
    #[error("{0}")]
    Grant(String),
    /// The host lacks a resource, or asked for something that the guest does not have.
    #[error("{0}")]
    Host(String),
    /// An export or an import is missing, or has other types than the host's.
    #[error("{0}")]
    Signature(String),
    /// A number does not fit its type, or an index or a size is out of bounds.
    #[error("{0}")]
    Range(String),
    /// A packed function failed. The isolate goes on.
    #[error("{kind}: {message}")]
    Raised {
        /// Such as `TypeError`.
        kind: String,
        /// What went wrong.
        message: String,
    },
    /// A pointer leads to no memory of the guest's, or the guest has no room.
    #[error("{0}")]
    Memory(String),
    /// A host function returned this error, which stopped the isolate.
    #[error(transparent)]
    Callback(Arc<dyn std::error::Error + Send + Sync>),
    /// A library called `exit`, with this status.
    #[error("the guest exited with status {0}")]
    Exited(u8),
    /// The isolate had stopped before this call, and needs a reset.
    #[error("{0}")]
    Stopped(String),
    /// The guest was stopped.
    #[error(transparent)]
    Trap(#[from] Trap),
}

impl Error {
    /// The exit status for each error that is not a trap.
    pub const STATUS: u8 = 125;

    /// The status with which the `stockade` command would exit.
    ///
    /// ```
    /// assert_eq!(stockade::Module::load("missing.c").unwrap_err().status(), 125);
    /// ```
    pub fn status(&self) -> u8 {
        match self {
            Self::Trap(trap) => trap.status(),
            Self::Exited(status) => *status,
            _ => Self::STATUS,
        }
    }

    /// What a host function's error becomes. One of ours stays as it is.
    #[cold]
    pub(crate) fn callback(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        cause.into().downcast().map_or_else(|other| Self::Callback(other.into()), |own| *own)
    }

    /// For a call that comes after the one that failed with `cause`.
    pub(crate) fn stopped(cause: &Self) -> Self {
        match cause {
            Self::Stopped(_) => cause.clone(),
            _ => Self::new(
                Self::Stopped,
                format!("the isolate has stopped ({cause}); reset it before the next call"),
            ),
        }
    }

    /// The reason to stop an isolate, from which each of its calls gets this error back.
    #[cold]
    pub(crate) fn into_stop(self) -> Stop {
        Stop::failed(self)
    }

    /// An error of the given `kind` whose `cause` may quote the guest.
    pub(crate) fn new(kind: fn(String) -> Self, cause: impl Display) -> Self {
        kind(text::printable(&cause.to_string()))
    }
}

#[doc(hidden)]
impl From<stockade_toolchain::Error> for Error {
    fn from(cause: stockade_toolchain::Error) -> Self {
        Self::new(Self::Compile, cause)
    }
}
