//! A finished profile of the boundary, and the forms in which it is written.
//!
//! The `stockade` crate records one. This crate knows nothing of isolates.
//!
//! ```
//! use stockade_profile::{Format, Profile};
//!
//! let json = Profile::default().render(Format::Json);
//! assert!(json.starts_with(b"{"));
//! ```

#![forbid(unsafe_code)]

mod advice;
mod folded;
mod format;
mod histogram;
mod model;
mod page;
mod perfetto;
mod table;
#[cfg(test)]
mod tests;
mod units;

pub use format::{Format, UnknownFormat};
pub use histogram::Histogram;
pub use model::{Crossing, Direction, Event, Frame, Kind, Node, Profile, Samples, Stack, Timeline};
