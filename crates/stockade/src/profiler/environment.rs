//! Profiles a host that was not changed, as its environment asks.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;

use super::{ProfileFile, Profiler};
use crate::{Error, Module, Result};

const PROFILE_VARIABLE: &str = "STOCKADE_PROFILE";
const PERF_MAP_VARIABLE: &str = "STOCKADE_PERF_MAP";
/// These usually end a process without its exit handlers.
const ENDING_SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

static REQUEST: OnceLock<Result<Option<Request>>> = OnceLock::new();
static CAUGHT_SIGNAL: AtomicI32 = AtomicI32::new(0);

struct Request {
    profiler: Profiler,
    file: ProfileFile,
    /// The child of a `fork` must not write over its parent's profile.
    process: u32,
}

/// Call for each new module.
pub(crate) fn watch_module(module: &Module) -> Result<()> {
    REQUEST
        .get_or_init(start)
        .as_ref()
        .map_err(|error| Error::Host(format!("{PROFILE_VARIABLE}: {error}")))?;
    match std::env::var_os(PERF_MAP_VARIABLE) {
        Some(value) if !value.is_empty() && value != "0" => module.write_perf_map(),
        _ => Ok(()),
    }
}

fn start() -> Result<Option<Request>> {
    let Some(name) = std::env::var_os(PROFILE_VARIABLE).filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    let process = std::process::id();
    let name =
        name.to_str().map_or_else(|| name.clone(), |name| name.replace("%p", &process.to_string()).into());
    let file = ProfileFile::new(name)?;
    let profiler = Profiler::start()?;
    // SAFETY: the function has the right signature, and this library is never unloaded.
    unsafe { libc::atexit(write_profile) };
    write_before_ending_signals()?;
    Ok(Some(Request { profiler, file, process }))
}

extern "C" fn write_profile() {
    if let Some(Ok(Some(request))) = REQUEST.get()
        && request.process == std::process::id()
        && let Err(error) = request.file.write(&request.profiler.snapshot())
    {
        eprintln!("stockade: {error}");
    }
}

/// Holds the first such signal back until the profile is written, then gives the host its own actions again.
fn write_before_ending_signals() -> Result<()> {
    const POLLING_INTERVAL: Duration = Duration::from_millis(20);
    static ORIGINAL: OnceLock<(u32, [libc::sigaction; 2])> = OnceLock::new();

    extern "C" fn catch(signal: c_int) {
        // SAFETY: it has no preconditions, and a signal handler may call it.
        if ORIGINAL.get().is_some_and(|(process, _)| *process == unsafe { libc::getpid() } as u32) {
            CAUGHT_SIGNAL.store(signal, SeqCst);
        } else {
            // The child of a `fork` has no thread that would pass it on.
            pass_on(signal);
        }
    }
    fn pass_on(signal: c_int) {
        for (number, action) in
            ENDING_SIGNALS.into_iter().zip(ORIGINAL.get().into_iter().flat_map(|(_, actions)| actions))
        {
            if exchange_action(number, None).sa_sigaction == catch as *const () as usize {
                exchange_action(number, Some(action));
            }
        }
        // SAFETY: this only sends the process a signal that it has just had.
        unsafe { libc::kill(libc::getpid(), signal) };
    }

    let wait = || {
        while CAUGHT_SIGNAL.load(SeqCst) == 0 {
            std::thread::sleep(POLLING_INTERVAL);
        }
        write_profile();
        pass_on(CAUGHT_SIGNAL.load(SeqCst));
    };
    std::thread::Builder::new()
        .name("stockade-ending".into())
        .spawn(wait)
        .map_err(|cause| Error::new(Error::Host, cause))?;
    let (_, original) = ORIGINAL
        .get_or_init(|| (std::process::id(), ENDING_SIGNALS.map(|signal| exchange_action(signal, None))));
    for (signal, old) in
        ENDING_SIGNALS.into_iter().zip(original).filter(|(_, old)| old.sa_sigaction != libc::SIG_IGN)
    {
        let action = libc::sigaction {
            sa_sigaction: catch as *const () as usize,
            sa_flags: libc::SA_ONSTACK | libc::SA_RESTART,
            ..*old
        };
        exchange_action(signal, Some(&action));
    }
    Ok(())
}

fn exchange_action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeroes are a valid action. A new one is the host's own, or has a handler that fits its flags.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(signal, new.map_or(std::ptr::null(), std::ptr::from_ref), &mut old);
        old
    }
}
