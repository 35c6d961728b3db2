//! `stockade dap`. The settings of a `launch` request become a command line of `stockade debug`.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use serde_json::Value as Json;
use stockade::{Event, Input, Output, Result};
use stockade_debugger::Launched;
use stockade_debugger::dap::{self, Outbox};

use crate::arguments::{self, Command};
use crate::progress::Progress;
use crate::{debug, failure};

/// Each setting with its other spellings, and the option that it stands for.
const SETTINGS: [(&[&str], &str); 11] = [
    (&["dir", "dirs"], "--dir"),
    (&["readOnlyDir", "readOnlyDirs", "read_only_dir", "read-only-dir"], "--read-only-dir"),
    (&["env"], "--env"),
    (&["net"], "--net"),
    (&["maxMemory", "max_memory", "max-memory"], "--max-memory"),
    (&["timeout"], "--timeout"),
    (&["checked"], "--checked"),
    (&["leaks"], "--leaks"),
    (&["extraModules"], "--extra-module"),
    (&["entryFunction"], "--entry-function"),
    (&["argv0"], "--argv0"),
];

pub fn serve() -> Result<ExitCode> {
    let served = dap::serve(BufReader::new(io::stdin()), io::stdout(), launch);
    served.map(|()| ExitCode::SUCCESS).map_err(|cause| {
        failure(format!(
            "dap: {cause}; an editor runs this command, and `stockade debug` is the one for a terminal"
        ))
    })
}

fn launch(settings: &Json, outbox: &Outbox) -> stockade_debugger::Result<Launched> {
    if let Some(folder) = settings["cwd"].as_str().filter(|folder| !folder.is_empty()) {
        std::env::set_current_dir(folder)
            .map_err(|cause| format!("cannot use {folder} as `cwd`: {cause}"))?;
    }
    let options = match arguments::parse(&command_line(settings)?) {
        Ok(Command::Debug(options)) => options,
        other => {
            let usage = other.err().map(|usage| usage.to_string()).unwrap_or_default();
            return Err(usage.lines().next().unwrap_or_default().trim_start_matches("error: ").into());
        }
    };
    // Standard input and output carry the protocol.
    let input = match settings["stdin"].as_str() {
        Some(path) => {
            Input::Bytes(std::fs::read(path).map_err(|cause| format!("cannot read {path}: {cause}"))?.into())
        }
        None => Input::Empty,
    };
    let stream = |name| Output::Writer(Arc::new(Mutex::new(outbox.stream(name))));
    let progress = Progress::default();
    let launch = || {
        let compiler =
            debug::compiler(options.compiling, &options.grants, options.program.as_slice(), &progress)?;
        let image = compiler.on_event(|event| match event {
            Event::Warning(warning) => outbox.say(&format!("{warning}\n")),
            Event::Step(_) => {}
        });
        let command = (options.program.unwrap_or_default(), options.argv0, options.arguments);
        debug::launch(image.compile_if_needed()?, command, &options.grants, |builder| {
            builder.stdin(input).stdout(stream("stdout")).stderr(stream("stderr"))
        })
    };
    launch().map_err(|error| error.to_string())
}

fn command_line(settings: &Json) -> stockade_debugger::Result<Vec<OsString>> {
    let program = settings["program"].as_str().filter(|&program| program != "-");
    let program = program.ok_or("`launch` needs a `program`: the path of source, bitcode or an image")?;
    let mut words = vec!["debug".to_owned()];
    for (names, option) in SETTINGS {
        for value in names.iter().flat_map(|&name| [&settings[name], &settings["grants"][name]]) {
            words.extend(value.as_bool().filter(|&is_on| is_on).map(|_| option.to_owned()));
            words.extend(items(value).into_iter().map(|item| format!("{option}={item}")));
        }
    }
    let split = |name: &str| match settings[name].as_str() {
        Some(line) => shlex::split(line).ok_or_else(|| format!("`{name}` has a quote that is never closed")),
        None => Ok(items(&settings[name])),
    };
    let all = [words, split("flags")?, vec!["--".into(), program.into()], split("args")?];
    Ok(all.concat().into_iter().map(OsString::from).collect())
}

/// One value or a list of them. An object gives `NAME=VALUE` for each field.
fn items(value: &Json) -> Vec<String> {
    match value {
        Json::Null | Json::Bool(_) => Vec::new(),
        Json::Number(number) => vec![number.to_string()],
        Json::String(text) => vec![text.clone()],
        Json::Array(values) => values.iter().flat_map(items).collect(),
        Json::Object(fields) => fields
            .iter()
            .flat_map(|(name, value)| items(value).pop().map(|value| format!("{name}={value}")))
            .collect(),
    }
}
