//! `stockade debug`: the prompt with its history and completion, and the program that it runs.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};
use signal_hook::consts::SIGINT;
use stockade::{Cause, Compiler, Error, Image, Isolate, IsolateBuilder, Module, Result};
use stockade_debugger::console::Connection;
use stockade_debugger::{Ending, Launched};

use crate::arguments::{Compiling, Debug, Grants};
use crate::progress::Progress;
use crate::{compile, failure, run};

const PROMPT: &str = "(stockade) ";

pub fn debug(
    Debug { program, arguments, argv0, attach, commands, batch, grants, compiling }: Debug,
) -> Result<ExitCode> {
    static CONNECTION: OnceLock<Connection> = OnceLock::new();
    // Before any guest is loaded, because the runtime then adapts the handlers that it finds.
    let mut interrupts = signal_hook::iterator::Signals::new([SIGINT])
        .map_err(|cause| failure(format!("cannot take Ctrl-C: {cause}")))?;
    std::thread::spawn(move || {
        for _ in &mut interrupts {
            CONNECTION.get().map_or_else(|| std::process::exit(128 + SIGINT), Connection::interrupt);
        }
    });
    let connection = match attach {
        Some(socket) => Connection::attach(&socket),
        None => {
            let progress = Progress::default();
            let image = compiler(compiling, &grants, program.as_slice(), &progress)?.compile_if_needed()?;
            drop(progress);
            Connection::launch(launch(
                image,
                (program.unwrap_or_default(), argv0, arguments),
                &grants,
                |it| it,
            )?)
        }
    };
    let connection = connection.map_err(failure)?;
    let connection = CONNECTION.get_or_init(|| connection);
    for command in commands {
        if !connection.execute(&command).map_err(failure)? {
            return Ok(ExitCode::SUCCESS);
        }
    }
    if batch { connection.execute("quit").map(drop) } else { prompt(connection) }.map_err(failure)?;
    Ok(ExitCode::SUCCESS)
}

pub fn compiler<'a>(
    mut options: Compiling,
    grants: &Grants,
    inputs: &[PathBuf],
    progress: &'a Progress,
) -> Result<Compiler<'a>> {
    options.import.extend(grants.allow_native.iter().map(|grant| grant.name().to_owned()));
    Ok(compile::compiler(inputs, options, progress)?.for_debugging())
}

/// `finish` gives the isolate its streams.
pub fn launch(
    image: Image,
    (program, argv0, arguments): (PathBuf, Option<OsString>, Vec<OsString>),
    grants: &Grants,
    finish: impl FnOnce(IsolateBuilder) -> IsolateBuilder,
) -> Result<Launched> {
    if image.is_library() {
        return Err(failure(format!(
            "{} is a library; load it in its host, and attach to that",
            program.display()
        )));
    }
    let isolate = finish(run::grant(Isolate::builder(&Module::new(image)?), grants)).build()?;
    let (debuggee, name) = (isolate.debuggee()?, argv0.unwrap_or(program.clone().into()));
    let state = Arc::new(Mutex::new((isolate, arguments, false)));
    Ok(Launched::new(debuggee, &program, move |new_arguments| {
        let (isolate, arguments, has_run) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        new_arguments.into_iter().for_each(|new| *arguments = new.into_iter().map(OsString::from).collect());
        let ready = if std::mem::replace(has_run, true) { isolate.reset() } else { Ok(()) };
        match ready.and_then(|()| isolate.run(&[std::slice::from_ref(&name), arguments].concat())) {
            Ok(status) => Ending { status, message: isolate.refusal().filter(|_| status != 0) },
            Err(Error::Trap(trap)) if matches!(trap.cause(), Cause::Cancelled) => {
                Ending { status: trap.status(), message: None }
            }
            Err(error) => Ending { status: error.status(), message: Some(format!("stockade: {error}")) },
        }
    }))
}

fn prompt(connection: &'static Connection) -> stockade_debugger::Result<()> {
    let unreadable = |cause| format!("cannot read a command: {cause}");
    let settings = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
    let mut editor = Editor::<_, FileHistory>::with_config(settings).map_err(unreadable)?;
    editor.set_helper(Some(Completer(connection)));
    // The debugger works as well without a history on disk.
    let history = history_file().filter(|_| std::io::stdin().is_terminal());
    let _ = history.as_ref().map(|path| editor.load_history(path));
    loop {
        let line = match editor.readline(PROMPT) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => "quit".into(),
            Err(cause) => return Err(unreadable(cause)),
        };
        let _ = history.as_ref().map(|path| editor.append_history(path));
        if !connection.execute(&line)? {
            return Ok(());
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("stockade");
    std::fs::create_dir_all(&folder).ok().map(|()| folder.join("debug_history"))
}

struct Completer(&'static Connection);

impl rustyline::completion::Completer for Completer {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.complete(&line[..cursor]))
    }
}

impl rustyline::hint::Hinter for Completer {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completer {}
impl rustyline::validate::Validator for Completer {}
impl rustyline::Helper for Completer {}
