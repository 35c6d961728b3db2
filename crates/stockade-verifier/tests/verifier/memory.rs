//! Memory operands and the stack pointer.

use stockade_verifier::Rule;

use crate::assembly::{accepts, rejects};

#[test]
fn guest_memory_needs_gs_and_32_bit_addressing() {
    accepts(&[
        "mov %rax, %gs:-8(%r9d,%ecx,8); mov %gs:(%esp), %eax; mov %gs:8(%eip), %eax; addr32 mov %gs:16, %ecx",
        ".byte 0x65, 0x67, 0xa1; .long 16",
        "push %gs:(%eax); pop %gs:(%eax)",
        "vpgatherdd %ymm0, %gs:(%eax,%ymm1,4), %ymm2; vpscatterqq %zmm0, %gs:(%eax,%zmm1,8){%k1}",
        "gs addr32 maskmovdqu %xmm0, %xmm1; gs addr32 maskmovq %mm0, %mm1",
        "lea (%rax,%rcx), %rdx; lea -8(%rsp,%rax), %rax; lea start(%rip), %rax; nopl 8(%rax)",
    ]);
    #[rustfmt::skip]
    rejects(Rule::UnconfinedMemory, &[
        "mov (%rax), %eax", "mov (%eax), %eax", "mov %gs:(%rax), %eax", "mov %gs:16, %ecx", "mov 16, %ecx",
        "movabs %gs:0x100000000, %eax", "mov %gs:8(%rip), %eax", "mov 8(%eip), %eax", "mov %fs:(%eax), %eax",
        "push (%rax)", "push %rax; pop (%rax)", "prefetcht0 (%rax)", "push %rax; mov (%rbp), %eax",
        "push %rax; mov (%rsp,%rax), %al", "push %rax; mov (%esp), %al",
        "push %rax; mov %gs:(%rsp), %al", "push %rax; mov %fs:(%rsp), %al",
        "vpgatherdd %ymm0, %gs:(%rax,%ymm1,4), %ymm2", "push %rax; vpgatherdd %ymm0, (%rsp,%ymm1), %ymm2",
        "maskmovdqu %xmm0, %xmm1", "gs maskmovdqu %xmm0, %xmm1", "addr32 vmaskmovdqu %xmm0, %xmm1",
    ]);
}

#[test]
fn a_bit_test_on_memory_has_no_register_offset() {
    accepts(&["bt %rax, %rcx; lock btsl $3, %gs:(%eax); push %rax; btrq $63, (%rsp)"]);
    rejects(
        Rule::BitOffset,
        &["bt %rax, %gs:(%ecx)", "lock bts %eax, %gs:(%ecx)", "push %rax; btc %rax, (%rsp)"],
    );
}

#[test]
fn stack_slots_lie_inside_the_frame() {
    accepts(&[
        "sub $16, %rsp; mov %rax, 8(%rsp); movups %xmm0, (%rsp); fstpt 6(%rsp); vaddps 12(%rsp){1to16}, %zmm0, %zmm0",
        "sub $128, %rsp; vmovups %zmm0, 64(%rsp)",
        "push %rax; push (%rsp); pop (%rsp)",
    ]);
    #[rustfmt::skip]
    rejects(Rule::OutsideFrame, &[
        "mov (%rsp), %rax", "mov %al, -1(%rsp)", "push (%rsp)", "push %rax; pop (%rsp)",
        "sub $16, %rsp; mov %rax, 9(%rsp)", "sub $16, %rsp; fstpt 7(%rsp)", "sub $24, %rsp; fnstenv (%rsp)",
        "sub $127, %rsp; vmovups %zmm0, 64(%rsp)", "push %rax; mov 0x7fffffff(%rsp), %al",
    ]);
}

#[test]
fn constants_are_only_read() {
    accepts(&["vmovups CONSTANTS(%rip), %zmm0; cmpb $1, CONSTANTS+63(%rip); push CONSTANTS+56(%rip)"]);
    #[rustfmt::skip]
    rejects(Rule::OutsideConstants, &[
        "mov CONSTANTS-1(%rip), %al", "mov CONSTANTS+61(%rip), %eax", "mov start(%rip), %al", "mov GATE0(%rip), %al",
        "mov %al, CONSTANTS(%rip)", "incl CONSTANTS(%rip)", "xchg %eax, CONSTANTS(%rip)",
        "vmovups %zmm0, CONSTANTS(%rip){%k1}", "push %rax; pop CONSTANTS(%rip)",
    ]);
}

#[test]
fn fs_reaches_only_the_thread_slots() {
    accepts(&["mov %fs:SLOTS, %rax; subq $16, %fs:SLOTS; cmp %fs:SLOTS+8, %rax; mov %fs:SLOTS+20, %eax"]);
    #[rustfmt::skip]
    rejects(Rule::OutsideThreadSlot, &[
        "mov %fs:0, %rax", "mov %fs:SLOTS-1, %al", "mov %fs:SLOTS+24, %al", "mov %fs:SLOTS+4, %rax",
        "movups %fs:SLOTS+16, %xmm0", "movabs %fs:SLOTS, %rax",
    ]);
    rejects(
        Rule::UnconfinedMemory,
        &["mov %fs:SLOTS(%rax), %rax", "mov %fs:SLOTS(,%rax,8), %rax", "addr32 mov %fs:SLOTS, %rcx"],
    );
}

#[test]
fn the_stack_pointer_moves_by_constants() {
    accepts(&[
        "sub $8, %rsp; add $-128, %rsp; lea -1000(%rsp), %rsp; sub $-128, %rsp; add $1008, %rsp; ret",
        "mov %rsp, %rbp; cmp %rax, %rsp; push %rsp",
    ]);
    #[rustfmt::skip]
    rejects(Rule::StackPointerWrite, &[
        "mov %rbp, %rsp", "sub %rax, %rsp", "and $-32, %rsp", "sub $8, %esp", "mov $0, %spl", "inc %sp",
        "lea 8(%rbp), %rsp", "lea (%rsp,%rax), %rsp", "lea -8(%esp), %rsp", "push %rax; pop %rsp",
        "xchg %rsp, %rax", "xchg %rcx, %rsp", "xadd %rsp, %rax", "cmove %rax, %rsp", "mulx %rax, %rsp, %rcx",
        "movq %xmm0, %rsp", "kmovq %k0, %rsp", "rdrand %rsp", "cmpxchg %rax, %rsp",
    ]);
}

#[test]
fn a_frame_is_smaller_than_the_guard() {
    accepts(&["sub $0x40000, %rsp"]);
    #[rustfmt::skip]
    rejects(Rule::FrameSize, &[
        "sub $0x40001, %rsp", "sub $0x40000, %rsp; push %rbx", "pop %rax", "add $1, %rsp", "add $-0x80000000, %rsp",
    ]);
}
