//! What a library has printed during a call: whether any of it may wait in the guest's buffers, and what
//! it said before it aborted.

use std::ffi::c_long;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use stockade_vm::Lock;

use super::library::Owner;
use super::task::GuestThread;
use super::{Process, Task};

/// Room for a Rust panic, and for the backtrace that follows it.
const MAX_LAST_WORDS: usize = 32 << 10;
/// The C library writes two pieces at a time.
const MAX_PIECES: u64 = 8;

#[derive(Default)]
pub(super) struct OutputWatch {
    /// Counts the times that output began. A flag would let one thread return while another still flushes.
    begun: AtomicU64,
    flushed: AtomicU64,
    last_words: Lock<Vec<u8>>,
}

impl Process {
    /// The number to pass to [`GuestThread::note_flush`], if the guest has printed since the last one.
    #[inline]
    pub fn unflushed_output(&self) -> Option<u64> {
        Some(self.output.begun.load(Relaxed)).filter(|&begun| begun != self.output.flushed.load(Acquire))
    }

    /// The end of what the thread that aborted wrote to its standard error, in its last call.
    pub fn last_words(&self) -> Vec<u8> {
        self.output.last_words.lock().clone()
    }
}

impl GuestThread {
    /// Records that the guest has emptied its buffers, at the end of a call.
    pub fn note_flush(&mut self, output: u64) {
        self.process.output.flushed.fetch_max(output, Release);
        self.state.error_output.clear();
    }
}

impl Task<'_> {
    pub(super) fn note_output(&self) {
        self.process.output.begun.fetch_add(1, Relaxed);
    }

    /// Looks at a system call before it is made.
    #[inline]
    pub(super) fn watch_output(&mut self, number: u64, [a, b, c, ..]: [u64; 6]) {
        const ABORT: u64 = libc::SIGABRT as u64;
        match (number as c_long, a, b) {
            (libc::SYS_write, 2, _) => self.keep_error_output(b, c),
            (libc::SYS_writev, 2, _) => {
                for index in 0..c.min(MAX_PIECES) {
                    let [start, length] = self.get(b.wrapping_add(16 * index)).unwrap_or([0_u64; 2]);
                    self.keep_error_output(start, length);
                }
            }
            (libc::SYS_tkill, _, ABORT) if !self.thread.error_output.is_empty() => {
                *self.process.output.last_words.lock() = std::mem::take(&mut self.thread.error_output);
            }
            _ => {}
        }
    }

    fn keep_error_output(&mut self, start: u64, length: u64) {
        if !self.process.is_library {
            return;
        }
        let (memory, kept) = (self.memory(), &mut self.thread.error_output);
        if kept.len() > 2 * MAX_LAST_WORDS {
            kept.drain(..kept.len() - MAX_LAST_WORDS);
        }
        let known = kept.len();
        kept.resize(known + (length as usize).min(MAX_LAST_WORDS), 0);
        if kept.get_mut(known..).is_none_or(|more| memory.read(start, more).is_err()) {
            kept.truncate(known);
        }
        // So the end of this call comes to forget it.
        if !matches!(self.thread.owner, Owner::Guest) {
            self.note_output();
        }
    }
}
