//! Passing the host's signals on to a guest that stands in for the whole process.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use super::Process;

const FORWARDED: [c_int; 6] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGWINCH, libc::SIGHUP, libc::SIGUSR1, libc::SIGUSR2];

/// A handler may not take locks, so it hands each signal to a thread through this pipe.
static PIPE: AtomicI32 = AtomicI32::new(-1);

/// From now on, sends `process` the signals with which users and terminals steer a program. Those that
/// the host ignores, as under `nohup`, stay ignored.
///
/// This replaces the host's own handlers, so it is for a command and not for a library.
pub fn forward_signals(process: &Arc<Process>) -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    let process = Arc::downgrade(process);
    std::thread::Builder::new().name("stockade-signal".into()).spawn(move || {
        let mut signal = [0];
        while reader.read_exact(&mut signal).is_ok() {
            process.upgrade().inspect(|process| process.send_signal(u8::from_ne_bytes(signal).into()));
        }
    })?;
    PIPE.store(writer.into_raw_fd(), Ordering::Release);
    for signal in FORWARDED {
        // SAFETY: the structure is valid, and the handler has the signature for its flags.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = handle as *const () as usize;
                action.sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
    Ok(())
}

extern "C" fn handle(signal: c_int) {
    // SAFETY: the pipe is never closed.
    let pipe = unsafe { std::os::fd::BorrowedFd::borrow_raw(PIPE.load(Ordering::Acquire)) };
    // This leaves `errno` alone. A full pipe already holds more signals than anyone waits for.
    let _ = rustix::io::write(pipe, &[signal as u8]);
}
