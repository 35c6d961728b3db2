//! The C API. `include/stockade.h` documents it, and `tests/header.rs` holds that the two agree.
//!
//! Each pointer from C arrives as an `Option` of a reference or a box, or as one of the types in `abi`.
//! That a pointer is null or valid is the caller's promise, which the header spells out.

#[macro_use]
mod abi;
mod builder;
mod compiler;
mod error;
mod function;
mod inspect;
mod isolate;
mod memory;
mod module;
mod object;
mod profiler;
mod source;
mod streams;
mod typed;
mod value;
