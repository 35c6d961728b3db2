//! Measures one run of a process, from before it starts until it has ended.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub struct Run {
    pub seconds: f64,
    pub peak_mebibytes: f64,
    pub output: String,
}

/// Runs `command`, which must succeed.
pub fn measure(command: &mut Command) -> Result<Run> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let output = io::read_to_string(child.stdout.take().context("the output is not piped")?)?;
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, so zero is a valid value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    let waited = unsafe { libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) };
    ensure!(waited > 0, io::Error::last_os_error());
    let seconds = start.elapsed().as_secs_f64();
    let status = ExitStatus::from_raw(status);
    ensure!(status.success(), "{} failed ({status})", command.get_program().display());
    Ok(Run { seconds, peak_mebibytes: usage.ru_maxrss as f64 / 1024.0, output })
}
