//! The end of a guest that did not exit.

use std::fmt;
use std::sync::Arc;

use stockade_vm::{Stop, TrapKind};

use crate::report::{CrashReport, GuestFrame, ThreadReport};
use crate::text;

/// How many functions the one-line reason names.
const FUNCTIONS_IN_REASON: usize = 3;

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
#[derive(Clone)]
pub struct Trap {
    stop: Stop,
    backtrace: Vec<String>,
    message: Option<String>,
    report: Arc<CrashReport>,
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

    /// The names of the functions that were running, innermost first, with recursion folded. They are safe
    /// to print.
    pub fn backtrace(&self) -> &[String] {
        &self.backtrace
    }

    /// Why a library aborted: the text of an uncaught exception, a panic or a failed assertion. It is safe
    /// to print.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// The backtraces, thread-locals, registers and memory map. It prints as what follows this one line.
    ///
    /// ```
    /// use stockade::{Error, Isolate, Module};
    ///
    /// let module = Module::load("examples/guests/crash.c")?;
    /// let Err(Error::Trap(trap)) = Isolate::builder(&module).build()?.run(&["crash"]) else { panic!() };
    /// let frame = trap.report().threads[0].frames().next().unwrap();
    /// assert_eq!(frame.file.as_deref(), Some("examples/guests/crash.c"));
    /// eprint!("{trap}\n{}", trap.report());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn report(&self) -> &CrashReport {
        &self.report
    }

    /// What a shell reports for a native program that ends this way, or 124 for a timeout.
    pub fn status(&self) -> u8 {
        self.stop.status()
    }

    pub(crate) fn new(stop: Stop, message: Option<String>, mut report: CrashReport) -> Self {
        let message = message.filter(|_| matches!(stop, Stop::Signalled(_)));
        let frames: Vec<_> = report.threads.iter().take(1).flat_map(ThreadReport::frames).collect();
        let backtrace = frames.iter().map(|frame| frame.function.clone()).collect();
        report.reason = reason(&stop, message.as_deref(), &frames);
        Self { stop, backtrace, message, report: Arc::new(report) }
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.report.reason)
    }
}

impl fmt::Debug for Trap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Trap").field(&self.report.reason).finish()
    }
}

impl std::error::Error for Trap {}

fn reason(stop: &Stop, message: Option<&str>, frames: &[&GuestFrame]) -> String {
    let mut reason = text::printable_line(
        &message.map_or_else(|| stop.to_string(), |message| format!("{stop}: {message}")),
    );
    // Of the language's library, only a function that the program called and that faulted tells anything.
    let is_fault = matches!(stop, Stop::Trapped(_));
    let first_own = frames.iter().position(|frame| frame.is_own());
    let tells = |&(position, frame): &(usize, &&GuestFrame)| match first_own {
        Some(first) => frame.is_own() || is_fault && position + 1 == first && !frame.is_inlined,
        None => is_fault,
    };
    let telling = frames.iter().enumerate().filter(tells).map(|(_, frame)| frame);
    let mut functions: Vec<_> = telling.map(|frame| frame.function.as_str()).collect();
    functions.dedup();
    for (depth, function) in functions.into_iter().take(FUNCTIONS_IN_REASON).enumerate() {
        reason.extend([if depth == 0 { ", in " } else { ", called from " }, function]);
        if function == "main" || function.ends_with("::main") {
            break;
        }
    }
    reason
}
