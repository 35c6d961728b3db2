//! The few requests that a guest can make of the host's terminal.
//!
//! It can read the size and change the modes, as editors do. It cannot type (`TIOCSTI`), resize, or change
//! the line discipline or the foreground job, and the modes return to the host's when it ends.

use std::sync::{Arc, Mutex};

use rustix::termios::{self, QueueSelector};

use super::OpenFile;
use crate::errno::{Errno, Result};
use crate::host::{self, TerminalSettings};
use crate::lock;
use crate::process::Task;

/// The settings of each stream from before the guest first changed them.
#[derive(Default)]
pub struct SavedTerminals(Mutex<Vec<(Arc<OpenFile>, TerminalSettings)>>);

impl SavedTerminals {
    pub fn restore(&self) {
        // Two streams can be one terminal, so the oldest settings go last.
        for (file, settings) in lock(&self.0).drain(..).rev() {
            file.host().map(|terminal| host::set_terminal_settings(terminal, &settings));
        }
    }
}

pub fn control(task: &Task, file: &Arc<OpenFile>, request: u64, argument: u64) -> Result {
    let terminal = file.host().ok_or(Errno::NOTTY)?;
    match request {
        libc::TIOCGWINSZ => {
            let size = termios::tcgetwinsize(terminal)?;
            task.put(argument, &[size.ws_row, size.ws_col, size.ws_xpixel, size.ws_ypixel])?;
        }
        libc::TCGETS => task.put(argument, &host::terminal_settings(terminal)?)?,
        // These do not wait for output to drain, which a stopped terminal could hold up for ever.
        libc::TCSETS | libc::TCSETSW | libc::TCSETSF => {
            let (before, settings) = (host::terminal_settings(terminal)?, task.get(argument)?);
            let mut saved = lock(&task.linux().terminals.0);
            if !saved.iter().any(|(other, _)| Arc::ptr_eq(other, file)) {
                saved.push((file.clone(), before));
            }
            if request == libc::TCSETSF {
                termios::tcflush(terminal, QueueSelector::IFlush)?;
            }
            host::set_terminal_settings(terminal, &settings)?;
        }
        libc::TCFLSH if argument as i32 != libc::TCOFLUSH => {
            termios::tcflush(terminal, QueueSelector::IFlush)?
        }
        libc::TCFLSH | libc::TCSBRK if termios::isatty(terminal) => {}
        libc::TIOCGPGRP | libc::TIOCGSID if termios::isatty(terminal) => {
            task.put(argument, &task.process_id())?
        }
        _ => return Err(Errno::NOTTY),
    }
    Ok(0)
}
