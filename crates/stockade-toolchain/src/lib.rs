//! Turns a user's files into an image, by running clang, rustc and `stockade-compiler`.
//!
//! This crate never links LLVM. [`compile`] serves `run`, `build` and the embedding API, and keeps a
//! cache. [`tools`] has the stand-ins for `cc`, `ar` and `cargo` that build systems call.

mod archive;
mod build;
mod cache;
mod debug_flags;
mod dependencies;
mod either_kind;
mod error;
mod frontend;
mod input;
mod installation;
mod libraries;
mod options;
mod output;
mod parallel;
mod process;
mod rust_std;
mod size;
pub mod tools;

pub use build::{Event, compile};
pub use cache::Cache;
pub use either_kind::compile_either_kind;
pub use error::{Error, Result};
pub use input::{Input, Language};
pub use installation::Installation;
pub use libraries::find_library;
pub use options::Options;
pub use output::write_image;
pub use size::parse_size;
