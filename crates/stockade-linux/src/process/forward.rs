//! Passing the host's signals on to a guest that stands in for the whole process.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::thread::futex;

use super::Process;

const FORWARDED: [c_int; 6] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGWINCH, libc::SIGHUP, libc::SIGUSR1, libc::SIGUSR2];

/// A handler may not take locks, so it hands each signal to a thread, as a bit of this futex.
static PENDING: AtomicU32 = AtomicU32::new(0);

/// From now on, sends `process` the signals with which users and terminals steer a program. Those that
/// the host ignores, as under `nohup`, stay ignored.
///
/// This replaces the host's own handlers, and keeps `process` for ever, so it is for a command and not
/// for a library.
pub fn forward_signals(process: &Arc<Process>) -> io::Result<()> {
    let process = Arc::clone(process);
    std::thread::Builder::new().name("stockade-signal".into()).spawn(move || relay(&process))?;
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

fn relay(process: &Process) -> ! {
    // While two threads share a table of descriptors, the kernel counts references and takes a lock on
    // each use of one, which adds a third to a small system call.
    // SAFETY: this empties only the thread's own copy of the table. The thread uses no descriptor, and
    // never drops the process that owns some.
    unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) };
    loop {
        let _ = futex::wait(&PENDING, futex::Flags::PRIVATE, 0, None);
        let pending = PENDING.swap(0, Ordering::Relaxed);
        for signal in FORWARDED.into_iter().filter(|signal| pending >> signal & 1 != 0) {
            process.send_signal(signal);
        }
    }
}

extern "C" fn handle(signal: c_int) {
    PENDING.fetch_or(1 << signal, Ordering::Relaxed);
    // This leaves `errno` alone.
    let _ = futex::wake(&PENDING, futex::Flags::PRIVATE, 1);
}
