use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use stockade_vm::TrapKind;

use crate::{call, code, thread, trap_of};

#[test]
fn a_later_handler_gets_the_signals_of_the_host_and_none_of_a_guest() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: c_int) {
        CALLS.fetch_add(1, SeqCst);
    }
    let (mut first, mut second) = (thread(&[code!("int3")]), thread(&[code!("int3")]));
    let handler = count as *const () as usize;
    // SAFETY: the handler only counts.
    unsafe {
        assert_eq!(libc::signal(libc::SIGTRAP, handler), libc::SIG_DFL);
        assert_eq!(trap_of(call(&mut first, 0)), TrapKind::Breakpoint);
        assert_eq!(CALLS.load(SeqCst), 0);
        libc::raise(libc::SIGTRAP);
        assert_eq!(CALLS.load(SeqCst), 1);
        assert_eq!(libc::signal(libc::SIGTRAP, libc::SIG_DFL), handler);
    }
    assert_eq!(trap_of(call(&mut second, 0)), TrapKind::Breakpoint);
}

#[test]
fn a_later_handler_stays_off_the_stack_of_a_guest() {
    extern "C" fn ignore(_: c_int) {}
    let _thread = thread(&[code!("ret")]);
    // SAFETY: the handler does nothing, and all zeroes are an action.
    unsafe {
        libc::signal(libc::SIGRTMAX(), ignore as *const () as usize);
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGRTMAX(), std::ptr::null(), &mut action);
        assert_eq!(action.sa_sigaction, ignore as *const () as usize);
        assert_ne!(action.sa_flags & libc::SA_ONSTACK, 0);
    }
}
