//! Source code that gives a library's exports their types in the host's language.

mod python;
mod rust;
mod rust_types;

pub use python::python;
pub use rust::rust;
