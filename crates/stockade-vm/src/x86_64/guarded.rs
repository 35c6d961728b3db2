//! Two pieces of host code that the signal handler can cut short.

use std::ffi::c_long;
use std::sync::atomic::AtomicU8;

use crate::BadAddress;

/// Copies bytes, and turns a fault into an error.
///
/// # Safety
/// Each range must either be valid for the access, or lie inside an isolate's reservation.
#[inline]
pub(crate) unsafe fn guarded_copy(into: *mut u8, from: *const u8, length: usize) -> Result<(), BadAddress> {
    // SAFETY: the caller vouches for the ranges, and loading a module installed the handler.
    if unsafe { stockade_copy(into, from, length) } { Ok(()) } else { Err(BadAddress) }
}

/// Makes a system call unless `flag` is set. A kick ends it with `EINTR`, even one that lands between
/// the test and the call, and although the kick restarts the host's own calls.
///
/// # Safety
/// As for the system call itself.
#[inline(always)]
pub(crate) unsafe fn interruptible_syscall(flag: &AtomicU8, number: c_long, arguments: [u64; 6]) -> i64 {
    let [a, b, c, d, e, f] = arguments;
    let result;
    // It goes there and back by jumps: after a system call, the kernel's mitigations make each `ret` miss.
    // SAFETY: the caller vouches for the call, and the routine changes only what `syscall` does.
    unsafe {
        std::arch::asm!(
            "lea 2f(%rip), %r12; jmp {}; 2:",
            sym stockade_syscall,
            inout("rax") number => result, inout("rcx") flag.as_ptr() => _, out("r11") _, out("r12") _,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            options(att_syntax, nostack),
        );
    }
    result
}

/// Where to go on after a fault at `address`, if that is part of a copy.
pub(super) fn recovery_from_fault(address: usize) -> Option<usize> {
    let failed = stockade_copy_failed as *const () as usize;
    (stockade_copy as *const () as usize..failed).contains(&address).then_some(failed)
}

/// Where to go on after a kick at `address`, if a system call has yet to finish there.
pub(super) fn recovery_from_kick(address: usize) -> Option<usize> {
    (stockade_syscall as *const () as usize..stockade_syscall_done as *const () as usize)
        .contains(&address)
        .then_some(stockade_syscall_interrupted as *const () as usize)
}

unsafe extern "C" {
    fn stockade_copy(into: *mut u8, from: *const u8, length: usize) -> bool;
    // The rest are labels, and no C functions.
    fn stockade_copy_failed();
    fn stockade_syscall();
    fn stockade_syscall_done();
    fn stockade_syscall_interrupted();
}

std::arch::global_asm!(
    r#"
.pushsection .text.stockade_guarded, "ax", @progbits
.irp name, copy,copy_failed,syscall,syscall_done,syscall_interrupted
.globl stockade_\name
.hidden stockade_\name
.endr

.p2align 5
stockade_copy:
    .cfi_startproc
    # Most copies are small structures, for which `rep movsb` starts too slowly.
    lea -8(%rdx), %rcx
    cmp $120, %rcx
    ja 2f
    xor %edx, %edx
1:  mov (%rsi,%rdx), %rax
    mov %rax, (%rdi,%rdx)
    add $8, %rdx
    cmp %rcx, %rdx
    jb 1b
    mov (%rsi,%rcx), %rax
    mov %rax, (%rdi,%rcx)
    mov $1, %eax
    ret
2:  cmp $8, %rdx
    jae 4f
3:  sub $1, %rdx
    jb 5f
    movzbl (%rsi,%rdx), %eax
    mov %al, (%rdi,%rdx)
    jmp 3b
4:  mov %rdx, %rcx
    rep movsb
5:  mov $1, %eax
    ret
stockade_copy_failed:
    xor %eax, %eax
    ret
    .cfi_endproc

stockade_syscall:
    .cfi_startproc
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %r12
    cmpb $0, (%rcx)
    jne stockade_syscall_interrupted
    syscall
stockade_syscall_done:
    jmp *%r12
stockade_syscall_interrupted:
    mov $-{interrupted}, %rax
    jmp *%r12
    .cfi_endproc
.popsection
"#,
    interrupted = const libc::EINTR,
    options(att_syntax),
);
