//! The host's own handlers for the signals that we take. They stand behind ours, whenever they come.
//!
//! A crash reporter that stood in front would end the process at a guest's fault. So the host's calls of
//! `sigaction` and `signal` come here, and it sees what it would see without us. All of this runs in signal
//! handlers too, so it takes no lock and no memory.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU64};

use libc::{SIG_DFL, SIG_IGN, sighandler_t, siginfo_t};

use super::redirect::{Redirection, redirect};
use super::signals::{HANDLED_SIGNALS, KICK};

/// The flags that are remembered, each as one bit above the handler's address.
const FLAGS: [c_int; 5] =
    [libc::SA_SIGINFO, libc::SA_RESETHAND, libc::SA_NODEFER, libc::SA_RESTART, libc::SA_ONSTACK];
const FIRST_FLAG_BIT: usize = 59;

/// What the host asked for.
struct Action {
    handler_and_flags: AtomicU64,
    mask: AtomicU64,
}

static ACTIONS: [Action; HANDLED_SIGNALS.len()] =
    [const { Action { handler_and_flags: AtomicU64::new(0), mask: AtomicU64::new(0) } }; _];
/// Whose actions these are. The child of a `vfork` shares them, but has signals of its own.
static PROCESS: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" {
    /// The C library's `sigaction`, under a name that is not redirected.
    fn __sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
}

/// Puts `handler` in front of the host's handlers. Call it once.
///
/// # Safety
/// `handler` must have the signature for `SA_SIGINFO`.
pub(super) unsafe fn take_signals(handler: sighandler_t) {
    adopt_process();
    for signal in 1..=libc::SIGRTMAX() {
        let mut action = action_of(SIG_DFL, 0);
        // SAFETY: this only reads. A number that the C library refuses keeps the default.
        unsafe { __sigaction(signal, std::ptr::null(), &mut action) };
        if let Some(recorded) = recorded(signal) {
            recorded.replace(Some(&action));
            // The handler that we pass a fault on to may leave by `longjmp`.
            let mode = if signal == KICK { libc::SA_RESTART } else { libc::SA_NODEFER };
            action = action_of(handler, libc::SA_SIGINFO | mode);
        } else if matches!(action.sa_sigaction, SIG_DFL | SIG_IGN) {
            continue;
        }
        // SAFETY: the handler is either ours or unchanged.
        unsafe { install(signal, &action, std::ptr::null_mut()) };
    }
}

/// Brings the calls of each library that is loaded by now here.
pub(super) fn watch_later_handlers() {
    redirect(&[
        Redirection { name: c"sigaction", replacement: sigaction as *const () as usize },
        Redirection { name: c"signal", replacement: bsd_signal as *const () as usize },
        Redirection { name: c"__sysv_signal", replacement: system_v_signal as *const () as usize },
    ]);
}

pub(super) fn adopt_process() {
    PROCESS.store(std::process::id().cast_signed(), SeqCst);
}

/// Does what would have happened without our handler.
///
/// # Safety
/// The arguments must be those of a signal handler.
pub(super) unsafe fn pass_on(signal: c_int, information: *mut siginfo_t, context: *mut c_void) {
    let Some(recorded) = recorded(signal) else { return };
    let (action, default) = (recorded.replace(None), action_of(SIG_DFL, 0));
    // SAFETY: the host installed the function with the signature that its flags say. The kernel restores
    // the mask when our handler returns.
    unsafe {
        match action.sa_sigaction {
            SIG_DFL | SIG_IGN if signal == KICK => {}
            SIG_IGN if (*information).si_code <= 0 => {}
            SIG_DFL | SIG_IGN => {
                __sigaction(signal, &default, std::ptr::null_mut());
                // A fault comes again by itself, and then leaves a truthful core file.
                if (*information).si_code <= 0 || signal == libc::SIGTRAP {
                    libc::raise(signal);
                }
            }
            handler => {
                if action.sa_flags & libc::SA_RESETHAND != 0 {
                    recorded.replace(Some(&default));
                }
                libc::pthread_sigmask(libc::SIG_BLOCK, &action.sa_mask, std::ptr::null_mut());
                if action.sa_flags & libc::SA_SIGINFO != 0 {
                    type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
                    std::mem::transmute::<usize, Handler>(handler)(signal, information, context);
                } else {
                    std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
                }
            }
        }
    }
}

impl Action {
    /// Returns what was there.
    fn replace(&self, new: Option<&libc::sigaction>) -> libc::sigaction {
        let bits = || FLAGS.into_iter().zip(FIRST_FLAG_BIT..);
        let (word, mask) = match new {
            None => (self.handler_and_flags.load(SeqCst), self.mask.load(SeqCst)),
            Some(new) => {
                let flags: u64 = bits().map(|(flag, bit)| u64::from(new.sa_flags & flag != 0) << bit).sum();
                // SAFETY: the kernel's 64 signals are the first word of a set.
                let mask = unsafe { (&raw const new.sa_mask).cast::<u64>().read() };
                (
                    self.handler_and_flags.swap(new.sa_sigaction as u64 | flags, SeqCst),
                    self.mask.swap(mask, SeqCst),
                )
            }
        };
        let flags = bits().filter(|(_, bit)| word >> bit & 1 != 0).fold(0, |flags, (flag, _)| flags | flag);
        let mut old = action_of(word as usize & ((1 << FIRST_FLAG_BIT) - 1), flags);
        // SAFETY: as above.
        unsafe { (&raw mut old.sa_mask).cast::<u64>().write(mask) };
        old
    }
}

fn recorded(signal: c_int) -> Option<&'static Action> {
    HANDLED_SIGNALS.iter().position(|&handled| handled == signal).map(|index| &ACTIONS[index])
}

fn action_of(handler: sighandler_t, flags: c_int) -> libc::sigaction {
    // SAFETY: all zeroes are the default action.
    libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..unsafe { std::mem::zeroed() } }
}

/// Without `SA_ONSTACK`, a handler would run on a guest's native stack, and leave the host's data there.
unsafe fn install(signal: c_int, new: &libc::sigaction, old: *mut libc::sigaction) -> c_int {
    let new = libc::sigaction { sa_flags: new.sa_flags | libc::SA_ONSTACK, ..*new };
    // SAFETY: the caller vouches for the handler and for `old`.
    unsafe { __sigaction(signal, &new, old) }
}

unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: each pointer is null or valid, as for the C library's function.
    unsafe {
        let new = new.as_ref().copied();
        match (recorded(signal).filter(|_| PROCESS.load(SeqCst) == libc::getpid()), new) {
            (Some(recorded), _) => {
                let previous = recorded.replace(new.as_ref());
                if !old.is_null() {
                    old.write(previous);
                }
                0
            }
            (None, Some(new)) => install(signal, &new, old),
            (None, None) => __sigaction(signal, std::ptr::null(), old),
        }
    }
}

unsafe extern "C" fn bsd_signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller vouches for the handler.
    unsafe { set_handler(signal, handler, libc::SA_RESTART) }
}

unsafe extern "C" fn system_v_signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller vouches for the handler.
    unsafe { set_handler(signal, handler, libc::SA_RESETHAND | libc::SA_NODEFER) }
}

unsafe fn set_handler(signal: c_int, handler: sighandler_t, flags: c_int) -> sighandler_t {
    let mut old = action_of(libc::SIG_ERR, 0);
    // SAFETY: the caller vouches for the handler. A failure leaves `old` as it is.
    unsafe { sigaction(signal, &action_of(handler, flags), &mut old) };
    old.sa_sigaction
}
