//! The Debug Adapter Protocol.

mod breakpoints;
mod data;
mod outbox;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use serde_json::{Value as Json, json};

use self::data::References;
pub use self::outbox::Outbox;
use crate::engine::{BreakpointId, Event, Motion, Reason, Target, ThreadId};
use crate::wire::{self, Work};
use crate::{Debuggee, Ending, Launched, Result, socket};

/// Prepares the program that the arguments of a `launch` request name.
pub type Launcher = fn(&Json, &Outbox) -> Result<Launched>;

/// Serves one client, until it disconnects.
pub fn serve(
    input: impl BufRead + Send + 'static,
    output: impl Write + Send + 'static,
    launcher: Launcher,
) -> io::Result<()> {
    let (queue, work) = mpsc::channel();
    wire::feed(input, queue.clone())?;
    Session::new(Origin::Command(launcher), output, queue).run(&work)
}

pub(crate) fn serve_attached(
    debuggee: Arc<Debuggee>,
    output: UnixStream,
    queue: Sender<Work>,
    work: &Receiver<Work>,
) -> io::Result<()> {
    Session::new(Origin::Host(debuggee), output, queue).run(work)
}

/// Where a session runs.
enum Origin {
    Command(Launcher),
    Host(Arc<Debuggee>),
}

struct Session {
    origin: Origin,
    outbox: Outbox,
    queue: Sender<Work>,
    /// The client's first request, which says how it counts lines.
    initialize: Json,
    debuggee: Option<Arc<Debuggee>>,
    /// A program that waits for the end of the configuration.
    waiting: Option<Launched>,
    is_launched: bool,
    /// With `noDebug`, nothing stops the program.
    never_stops: bool,
    /// The host to which an `attach` has handed the session.
    host: Option<UnixStream>,
    /// The breakpoints of each source, of functions and of data, which a request replaces together.
    groups: BTreeMap<String, Vec<(Json, BreakpointId)>>,
    /// What `dataBreakpointInfo` has offered, by its id.
    watchable: Vec<Target>,
    references: References,
    last_stop: Option<(ThreadId, Reason)>,
}

impl Session {
    fn new(origin: Origin, output: impl Write + Send + 'static, queue: Sender<Work>) -> Self {
        Self {
            origin,
            outbox: Outbox::new(output),
            queue,
            initialize: Json::Null,
            debuggee: None,
            waiting: None,
            is_launched: false,
            never_stops: false,
            host: None,
            groups: BTreeMap::new(),
            watchable: Vec::new(),
            references: References::default(),
            last_stop: None,
        }
    }

    fn run(mut self, work: &Receiver<Work>) -> io::Result<()> {
        for item in work {
            match item {
                Work::Hangup(error) => return error.map_or(Ok(()), Err),
                Work::Message(request)
                    if self
                        .host
                        .as_ref()
                        .is_some_and(|mut host| wire::write(&mut host, &request).is_ok()) => {}
                Work::Message(request) if request["command"] == "disconnect" => {
                    let is_fatal =
                        request["arguments"]["terminateDebuggee"].as_bool().unwrap_or(self.is_launched);
                    self.debuggee.iter().filter(|_| is_fatal).for_each(|debuggee| debuggee.kill());
                    self.debuggee.take().inspect(|debuggee| debuggee.detach());
                    self.outbox.respond(&request, Ok(Json::Null));
                    break;
                }
                Work::Message(request) => self.answer(&request),
                Work::Event(event) => self.report(event),
                Work::Ended(Ending { status, message }) => {
                    let show =
                        |text| self.outbox.event("output", json!({"category": "stderr", "output": text}));
                    message.map(|message| message + "\n").into_iter().for_each(show);
                    self.outbox.event("exited", json!({"exitCode": status}));
                    self.outbox.event("terminated", Json::Null);
                }
            }
        }
        Ok(())
    }

