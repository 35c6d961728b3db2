//! The messages to the client. Any thread can send one, and waits while the client does not read.

use std::io::{self, Write};
use std::sync::Arc;

use serde_json::{Value as Json, json};
use stockade_vm::Lock;

use crate::{Result, wire};

/// The way to the client's debug console.
#[derive(Clone)]
pub struct Outbox(Arc<Lock<(u64, Box<dyn Write + Send>)>>);

/// Turns the bytes of one of the guest's streams into `output` events.
struct Stream {
    outbox: Outbox,
    category: &'static str,
    /// The start of a character whose end has yet to come.
    pending: Vec<u8>,
}

impl Outbox {
    /// For the guest's `stdout` or `stderr`.
    pub fn stream(&self, category: &'static str) -> impl Write + Send + 'static {
        Stream { outbox: self.clone(), category, pending: Vec::new() }
    }

    /// Shows a notice of the debugger's own.
    pub fn say(&self, text: &str) {
        self.event("output", json!({"category": "console", "output": text}));
    }

    pub(super) fn new(output: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Lock::new((0, Box::new(output)))))
    }

    pub(super) fn event(&self, name: &str, body: Json) {
        self.send(json!({"type": "event", "event": name, "body": body}));
    }

    pub(super) fn respond(&self, request: &Json, outcome: Result<Json>) {
        let (number, command) =
            (request["seq"].as_i64().unwrap_or(0), request["command"].as_str().unwrap_or(""));
        let (message, body) = match outcome {
            Ok(body) => (None, body),
            Err(message) => {
                // Braces in the format would name variables.
                let error = json!({"id": 1, "format": "{_text}", "variables": {"_text": message}, "showUser": command == "launch"});
                (Some(message), json!({"error": error}))
            }
        };
        self.send(json!({
            "type": "response", "request_seq": number, "command": command,
            "success": message.is_none(), "message": message, "body": body,
        }));
    }

    pub(super) fn send(&self, mut message: Json) {
        drop_nulls(&mut message);
        let (count, output) = &mut *self.0.lock();
        *count += 1;
        message["seq"] = (*count).into();
        // The reading side notices a client that has gone.
        let _ = wire::write(output, &message);
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend(bytes);
        let tail = self.pending.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_cut = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let rest = self.pending.split_off(self.pending.len() - if is_cut { tail.len() } else { 0 });
        let whole = std::mem::replace(&mut self.pending, rest);
        if !whole.is_empty() {
            self.outbox.event(
                "output",
                json!({"category": self.category, "output": String::from_utf8_lossy(&whole)}),
            );
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The protocol leaves out what is absent.
fn drop_nulls(json: &mut Json) {
    match json {
        Json::Object(fields) => {
            // Only this field says "none" by a null.
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
