//! The `stockade` command as a user meets it.

mod build_tools;
mod cache;
mod calling;
mod checked;
mod compiling;
mod crash_reports;
mod docs;
mod endings;
mod images;
mod layering;
mod libraries;
mod running;
mod workspace;
