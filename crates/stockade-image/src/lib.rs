//! The image format, and every layout that generated code and the runtime share.
//!
//! An [`Image`] is what the compiler writes. Nothing in it is trusted: the verifier checks
//! [`Code`], and the runtime treats all the rest as the guest's own data.

#![forbid(unsafe_code)]

pub mod abi;
mod code;
mod container;
mod contents;
pub mod debug_map;
pub mod layout;
pub mod processor;

pub use code::{CallSites, Callee, Code, CodeOffset, Function, FunctionIndex, Gate, GateIndex};
pub use container::{FORMAT_VERSION, ImageError};
pub use contents::{
    Checks, Data, DataSymbol, DebugSection, ExceptionTable, Export, ExportTarget, Image, Kind, Recipe,
    Scalar, Signature, Symbols,
};
pub use layout::{GuestAddress, MemoryLayout};
