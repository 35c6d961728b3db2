//! The `stockade` command as a user meets it.

mod build_tools;
mod cache;
mod compiling;
mod docs;
mod endings;
mod images;
mod layering;
mod running;
mod workspace;
