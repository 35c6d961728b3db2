//! Shows warnings and, on a terminal, one line about a compile that takes a while.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use stockade::Event;

/// A compile that ends sooner shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const REDRAW_INTERVAL: Duration = Duration::from_millis(250);
/// A line that wraps cannot be erased.
const MAX_STEP_LENGTH: usize = 56;
const ERASE_LINE: &str = "\r\x1b[K";

/// Dropping it erases the line.
#[derive(Default)]
pub struct Progress {
    /// Starts with the first event, so that a cached program pays nothing. `None` off a terminal.
    display: OnceLock<Option<(Sender<Message>, JoinHandle<()>)>>,
}

enum Message {
    Step(String),
    Warning(String),
}

impl Progress {
    pub fn report(&self, event: Event) {
        match (self.display.get_or_init(start_display), event) {
            (Some((sender, _)), Event::Step(step)) => drop(sender.send(Message::Step(step.into()))),
            (Some((sender, _)), Event::Warning(text)) => drop(sender.send(Message::Warning(text.into()))),
            (None, Event::Step(_)) => {}
            (None, Event::Warning(text)) => crate::print_error_line(text),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(Some((sender, thread))) = self.display.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn start_display() -> Option<(Sender<Message>, JoinHandle<()>)> {
    if !io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
        return None;
    }
    let (sender, receiver) = mpsc::channel();
    Some((sender, thread::Builder::new().spawn(move || display(&receiver)).ok()?))
}

fn display(messages: &Receiver<Message>) {
    let start = Instant::now();
    let mut step = String::new();
    let mut erase = "";
    let write = |text: &str| drop(io::stderr().write_all(text.as_bytes()));
    loop {
        match messages.recv_timeout(REDRAW_INTERVAL) {
            Ok(Message::Step(next)) => step = next,
            Ok(Message::Warning(text)) => write(&format!("{erase}{text}\n")),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return write(erase),
        }
        if start.elapsed() >= DELAY {
            erase = ERASE_LINE;
            write(&format!("{erase}stockade: {step:.MAX_STEP_LENGTH$} ({} s)", start.elapsed().as_secs()));
        }
    }
}
