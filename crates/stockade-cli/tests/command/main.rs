//! The `stockade` command as a user meets it.

mod build_tools;
mod cache;
mod calling;
mod checked;
mod compiling;
mod crash_reports;
mod debugging;
mod docs;
mod endings;
mod images;
mod layering;
mod libraries;
mod profiles;
mod running;
mod workspace;
