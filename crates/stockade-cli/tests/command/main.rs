//! The `stockade` command as a user meets it.

mod build_tools;
mod cache;
mod calling;
mod compiling;
mod docs;
mod endings;
mod images;
mod layering;
mod libraries;
mod running;
mod workspace;
