//! The allow-list, prefixes and registers.

use stockade_image::abi::Marker;
use stockade_verifier::{Rule, verify_raw};

use crate::assembly::{accepts, rejects};

#[test]
fn accepts_what_compilers_and_inline_assembly_use() {
    accepts(&[
        "movabs $0x1122334455667788, %rax; imul $3, %rax, %rdx; cqo; idiv %rcx; shld $3, %rax, %rdx; setp %ah",
        "bswap %eax; cmovne %ax, %bx; movslq %eax, %rax; lahf; sahf; stc; cld; pushf; pop %rax",
        "popcnt %ax, %bx; lzcnt %eax, %eax; rep bsf %eax, %eax; crc32w %ax, %eax; movbe %gs:(%eax), %ecx",
        "pdep %rax, %rbx, %rcx; mulx %rax, %rbx, %rcx; adcx %rax, %rbx; blsr %eax, %eax; rorx $1, %eax, %eax",
        "lock xadd %eax, %gs:(%edi); lock cmpxchg16b %gs:(%edi); xchg %al, %gs:(%edi)",
        "pause; mfence; lfence; sfence; prefetcht0 %gs:(%eax); prefetchw %gs:(%eax); clflush %gs:(%eax)",
        "rdtsc; rdtscp; rdrand %rax; rdseed %ax; endbr64",
        "fldt %gs:(%eax); fsin; fcomip; fisttpl %gs:(%eax); fstsw %ax; fnstenv %gs:(%eax); fldcw %gs:(%eax)",
        "paddb %mm0, %mm1; emms; ldmxcsr %gs:(%eax); vstmxcsr %gs:(%eax)",
        "movsd %gs:(%eax), %xmm0; cmpltsd %xmm0, %xmm1; pcmpistri $0, %xmm0, %xmm1; extrq $1, $2, %xmm0",
        "aesenc %xmm0, %xmm1; sha256rnds2 %xmm1, %xmm2; pclmulqdq $0, %xmm0, %xmm1; gf2p8mulb %xmm0, %xmm1",
        "vfmadd231ps %ymm0, %ymm1, %ymm2; vcvtph2ps %xmm0, %ymm0; vzeroupper",
        "vpternlogd $1, %zmm31, %zmm1, %zmm2{%k1}{z}; kortestq %k0, %k1; vaddph %zmm0, %zmm1, %zmm2",
        "1: loop 1b; jrcxz 1b; int3",
        ".nops 11; .nops 7; nop; xchg %ax, %ax",
    ]);
}

#[test]
fn rejects_instructions_off_the_allow_list() {
    #[rustfmt::skip]
    rejects(Rule::ForbiddenInstruction, &[
        "syscall", "sysenter", "int $0x80", "int1", "hlt", "cli", "in %dx, %al", "rdmsr", "rdpmc", "vmcall",
        "cpuid", "xgetbv", "rdpid %rax", "sldt %eax", "sgdt %gs:(%eax)", "lsl %eax, %eax",
        "wrgsbase %rax", "wrfsbase %rax", "rdfsbase %rax", "swapgs", "wrpkru", "pop %gs", "lgs %gs:(%eax), %eax",
        "popf", "std", "enter $8, $0", "leave", "ret $8", "lretq", "iretq", "ljmp *%gs:(%eax)", "pushw $1",
        "rep movsb", "stosq", "lodsb %gs:(%esi), %al", "cmpsl", "xlat %gs:(%ebx)",
        "fxsave %gs:(%eax)", "xsave %gs:(%eax)", "xrstor %gs:(%eax)", "tilezero %tmm0", "ldtilecfg %gs:(%eax)",
        "clzero", "monitor", "movdir64b %gs:(%eax), %ecx", "1: xbegin 1b", "rdsspq %rax", "incsspq %rax",
        "ud0 %eax, %eax", "ud1 %edi, %edi", "ud1 2(%eax), %eax",
        ".byte 0x0f, 0x1a, 0x00", // a no-op that is reserved for later use
        ".byte 0x66, 0x63, 0xc0", // movsxd with 16 bits
    ]);
}

#[test]
fn markers_that_resume_need_a_next_instruction() {
    for marker in [Marker::StackOverflow, Marker::BadFunctionPointer, Marker::BadJump] {
        assert!(verify_raw(&marker.encoding()).is_ok());
    }
    for marker in [Marker::Cpuid, Marker::Xgetbv] {
        assert_eq!(verify_raw(&marker.encoding()).unwrap_err().rule, Rule::FallsOffEnd);
        assert!(verify_raw(&[&marker.encoding()[..], &[0xc3]].concat()).is_ok());
    }
}

#[test]
fn every_byte_of_a_function_decodes() {
    rejects(
        Rule::Undecodable,
        &[".byte 0x06", "ret; .byte 0x06", ".byte 0xf0, 0x90", ".fill 15, 1, 0x66; nop"],
    );
    // The immediate of this `mov` would lie in the next function.
    rejects(Rule::Undecodable, &["ret; .byte 0xb8; function1: .nops 4"]);
    rejects(Rule::ForbiddenInstruction, &["ret; syscall"]);
}

#[test]
fn prefixes_have_one_meaning() {
    accepts(&["rep ret", ".byte 0x3e; jne 1f; 1:", ".byte 0x65; mov %gs:(%eax), %eax"]);
    #[rustfmt::skip]
    rejects(Rule::Prefixes, &[
        ".byte 0x66, 0xe9, 0, 0, 0, 0", ".byte 0x66, 0x74, 0", ".byte 0x66; call start", ".byte 0x66, 0x48; ret",
        ".byte 0x65, 0x3e, 0x67, 0x8b, 0x00", ".byte 0x3e, 0x65, 0x67, 0x8b, 0x00", ".byte 0x64; mov %gs:(%eax), %eax",
        ".byte 0x48; mov %gs:(%eax), %eax", ".byte 0x48; mov %rax, %rbx",
        ".byte 0xf3; add %eax, %eax", "bnd ret", "xacquire lock incl %gs:(%eax)",
        ".byte 0xf2; movss %xmm0, %xmm1", ".byte 0x66; movss %xmm0, %xmm1",
    ]);
}

#[test]
fn system_registers_are_out_of_bounds() {
    rejects(
        Rule::SystemRegister,
        &["mov %eax, %gs", "mov %eax, %ss", "mov %fs, %eax", "mov %cr0, %rax", "mov %rax, %dr7"],
    );
}
