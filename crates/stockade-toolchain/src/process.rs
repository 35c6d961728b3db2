//! The one place that starts the child processes of a compile.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::{Error, Result};

/// Makes `__DATE__` and `__TIME__` reproducible.
pub(crate) const DATE_VARIABLE: &str = "SOURCE_DATE_EPOCH";

/// A command that sees nothing of the user's environment, so that its output depends only on what the
/// cache's keys cover.
pub(crate) fn isolated_command(program: &Path, scratch: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("TMPDIR", scratch).stdin(Stdio::null());
    command.envs(std::env::var_os(DATE_VARIABLE).map(|date| (DATE_VARIABLE, date)));
    command
}

/// Runs `command` to its end, and collects what it prints.
pub(crate) fn run(command: &mut Command) -> Result<Output> {
    let end_with_parent = || {
        // SAFETY: this request takes no pointer.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(end_with_parent) };
    command.output().map_err(Error::file("start", command.get_program().as_ref()))
}

/// What a tool printed on its standard error.
pub(crate) fn diagnostics(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim_end().to_owned()
}

/// The error for a tool that neither succeeded nor refused its input.
pub(crate) fn crash(tool: &'static str, input: String, output: &Output) -> Error {
    // The first lines give the cause; a stack dump follows.
    let diagnostics = diagnostics(output).lines().take(4).collect::<Vec<_>>().join("\n");
    Error::Crashed { tool, input, status: output.status, diagnostics }
}
