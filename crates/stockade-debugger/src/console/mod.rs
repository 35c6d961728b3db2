//! gdb's everyday commands. They run beside the guest, and a terminal reaches them through a [`Connection`].

mod breakpoints;
mod commands;
mod connection;
mod showing;

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use stockade_inspect::text::printable;
use stockade_vm::Lock;

pub use self::connection::Connection;
use self::connection::{Reply, Request};
use crate::engine::{BreakpointId, Event, Frame, Motion, Reason, ThreadId};
use crate::values::{Value, Viewpoint};
use crate::wire::{self, Work};
use crate::{Debuggee, Ending, Launched, Result};

const NOT_RUNNING: &str = "the program is not being run; start it with `run`";

struct Console<'a> {
    debuggee: Arc<Debuggee>,
    /// Absent in a host.
    launched: Option<Launched>,
    output: Output,
    queue: Sender<Work>,
    work: &'a Receiver<Work>,
    is_alive: bool,
    is_over: bool,
    /// The selected thread, its frames, and the selected one among them.
    thread: ThreadId,
    frames: Vec<Frame>,
    depth: usize,
    history: Vec<Value>,
    /// The arguments for `print` that each stop repeats, by number.
    displays: BTreeMap<u32, String>,
    temporary: Vec<BreakpointId>,
    /// Where `list` goes on.
    listed: Option<(PathBuf, u32)>,
    /// What an empty line does.
    repeated: String,
}

#[derive(Clone)]
struct Output(Arc<Lock<UnixStream>>);

pub(crate) fn serve(
    debuggee: Arc<Debuggee>,
    launched: Option<Launched>,
    output: UnixStream,
    queue: Sender<Work>,
    work: &Receiver<Work>,
) {
    let output = Output(Arc::new(Lock::new(output)));
    let (messages, events) = (output.clone(), queue.clone());
    let attached = debuggee.attach(move |event| match event {
        // Not queued, so that a busy log point waits for the terminal.
        Event::Message(text) => messages.text(&text),
        event => drop(events.send(Work::Event(event))),
    });
    if let Err(error) = attached {
        return output.send(&Reply::Failed(error));
    }
    let mut console = Console {
        is_alive: launched.is_none(),
        is_over: false,
        debuggee,
        launched,
        output,
        queue,
        work,
        thread: 1,
        frames: Vec::new(),
        depth: 0,
        history: Vec::new(),
        displays: BTreeMap::new(),
        temporary: Vec::new(),
        listed: None,
        repeated: String::new(),
    };
    while !console.is_over
        && let Ok(item) = work.recv()
    {
        console.deal_with(item);
    }
    if console.launched.is_some() {
        console.debuggee.kill();
    }
    console.debuggee.detach();
    console.output.send(&Reply::Over);
}

