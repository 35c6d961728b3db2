//! The end of a guest that did not exit.

use std::fmt;

use stockade_vm::{Stop, TrapKind};

use crate::{Error, Result, text};

/// How many functions the one-line reason names.
const FUNCTIONS_IN_REASON: usize = 3;
/// Deep recursion would otherwise cost time and memory for names that nobody reads.
const MAX_BACKTRACE_LENGTH: usize = 256;

/// Why and where a guest was stopped. It prints as one line.
///
/// ```
/// use stockade::{Error, Isolate, Module};
///
/// let module = Module::load("examples/guests/crash.c")?;
/// let Err(Error::Trap(trap)) = Isolate::builder(&module).build()?.run(&["crash"]) else { panic!() };
/// assert_eq!(trap.status(), 139);
/// assert_eq!(trap.backtrace()[0], "main");
/// assert!(matches!(trap.cause(), stockade::Cause::Fault(_)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Trap {
    stop: Stop,
    backtrace: Vec<String>,
    message: Option<String>,
}

/// The kinds of [`Trap`]; its example shows one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cause<'a> {
    /// An instruction did what it may not.
    Fault(&'a TrapKind),
    /// The guest got the signal with this number and had no handler. `abort` raises 6.
    Signal(i32),
    /// The deadline passed.
    Timeout,
    /// The host asked for it.
    Cancelled,
}

impl Trap {
    /// What happened.
    pub fn cause(&self) -> Cause<'_> {
        match &self.stop {
            Stop::Trapped(trap) => Cause::Fault(&trap.kind),
            Stop::Signalled(signal) => Cause::Signal(*signal),
            Stop::TimedOut => Cause::Timeout,
            _ => Cause::Cancelled,
        }
    }

    /// The names of the functions that were running at a fault, innermost first. They are safe to print.
    pub fn backtrace(&self) -> &[String] {
        &self.backtrace
    }

    /// Why a library aborted: the text of an uncaught exception, a panic or a failed assertion. It is safe
    /// to print.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    pub(crate) fn with_message(self, message: Option<String>) -> Self {
        Self { message: message.filter(|_| matches!(self.stop, Stop::Signalled(_))), ..self }
    }

    /// What a shell reports for a native program that ends this way, or 124 for a timeout.
    pub fn status(&self) -> u8 {
        self.stop.status()
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&text::printable_line(&self.stop.to_string()))?;
        if let Some(message) = &self.message {
            write!(formatter, ": {}", text::printable_line(message))?;
        }
        // The innermost function is often the C library's, which tells the user little.
        let functions = self.backtrace.chunk_by(|inner, outer| inner == outer).map(|recursion| &recursion[0]);
        for (depth, function) in functions.take(FUNCTIONS_IN_REASON).enumerate() {
            write!(formatter, ", {} {function}", if depth == 0 { "in" } else { "called from" })?;
            if function == "main" {
                break;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Trap {}

/// The guest's exit status, or else why it has none.
pub(crate) fn outcome(stop: Stop, module: &stockade_vm::Module) -> Result<u8> {
    let backtrace = match &stop {
        Stop::Exited(_) => return Ok(stop.status()),
        Stop::Failed(cause) => return Err(Error::new(Error::Host, cause)),
        Stop::Trapped(trap) => &trap.backtrace[..],
        _ => &[],
    };
    let symbols =
        backtrace.iter().filter_map(|&offset| module.function_name(module.code().function_at(offset)?));
    let backtrace = symbols.take(MAX_BACKTRACE_LENGTH).map(text::function_name).collect();
    Err(Trap { stop, backtrace, message: None }.into())
}
