//! The terminal's end of a console.

use std::io::{self, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, mpsc};

use serde::{Deserialize, Serialize};
use stockade_vm::Lock;

use crate::{Launched, Result, socket, wire};

/// Leads to a console in this process or in a host.
pub struct Connection {
    requests: Lock<UnixStream>,
    replies: Lock<BufReader<UnixStream>>,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Begin,
    Line(String),
    Complete(String),
    Interrupt,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Text(String),
    /// Where the last word starts, and what it could become.
    Completions(usize, Vec<String>),
    /// For the next line.
    Ready,
    Over,
    Failed(String),
}

impl Connection {
    /// Starts a console for a program that has yet to run.
    pub fn launch(launched: Launched) -> Result<Self> {
        let open = || {
            let ((near, far), (queue, work)) = (UnixStream::pair()?, mpsc::channel());
            wire::feed(BufReader::new(far.try_clone()?), queue.clone())?;
            let serve =
                move || super::serve(Arc::clone(&launched.debuggee), Some(launched), far, queue, &work);
            std::thread::Builder::new().name("stockade-debug".into()).spawn(serve).map(|_| near)
        };
        Self::begin(open().map_err(lost)?)
    }

    /// Attaches to the isolate that listens at `path`, and stops it.
    pub fn attach(path: &Path) -> Result<Self> {
        Self::begin(socket::connect(path)?)
    }

    /// Runs one command, and prints what it says on standard output. Returns whether more can follow.
    pub fn execute(&self, line: &str) -> Result<bool> {
        Ok(matches!(self.ask(&Request::Line(line.into()))?, Reply::Ready))
    }

    /// Where the last word of `line` starts, and what it could become.
    pub fn complete(&self, line: &str) -> (usize, Vec<String>) {
        match self.ask(&Request::Complete(line.into())) {
            Ok(Reply::Completions(start, words)) if line.is_char_boundary(start) => (start, words),
            _ => (0, Vec::new()),
        }
    }

    /// Stops the program, if a command on another thread is waiting for it.
    pub fn interrupt(&self) {
        let _ = wire::write(&mut *self.requests.lock(), &Request::Interrupt);
    }

    fn begin(stream: UnixStream) -> Result<Self> {
        let replies = Lock::new(BufReader::new(stream.try_clone().map_err(lost)?));
        let connection = Self { requests: Lock::new(stream), replies };
        connection.ask(&Request::Begin).map(|_| connection)
    }

    fn ask(&self, request: &Request) -> Result<Reply> {
        // A console that has gone has left its last words to read.
        let _ = wire::write(&mut *self.requests.lock(), request);
        loop {
            let Ok(Some(message)) = wire::read(&mut *self.replies.lock()) else {
                return print("[The host has ended]\n").map(|()| Reply::Over);
            };
            match serde_json::from_value(message).map_err(|cause| lost(cause.into()))? {
                Reply::Text(text) => print(&text)?,
                Reply::Failed(error) => return Err(error),
                reply => return Ok(reply),
            }
        }
    }
}

fn print(text: &str) -> Result<()> {
    let mut output = io::stdout().lock();
    let printed = output.write_all(text.as_bytes()).and_then(|()| output.flush());
    printed.map_err(|cause| format!("cannot write to standard output: {cause}"))
}

fn lost(cause: io::Error) -> String {
    format!("cannot talk to the debugger: {cause}")
}
