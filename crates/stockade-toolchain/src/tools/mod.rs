//! Stand-ins for the tools that build systems call. They run with the user's rights and environment.

mod cargo;
mod cc;
mod cc_arguments;
mod linker;
mod object_file;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use crate::{Error, Installation, Language, Result};

/// Runs the stand-in called `name`, or returns `None` if there is none. Most replace this process.
///
/// `stockade NAME` and a link to `stockade` called `stockade-NAME` both end up here.
pub fn run(name: &OsStr, arguments: &[OsString]) -> Option<Result<ExitCode>> {
    Some(match name.to_str()? {
        "cc" => cc::run(Language::C, arguments),
        "c++" => cc::run(Language::Cxx, arguments),
        "ar" => run_llvm_tool("llvm-ar", arguments),
        "ranlib" => run_llvm_tool("llvm-ranlib", arguments),
        "cargo" => cargo::run(arguments),
        cargo::RUSTC => cargo::run_rustc(arguments),
        cargo::RUSTDOC => cargo::run_rustdoc(arguments),
        cargo::CC => cargo::run_cc(Language::C, arguments),
        cargo::CXX => cargo::run_cc(Language::Cxx, arguments),
        _ => return None,
    })
}

fn run_llvm_tool(name: &str, arguments: &[OsString]) -> Result<ExitCode> {
    replace_process(Command::new(Installation::find()?.llvm_tool(name)?).args(arguments))
}

/// Returns only if `command` cannot start.
fn replace_process(command: &mut Command) -> Result<ExitCode> {
    let cause = command.exec();
    Err(Error::file("start", command.get_program().as_ref())(cause))
}
