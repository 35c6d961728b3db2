//! Debugs a guest at the level of its source, with no `ptrace` and no patched code.
//!
//! The guest runs a debug image ([`stockade_image::debug_map`]). A [`Debuggee`] stops and resumes its
//! threads, for one of two front ends: the Debug Adapter Protocol ([`dap`]) or gdb's commands ([`console`]).
//! Both also work through the socket of a [`Listener`].

#![forbid(unsafe_code)]

pub mod console;
pub mod dap;
mod engine;
mod expression;
mod launch;
mod program;
mod socket;
mod sources;
mod values;
mod wire;

pub use engine::Debuggee;
pub use launch::{Ending, Launched};
pub use socket::Listener;

/// The error is a message for the user.
pub type Result<T> = std::result::Result<T, String>;
