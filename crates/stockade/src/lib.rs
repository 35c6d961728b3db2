//! Runs C, C++ and Rust inside your process, sandboxed, at native speed.
//!
//! A [`Module`] is code that has been compiled and verified. An [`Isolate`] is one running copy of it,
//! with its own memory and with nothing that it was not granted.
//!
//! ```
//! use stockade::{Isolate, Module};
//!
//! let module = Module::load("examples/guests/count.c")?;
//! let isolate = Isolate::builder(&module).max_memory(64 << 20).build()?;
//! assert_eq!(isolate.run(&["count", "one", "two"])?, 2);
//! # Ok::<(), stockade::Error>(())
//! ```

#![forbid(unsafe_code)]

mod compiler;
mod error;
mod image;
mod isolate;
mod module;
pub mod text;
mod trap;

pub use compiler::Compiler;
pub use error::{Error, Result};
pub use image::{Function, Image, Instruction, Sizes, verify_machine_code};
pub use isolate::{Isolate, IsolateBuilder};
pub use module::Module;
pub use stockade_linux::{Access, Capture, FolderGrant, Input, Output};
pub use stockade_toolchain::{Event, Language};
pub use stockade_vm::TrapKind;
pub use trap::{Cause, Trap};
