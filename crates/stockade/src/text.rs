//! Makes text that a guest chose safe to show.

pub use stockade_inspect::text::{demangle as function_name, printable, printable_line};
