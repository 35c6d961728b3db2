//! What a profiler needs to know about a system call.

use stockade_vm::{Caller, Meter};
use syscalls::Sysno;

/// The gate through which a guest makes all its system calls.
pub const SYSTEM_CALL_SERVICE: &str = "syscall";

/// Which call a guest makes that has come through that gate.
#[inline]
pub fn system_call_number(caller: &Caller) -> u32 {
    let [[selector, _], ..] = caller.arguments().vector;
    selector as u32
}

/// Linux's name for it.
pub fn system_call_name(number: u32) -> Option<&'static str> {
    Sysno::new(number as usize).map(|call| call.name())
}

/// Counts what the kernel itself copied to or from guest memory, for a call that returned `result`.
#[cold]
pub(crate) fn count_transfer(number: u64, result: u64) {
    use Sysno::*;
    let reads = [read, readv, pread64, preadv, preadv2, recvfrom, recvmsg];
    let writes = [write, writev, pwrite64, pwritev, pwritev2, sendto, sendmsg];
    if Sysno::new(number as usize).is_some_and(|call| reads.contains(&call) || writes.contains(&call)) {
        Meter::count_copy(result as usize);
    }
}