    fn answer(&mut self, request: &Json) {
        let (command, arguments) = (request["command"].as_str().unwrap_or_default(), &request["arguments"]);
        let done = |()| Json::Null;
        let outcome = match command {
            "initialize" => {
                self.initialize = request.clone();
                Ok(capabilities())
            }
            "launch" | "attach" if self.debuggee.is_some() => {
                Err("this session has a program; start another".into())
            }
            "launch" => self.launch(arguments).map(done),
            "attach" => self.attach(request).map(done),
            "configurationDone" => self.begin().map(done),
            "terminate" => self.debuggee().map(|debuggee| debuggee.kill()).map(done),
            "setBreakpoints" => self.set_line_breakpoints(arguments),
            "setFunctionBreakpoints" => self.set_function_breakpoints(arguments),
            "setDataBreakpoints" => self.set_data_breakpoints(arguments),
            "setExceptionBreakpoints" => self.set_exception_breakpoints(arguments),
            "dataBreakpointInfo" => self.offer_data_breakpoint(arguments),
            "exceptionInfo" => self.exception_information(),
            "continue" => self.resume(arguments, None).map(|()| json!({"allThreadsContinued": true})),
            "next" => self.resume(arguments, Some(Motion::Over)).map(done),
            "stepIn" => self.resume(arguments, Some(Motion::In)).map(done),
            "stepOut" => self.resume(arguments, Some(Motion::Out)).map(done),
            "pause" => self.pause(arguments).map(done),
            "threads" => {
                let threads = self.debuggee.iter().flat_map(|debuggee| debuggee.threads());
                Ok(
                    json!({"threads": threads.map(|(id, name)| json!({"id": id, "name": name})).collect::<Json>()}),
                )
            }
            "stackTrace" => self.stack_trace(arguments),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" => self.evaluate(arguments),
            "setVariable" | "setExpression" => self.assign(arguments),
            "completions" => self.completions(arguments),
            "readMemory" => self.read_memory(arguments),
            "writeMemory" => self.write_memory(arguments),
            "source" => Err("the source of this code is not on this machine".into()),
            "" => Err("a request must be a JSON object with a command".into()),
            _ => Err(format!("Stockade does not support the request `{command}`")),
        };
        let has_begun = outcome.is_ok() && matches!(command, "launch" | "attach");
        if has_begun && self.host.is_some() {
            return;
        }
        self.outbox.respond(request, outcome);
        if has_begun {
            self.outbox.event("initialized", Json::Null);
        }
    }

    fn launch(&mut self, arguments: &Json) -> Result<()> {
        let Origin::Command(launcher) = self.origin else {
            return Err("this socket belongs to a running isolate; attach to it".into());
        };
        let launched = launcher(arguments, &self.outbox)?;
        self.control(&launched.debuggee)?;
        launched.debuggee.flush_lines();
        self.never_stops = arguments["noDebug"] == true;
        if self.never_stops {
            launched.debuggee.detach();
        } else if arguments["stopOnEntry"] == true {
            launched.debuggee.stop_on_entry();
        }
        (self.waiting, self.is_launched) = (Some(launched), true);
        Ok(())
    }

    fn attach(&mut self, request: &Json) -> Result<()> {
        if let Origin::Host(debuggee) = &self.origin {
            let debuggee = Arc::clone(debuggee);
            self.control(&debuggee)?;
            if request["arguments"]["stopOnEntry"] == true {
                debuggee.stop_on_entry();
            }
            return Ok(());
        }
        let mut host = socket::connect(text(&request["arguments"], "socket")?.as_ref())?;
        let (outbox, queue) = (self.outbox.clone(), self.queue.clone());
        let relay = || {
            let mut replies = BufReader::new(host.try_clone()?);
            wire::write(
                &mut host,
                &json!({"seq": 1, "command": "initialize", "arguments": self.initialize["arguments"]}),
            )?;
            wire::read(&mut replies)?;
            wire::write(&mut host, request)?;
            std::thread::Builder::new().spawn(move || {
                while let Ok(Some(reply @ Json::Object(_))) = wire::read(&mut replies) {
                    let is_last = reply["command"] == "disconnect";
                    outbox.send(reply);
                    if is_last {
                        return drop(queue.send(Work::Hangup(None)));
                    }
                }
                outbox.event("terminated", Json::Null);
            })
        };
        let outcome = relay();
        self.host = outcome.is_ok().then_some(host);
        outcome.map(drop).map_err(|cause| format!("cannot talk to the host: {cause}"))
    }

    fn control(&mut self, debuggee: &Arc<Debuggee>) -> Result<()> {
        let (outbox, queue) = (self.outbox.clone(), self.queue.clone());
        debuggee.attach(move |event| match event {
            // Not queued, so that a busy log point waits for the client.
            Event::Message(text) => outbox.say(&text),
            event => drop(queue.send(Work::Event(event))),
        })?;
        self.debuggee = Some(Arc::clone(debuggee));
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        self.debuggee()?.finish_configuration();
        let queue = self.queue.clone();
        self.waiting
            .take()
            .map_or(Ok(()), |it| it.start(None, move |ending| drop(queue.send(Work::Ended(ending)))))
    }

    fn resume(&mut self, arguments: &Json, motion: Option<Motion>) -> Result<()> {
        let debuggee = self.debuggee()?;
        match motion {
            Some(motion) => debuggee.step(number(arguments, "threadId")? as ThreadId, 0, motion)?,
            // A stop that the client has yet to hear of must not be skipped.
            None if self.last_stop.is_some() => debuggee.resume(),
            None => {}
        }
        (self.references, self.last_stop) = Default::default();
        Ok(())
    }

