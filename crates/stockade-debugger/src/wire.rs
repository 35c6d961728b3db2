//! JSON messages, each after a `Content-Length` header, and the queue in which a session gets its work.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::Sender;

use serde::Serialize;
use serde_json::Value as Json;

use crate::Ending;
use crate::engine::Event;

const MAX_HEADER_LINE: u64 = 1024;
const MAX_MESSAGE_SIZE: u64 = 64 << 20;

/// What a session deals with, one at a time.
pub enum Work {
    /// From the client.
    Message(Json),
    /// The client is gone, or sent what no later message can be told from.
    Hangup(Option<io::Error>),
    Event(Event),
    /// A launched program has ended.
    Ended(Ending),
}

/// `None` at the end of the input. A body that is not JSON reads as null.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Json>> {
    let invalid = |what| io::Error::new(io::ErrorKind::InvalidData, what);
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(MAX_HEADER_LINE).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                let size = value.trim().parse().ok().filter(|&size| size <= MAX_MESSAGE_SIZE);
                length =
                    Some(size.ok_or_else(|| invalid("a Content-Length must be a number of at most 64 MiB"))?);
            }
            Some((name, _)) if name.chars().all(|it| it.is_ascii_alphabetic() || it == '-') => {}
            _ if !line.trim().is_empty() => {
                return Err(invalid("each message must start with a Content-Length header"));
            }
            _ if let Some(length) = length => {
                let mut body = Vec::new();
                input.take(length).read_to_end(&mut body)?;
                return Ok(Some(serde_json::from_slice(&body).unwrap_or_default()));
            }
            _ => {}
        }
    }
}

pub fn write(output: &mut dyn Write, message: &impl Serialize) -> io::Result<()> {
    let body = serde_json::to_string(message)?;
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    output.flush()
}

/// Reads messages into `queue`, on a thread of its own.
pub fn feed(mut input: impl BufRead + Send + 'static, queue: Sender<Work>) -> io::Result<()> {
    let pump = move || {
        let error = loop {
            match read(&mut input) {
                Ok(Some(message)) => drop(queue.send(Work::Message(message))),
                end => break end.err(),
            }
        };
        let _ = queue.send(Work::Hangup(error));
    };
    std::thread::Builder::new().name("stockade-debug".into()).spawn(pump).map(drop)
}
