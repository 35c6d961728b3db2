//! `stockade run`, and the direct execution of a program that `stockade cc` linked.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::ExitCode;

use clap::Parser;
use rustix::process::{Resource, Rlimit, Signal};
use stockade::{Access, Cause, Error, FolderGrant, Image, Isolate, IsolateBuilder, Module, Result};

use crate::arguments::{EnvironmentOptions, Grants, Run};
use crate::progress::Progress;
use crate::{compile, failure, say};

const OPTIONS_VARIABLE: &str = "STOCKADE_OPTIONS";

/// Whoever sent one of these knows why the guest ended.
const QUIET_SIGNALS: [Signal; 3] = [Signal::PIPE, Signal::INT, Signal::TERM];

pub fn run(Run { program, arguments, argv0, grants, mut compiling }: Run) -> Result<ExitCode> {
    compiling.import.extend(grants.allow_native.iter().map(|grant| grant.name().to_owned()));
    let progress = Progress::default();
    let image =
        compile::compiler(std::slice::from_ref(&program), compiling, &progress)?.compile_if_needed()?;
    drop(progress);
    let arguments = [vec![argv0.unwrap_or(program.into())], arguments].concat();
    run_image(image, &arguments, &grants, "")
}

/// The kernel calls this for a program's `#!` line, with the program's path and its arguments. Nothing
/// on this command line is an option, so a file cannot grant itself anything.
pub fn execute(arguments: &[OsString]) -> Result<ExitCode> {
    let program =
        arguments.first().ok_or_else(|| failure("exec needs a program; see `stockade run --help`"))?;
    let options = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default();
    let words = shlex::bytes::split(options.as_bytes())
        .ok_or_else(|| failure(format!("{OPTIONS_VARIABLE} has a quote that is never closed")))?;
    let words = words.into_iter().map(OsString::from_vec);
    let EnvironmentOptions { grants } = EnvironmentOptions::try_parse_from(words).map_err(|usage| {
        let usage = usage.to_string();
        let cause = usage.lines().next().unwrap_or_default().trim_start_matches("error: ");
        failure(format!(
            "{OPTIONS_VARIABLE}: {cause}; it takes the grants and limits of `stockade run --help`"
        ))
    })?;
    let hint_ending = format!(" in {OPTIONS_VARIABLE}, as in {OPTIONS_VARIABLE}='--dir .'");
    run_image(Image::read(program)?, arguments, &grants, &hint_ending)
}

fn run_image(image: Image, arguments: &[OsString], grants: &Grants, hint_ending: &str) -> Result<ExitCode> {
    if image.is_library() {
        return Err(failure(format!(
            "{} is a library, which has no main; link it to a program, or name an --entry-function",
            arguments[0].display()
        )));
    }
    let reporter = crate::crash::Reporter::new(grants)?;
    // The guest has a limit of its own, which should not depend on the shell's soft one.
    let descriptors = rustix::process::getrlimit(Resource::Nofile);
    let _ =
        rustix::process::setrlimit(Resource::Nofile, Rlimit { current: descriptors.maximum, ..descriptors });
    let module = Module::new(image)?;
    let _profiling = crate::profiling::start(&module, grants)?;
    let isolate = grant(Isolate::builder(&module), grants).host_takes_no_file_locks().build()?;
    isolate.forward_signals()?;
    let status = match isolate.run(arguments) {
        Ok(status) => status,
        Err(Error::Trap(trap)) => {
            if matches!(trap.cause(), Cause::Signal(number) if QUIET_SIGNALS.iter().any(|quiet| quiet.as_raw() == number))
            {
                return Ok(trap.status().into());
            }
            reporter.report(&trap)
        }
        Err(error) => return Err(error),
    };
    if status != 0
        && let Some(refusal) = isolate.refusal()
    {
        say(refusal + hint_ending);
    }
    Ok(status.into())
}

pub fn grant(mut builder: IsolateBuilder, grants: &Grants) -> IsolateBuilder {
    for (folders, access) in [(&grants.dir, Access::ReadWrite), (&grants.read_only_dir, Access::ReadOnly)] {
        builder =
            folders.iter().fold(builder, |builder, text| builder.folder(&FolderGrant::parse(text, access)));
    }
    builder = grants.env.iter().fold(builder, IsolateBuilder::inherit_env);
    builder = grants.net.iter().fold(builder, |builder, address| builder.net(address));
    #[allow(unsafe_code)]
    for native in &grants.allow_native {
        // SAFETY: whoever runs the command vouches for the function, as for any program that they run.
        builder = unsafe { builder.allow_native(native) };
    }
    builder = grants.timeout.into_iter().fold(builder, IsolateBuilder::timeout);
    builder = grants.max_memory.into_iter().fold(builder, IsolateBuilder::max_memory);
    if grants.trace_syscalls { builder.trace_system_calls(crate::print_error_line) } else { builder }
}