    fn pause(&mut self, arguments: &Json) -> Result<()> {
        let debuggee = self.debuggee()?;
        if let Some(first) = debuggee.pause() {
            let asked =
                debuggee.threads().into_iter().map(|(id, _)| id).find(|&id| arguments["threadId"] == id);
            let _ = self.queue.send(Work::Event(Event::Stopped(asked.unwrap_or(first), Reason::Pause)));
        }
        Ok(())
    }

    fn report(&mut self, event: Event) {
        match event {
            Event::Stopped(thread, reason) => self.report_stop(thread, reason),
            Event::Message(text) => self.outbox.say(&text),
            Event::ThreadStarted(id) => {
                self.outbox.event("thread", json!({"reason": "started", "threadId": id}))
            }
            Event::ThreadEnded(id) => {
                self.outbox.event("thread", json!({"reason": "exited", "threadId": id}))
            }
            Event::WatchEnded(id) => {
                self.outbox.event(
                    "breakpoint",
                    json!({"reason": "removed", "breakpoint": {"id": id, "verified": false}}),
                );
            }
            Event::Failed(_) if self.is_launched => {}
            Event::Failed(reason) => {
                self.outbox.say(&format!("The isolate has stopped: {reason}\n"));
                if let Some((thread, _)) = self.last_stop.take() {
                    self.outbox.event("continued", json!({"threadId": thread, "allThreadsContinued": true}));
                }
            }
            Event::Closed => {
                self.debuggee = None;
                self.outbox.event("terminated", Json::Null);
            }
        }
    }

    fn report_stop(&mut self, thread: ThreadId, reason: Reason) {
        self.debuggee.iter().for_each(|debuggee| debuggee.wait_until_settled());
        let (name, text, hit) = match &reason {
            Reason::Entry => ("entry", None, None),
            Reason::Step(_) => ("step", None, None),
            Reason::Pause => ("pause", None, None),
            Reason::Breakpoint(hit) if self.are_on_functions(hit) => {
                ("function breakpoint", None, Some(hit.clone()))
            }
            Reason::Breakpoint(hit) => ("breakpoint", None, Some(hit.clone())),
            Reason::Change { breakpoint, old, new } => {
                ("data breakpoint", Some(format!("changed from {old} to {new}")), Some(vec![*breakpoint]))
            }
            Reason::Trap(text) | Reason::Throw(text) => ("exception", Some(text.clone()), None),
        };
        let body = json!({
            "reason": name, "threadId": thread, "allThreadsStopped": true,
            "text": text, "description": text, "hitBreakpointIds": hit,
        });
        (self.references, self.last_stop) = (References::default(), Some((thread, reason)));
        self.outbox.event("stopped", body);
    }

    fn debuggee(&self) -> Result<Arc<Debuggee>> {
        self.debuggee.clone().ok_or_else(|| "there is no program; launch one or attach first".into())
    }

    /// What to take from a line or a column that counts from 1, to get the client's.
    fn counting_shift(&self, flag: &str) -> u64 {
        (self.initialize["arguments"][flag] == false).into()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(debuggee) = &self.debuggee {
            if self.is_launched {
                debuggee.kill();
            }
            debuggee.detach();
        }
    }
}

fn capabilities() -> Json {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsDataBreakpoints": true,
        "supportsEvaluateForHovers": true,
        "supportsSetVariable": true,
        "supportsSetExpression": true,
        "supportsCompletionsRequest": true,
        "supportsValueFormattingOptions": true,
        "supportsExceptionInfoRequest": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsReadMemoryRequest": true,
        "supportsWriteMemoryRequest": true,
        "supportsTerminateRequest": true,
        "supportTerminateDebuggee": true,
        "exceptionBreakpointFilters": [
            {"filter": "trap", "label": "Traps and aborts", "default": true},
            {"filter": "throw", "label": "C++ throws and Rust panics", "default": false},
        ],
    })
}

fn text<'a>(arguments: &'a Json, name: &str) -> Result<&'a str> {
    arguments[name].as_str().ok_or_else(|| format!("the request needs a string `{name}`"))
}

fn number(arguments: &Json, name: &str) -> Result<u64> {
    arguments[name].as_u64().ok_or_else(|| format!("the request needs a number `{name}`"))
}

fn list<'a>(arguments: &'a Json, name: &str) -> &'a [Json] {
    arguments[name].as_array().map_or(&[], Vec::as_slice)
}
