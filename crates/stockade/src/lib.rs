//! Runs C, C++ and Rust inside your process, sandboxed, at native speed.
//!
//! A [`Module`] is code that has been compiled and verified. An [`Isolate`] is one running copy of it,
//! with its own memory and with nothing that it was not granted.
//!
//! ```
//! use stockade::{Isolate, Module};
//!
//! // A library: the host calls its exports, and supplies its imports.
//! let module = Module::load("examples/guests/ticker.c")?;
//! let mut isolate = Isolate::builder(&module).import("tick", |x: i32| x).build()?;
//! let add = isolate.export::<(i32, i32), i32>("add")?;
//! assert_eq!(add.call(&mut isolate, (1, 2))?, 3);
//!
//! // A program: it runs from `main` to its exit.
//! let module = Module::load("examples/guests/count.c")?;
//! let isolate = Isolate::builder(&module).max_memory(64 << 20).build()?;
//! assert_eq!(isolate.run(&["count", "one", "two"])?, 2);
//! # Ok::<(), stockade::Error>(())
//! ```

#![deny(unsafe_code)]

#[cfg(doctest)]
#[allow(rustdoc::invalid_codeblock_attributes, reason = "the tests of the command read `file=`")]
#[doc = include_str!("../../../docs/embedding.md")]
#[doc = include_str!("../../../docs/calling-guests.md")]
#[doc = include_str!("../../../docs/packed-functions.md")]
#[doc = include_str!("../../../docs/host-objects.md")]
struct EmbeddingManual;

pub mod bindgen;
mod buffer;
mod builder;
mod calls;
mod checked;
mod compiler;
mod context;
mod data;
mod debugging;
mod error;
mod handles;
mod image;
mod isolate;
mod last_words;
mod measurement;
mod memory;
mod module;
mod native;
mod objects;
mod packed;
mod profiler;
mod reachability;
pub mod report;
mod report_file;
mod services;
mod signature;
mod snapshot;
pub mod text;
mod thread;
mod trap;
mod typed;
mod words;

pub use buffer::Buffer;
pub use builder::IsolateBuilder;
pub use compiler::Compiler;
pub use context::Context;
pub use data::flat;
pub use data::{
    Arguments, Callback, Chain, Change, DynamicFunction, Element, Enumerator, FromValue, Number, Offer,
    PointsTo, Record, ScalarType, Sink, Source, Step, Tensor, TensorLayout, Type, TypedPointer, Value, Visit,
    Written,
};
pub use error::{Error, Result};
pub use handles::Handle;
pub use image::{Function, Image, Instruction, Sizes, verify_machine_code};
pub use isolate::{Canceller, Isolate};
pub use measurement::Measurement;
pub use memory::Pointer;
pub use module::Module;
pub use native::NativeGrant;
pub use objects::{HostObject, Listed, Object};
pub use packed::PackedFunction;
pub use profiler::Profiler;
pub use report_file::ReportFile;
pub use snapshot::Snapshot;
pub use stockade_image::Checks;
pub use stockade_linux::{Access, Capture, FolderGrant, Input, Output};
pub use stockade_toolchain::{Event, Language};
pub use stockade_vm::TrapKind;
pub use thread::IsolateThread;
pub use trap::{Cause, Trap};
pub use typed::{Export, HostClosure, Parameters, ReturnValue, Scalar};
pub use words::WordExport;

/// What a [`Profiler`] has recorded.
pub mod profile {
    pub use stockade_profile::{
        Crossing, Direction, Event, Format, Frame, Kind, Node, Profile, Samples, Stack, Timeline,
    };

    pub use crate::profiler::ProfileFile;
}

/// The guest's types in detail, behind [`Type::kind`].
pub mod types {
    pub use stockade_inspect::{
        BitField, DebugInfo, Enum, Enumerator, FloatFormat, Kind, Member, Parameter, Record, Signature,
        TypeId, Variant, Variants,
    };
}
