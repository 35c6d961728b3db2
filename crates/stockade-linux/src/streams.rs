//! Where a guest's standard streams lead.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use crate::lock;

/// Standard input, output and error.
#[derive(Clone)]
pub struct Streams {
    /// Descriptor 0.
    pub input: Input,
    /// Descriptor 1.
    pub output: Output,
    /// Descriptor 2.
    pub error: Output,
}

/// What a guest reads.
#[derive(Clone)]
pub enum Input {
    /// The host's standard input.
    Inherit,
    /// Nothing.
    Empty,
    /// These bytes.
    Bytes(Arc<[u8]>),
    /// What the reader gives. A deadline cannot interrupt it.
    Reader(Arc<Mutex<dyn Read + Send>>),
}

/// Where a guest's writes go.
#[derive(Clone)]
pub enum Output {
    /// The host's stream of the same number.
    Inherit,
    /// Nowhere.
    Discard,
    /// Into memory.
    Capture(Capture),
    /// To the writer, which is flushed each time. A deadline cannot interrupt it.
    Writer(Arc<Mutex<dyn Write + Send>>),
}

/// A bounded buffer for a guest's output. Clones share it. When it is full, writes fail with `ENOSPC`.
#[derive(Clone, Debug)]
pub struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    limit: usize,
}

impl Streams {
    /// The host's own three streams.
    pub fn inherit() -> Self {
        Self { input: Input::Inherit, output: Output::Inherit, error: Output::Inherit }
    }
}

impl Capture {
    /// A buffer that holds up to `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { bytes: Arc::default(), limit }
    }

    /// Removes and returns what has been written.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut lock(&self.bytes))
    }
}

impl Write for Capture {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let mut bytes = lock(&self.bytes);
        let count = more.len().min(self.limit.saturating_sub(bytes.len()));
        if count == 0 && !more.is_empty() {
            return Err(io::Error::from_raw_os_error(libc::ENOSPC));
        }
        bytes.extend(more.iter().take(count));
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