impl Console<'_> {
    fn deal_with(&mut self, item: Work) {
        let Work::Message(message) = item else {
            self.observe(item);
            return;
        };
        let outcome = match serde_json::from_value(message) {
            Ok(Request::Begin) => self.begin(),
            Ok(Request::Line(line)) => self.execute(&line),
            Ok(Request::Complete(line)) => return self.output.send(&self.complete(&line)),
            Ok(Request::Interrupt) | Err(_) => return,
        };
        if let Err(error) = outcome {
            let (first, rest) = error.split_at(error.ceil_char_boundary(1));
            self.say(format!("{}{rest}.", first.to_uppercase()));
        }
        if !self.is_over {
            self.output.send(&Reply::Ready);
        }
    }

    /// As gdb does, stops what it attaches to.
    fn begin(&mut self) -> Result<()> {
        let Some(thread) = self.launched.is_none().then(|| self.debuggee.pause()).flatten() else {
            return Ok(());
        };
        self.say("Attached. The isolate waits until you `continue`.");
        self.select_thread(thread)?;
        self.show_place(true);
        Ok(())
    }

    fn start(&mut self, arguments: &str) -> Result<()> {
        let launched = self.launched.clone().ok_or("the host runs this guest; use `continue`")?;
        let words = shlex::split(arguments).ok_or("the arguments have a quote that is never closed")?;
        if self.is_alive {
            self.kill()?;
        }
        let queue = self.queue.clone();
        let ended = move |ending| drop(queue.send(Work::Ended(ending)));
        launched.start((!words.is_empty()).then_some(words), ended)?;
        self.is_alive = true;
        self.wait();
        Ok(())
    }

    fn kill(&mut self) -> Result<()> {
        self.is_alive.then_some(()).ok_or(NOT_RUNNING)?;
        self.debuggee.kill();
        if self.launched.is_some() {
            self.work.iter().find(|item| matches!(item, Work::Ended(_)));
            (self.is_alive, self.frames) = (false, Vec::new());
        }
        Ok(())
    }

    /// Returns whether a step ended as planned.
    fn go(&mut self, motion: Option<Motion>) -> Result<bool> {
        self.is_alive.then_some(()).ok_or(NOT_RUNNING)?;
        match motion {
            Some(Motion::In) => self.debuggee.step(self.thread, 0, Motion::In)?,
            Some(motion) => self.debuggee.step(self.thread, self.depth, motion)?,
            None => self.debuggee.resume(),
        }
        self.debuggee.finish_configuration();
        Ok(self.wait())
    }

    /// Waits for a stop or an end, and returns whether it was the end of a step.
    fn wait(&mut self) -> bool {
        loop {
            let item = match self.work.recv().unwrap_or(Work::Hangup(None)) {
                Work::Message(_) => match self.debuggee.pause() {
                    Some(thread) => Work::Event(Event::Stopped(thread, Reason::Pause)),
                    None => continue,
                },
                item => item,
            };
            let is_step = matches!(item, Work::Event(Event::Stopped(_, Reason::Step(_))));
            if self.observe(item) {
                return is_step;
            }
        }
    }

    /// Returns whether it is time for the prompt.
    fn observe(&mut self, item: Work) -> bool {
        match item {
            Work::Event(Event::Stopped(thread, reason)) => self.report_stop(thread, &reason),
            Work::Event(Event::WatchEnded(id)) => {
                self.say(format!("Watchpoint {id} deleted, because its function has returned."));
                return false;
            }
            Work::Event(Event::Failed(reason)) if self.launched.is_none() => {
                self.frames.clear();
                self.say(format!("[The isolate has stopped: {reason}]"));
            }
            Work::Event(Event::Closed) => {
                self.say("[The host has closed the isolate]");
                self.is_over = true;
            }
            Work::Hangup(_) => self.is_over = true,
            Work::Ended(Ending { status, message }) => {
                (self.is_alive, self.frames) = (false, Vec::new());
                message.into_iter().for_each(|message| self.say(message));
                self.say(match status {
                    0 => "[The program exited normally]".to_owned(),
                    _ => format!("[The program exited with status {status}]"),
                });
            }
            Work::Event(_) | Work::Message(_) => return false,
        }
        true
    }

    fn report_stop(&mut self, thread: ThreadId, reason: &Reason) {
        self.debuggee.wait_until_settled();
        let call = |console: &Self| {
            let (position, address) = console.viewpoint().frame?;
            Some((console.debuggee.program.routine_at(position), address))
        };
        let before = call(self);
        if thread != self.thread {
            self.say(format!("[Switching to thread {thread}]"));
        }
        if self.select_thread(thread).is_err() {
            return;
        }
        match reason {
            Reason::Entry => self.output.text("\nStopped at the start, "),
            Reason::Step(_) => {}
            Reason::Pause => self.say("\nInterrupted."),
            Reason::Breakpoint(hit) => {
                let id = hit.first().copied().unwrap_or(0);
                let kind = if self.temporary.contains(&id) { "Temporary breakpoint" } else { "Breakpoint" };
                self.output.text(&format!("\n{kind} {id}, "));
            }
            Reason::Change { breakpoint, old, new } => {
                self.say(format!("\nWatchpoint {breakpoint}\n\nOld value = {old}\nNew value = {new}"));
            }
            Reason::Trap(text) => self.say(format!("\nThe program trapped: {text}.")),
            Reason::Throw(text) => self.say(format!("\nCaught a throw: {text}.")),
        }
        self.show_place(!matches!(reason, Reason::Step(_)) || call(self) != before);
        if let Reason::Step(Some(result)) = reason {
            let _ = self.record("Value returned is ", result, "");
        }
        self.show_displays();
    }

    /// Selects the innermost of the user's own frames, which is the one with variables.
    fn select_thread(&mut self, thread: ThreadId) -> Result<()> {
        (self.frames, self.thread) = (self.debuggee.frames(thread)?, thread);
        self.depth = self.frames.iter().position(|frame| frame.viewpoint.frame.is_some()).unwrap_or(0);
        Ok(())
    }

    fn viewpoint(&self) -> Viewpoint {
        self.frames.get(self.depth).map(|frame| frame.viewpoint).unwrap_or_default()
    }

    fn say(&self, line: impl Into<String>) {
        self.output.text(&(line.into() + "\n"));
    }
}

impl Output {
    fn text(&self, text: &str) {
        self.send(&Reply::Text(printable(text)));
    }

    fn send(&self, reply: &Reply) {
        // The reading side notices a terminal that has gone.
        let _ = wire::write(&mut *self.0.lock(), reply);
    }
}
