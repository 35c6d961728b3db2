//! The `stockade` command.

#![deny(unsafe_code)]

mod arguments;
mod call;
mod compile;
mod crash;
mod dap;
mod debug;
mod doctor;
mod inspect;
mod literal;
mod profiling;
mod progress;
mod run;
mod spelling;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use stockade::{Error, Result, text};

use arguments::Command;

/// What a shell reports for a program that wrote to a closed pipe.
const CLOSED_PIPE_STATUS: u8 = 141;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    dispatch(&arguments).unwrap_or_else(|error| {
        say(&error);
        error.status().into()
    })
}

fn dispatch(arguments: &[OsString]) -> Result<ExitCode> {
    let (own_name, arguments) =
        arguments.split_first().map_or(("".as_ref(), &[][..]), |(name, rest)| (Path::new(name), rest));
    // These keep the command lines of the tools that they stand in for.
    let alias = own_name.file_name().and_then(|name| name.as_bytes().strip_prefix(b"stockade-"));
    let tool = alias.and_then(|name| stockade_toolchain::tools::run(OsStr::from_bytes(name), arguments));
    if let Some(status) = tool.or_else(|| stockade_toolchain::tools::run(arguments.first()?, &arguments[1..]))
    {
        return Ok(status?);
    }
    if let [command, guest_arguments @ ..] = arguments
        && command == "exec"
    {
        return run::execute(guest_arguments);
    }
    match arguments::parse(arguments) {
        Ok(Command::Run(options)) => run::run(options),
        Ok(Command::Build(options)) => compile::build(options).map(|()| ExitCode::SUCCESS),
        Ok(Command::Call(options)) => call::call(options),
        Ok(Command::Bindgen(options)) => call::bindgen(options),
        Ok(Command::Verify(options)) => inspect::verify(&options),
        Ok(Command::Inspect(options)) => inspect::inspect(&options),
        Ok(Command::Debug(options)) => debug::debug(options),
        Ok(Command::Dap) => dap::serve(),
        Ok(Command::Doctor) => doctor::examine(),
        Err(usage) => arguments::report(usage),
    }
}

/// Prints a message on standard error. If that fails, there is nowhere to say so.
fn say(message: impl std::fmt::Display) {
    print_error_line(&format!("stockade: {message}"));
}

/// One write, so that lines from several threads stay whole.
fn print_error_line(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Lets `print` write to standard output.
fn print_with(print: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<ExitCode> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    match print(&mut output).and_then(|()| output.flush()) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(CLOSED_PIPE_STATUS.into()),
        Err(cause) => Err(failure(format!("cannot write to standard output: {cause}"))),
    }
}

/// An error of the command's own, which may quote what the user typed.
fn failure(message: impl AsRef<str>) -> Error {
    Error::Host(text::printable(message.as_ref()))
}
