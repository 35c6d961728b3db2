# Entry to the guest and exit from it. `crossing.rs` supplies the offsets, and says who calls what.

# Loads the innermost activation of this host thread.
.macro load_activation register
    mov stockade_thread_block@GOTTPOFF(%rip), \register
    mov %fs:{block_activation}(\register), \register
.endm

# Exchanges the floating-point controls with those in the machine at %rbx, and empties the x87 stack.
# The x87 exception flags travel in %mxcsr, where fetestexcept finds them as well. If an unmasked x87
# exception is pending, this faults, and the signal handler clears it. Changes %rax, %rcx and %rdx.
.macro exchange_float_control clear_registers
    testb ${uses_mxcsr}, {usage}(%rbx)
    jz 2f
    stmxcsr {scratch}(%rbx)
    mov {scratch}(%rbx), %ecx
    mov {other_mxcsr}(%rbx), %edx
    fnstsw %ax
    and $0x3f, %eax
    jz 1f
    fnclex
1:  or %ecx, %eax
    cmp %ecx, %edx
    je 1f
    ldmxcsr {other_mxcsr}(%rbx)
1:  mov %eax, {other_mxcsr}(%rbx)
2:  testb ${uses_x87}, {usage}(%rbx)
    jz 2f
    fnstcw {scratch}(%rbx)
    movzwl {scratch}(%rbx), %eax
    .if \clear_registers
    # fnstenv would show where the host's last x87 instruction and its operand lie.
    testb ${uses_x87_environment}, {usage}(%rbx)
    jz 1f
    fninit
    jmp 4f
    .endif
1:  cmp {other_x87}(%rbx), %eax
    je 1f
4:  fldcw {other_x87}(%rbx)
    mov %eax, {other_x87}(%rbx)
1:
    .if \clear_registers
    .irp n, 0,1,2,3,4,5,6,7
    pxor %mm\n, %mm\n
    .endr
    .endif
    emms
2:
.endm

# Sets %gs, and clears the state that only some modules can see. Changes %rax, %rcx and %rdx.
.macro prepare_for_guest
    rdgsbase %rax
    mov {memory_base}(%rbx), %rcx
    cmp %rax, %rcx
    je 1f
    wrgsbase %rcx
1:  cmpb $0, {usage}(%rbx)
    je 3f
    exchange_float_control 1
    testb ${uses_wide_vectors}, {usage}(%rbx)
    jz 1f
    vzeroupper
1:  testb ${uses_high_vectors}, {usage}(%rbx)
    jz 1f
    .irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    vpxord %xmm\n, %xmm\n, %xmm\n
    .endr
1:  testb ${uses_masks}, {usage}(%rbx)
    jz 3f
    .irp n, 0,1,2,3,4,5,6,7
    kxorw %k\n, %k\n, %k\n
    .endr
3:
.endm

.macro prepare_for_host
    cmpb $0, {usage}(%rbx)
    je 3f
    exchange_float_control 0
    testb ${uses_wide_vectors}, {usage}(%rbx)
    jz 3f
    vzeroupper
3:
.endm

.macro symbol name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
.endm

# The frame that stockade_enter leaves on the host's stack. The gate runs on it too, so the host's
# backtraces pass over the guest.
.macro describe_host_frame
    .cfi_def_cfa_offset 64
    .cfi_offset %rbp, -16
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    .cfi_offset %r14, -48
    .cfi_offset %r15, -56
.endm

.pushsection .text.stockade_crossing, "ax", @progbits
.p2align 6
symbol stockade_enter
    .cfi_startproc
    .irp register, rbp,rbx,r12,r13,r14,r15,rsi
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    describe_host_frame
    mov %rsp, {host_stack}(%rdi)
    mov {machine}(%rdi), %rbx
    mov %rdx, %r11
    mov %rcx, %r10
    prepare_for_guest
    .irp n, 0,1,2,3,4,5,6,7
    movups {vector}+16*\n(%rsi), %xmm\n
    .endr
    .irp n, 8,9,10,11,12,13,14,15
    xorps %xmm\n, %xmm\n
    .endr
    mov {integer}(%rsi), %rdi
    mov {integer}+16(%rsi), %rdx
    mov {integer}+24(%rsi), %rcx
    mov {integer}+32(%rsi), %r8
    mov {integer}+40(%rsi), %r9
    mov {integer}+8(%rsi), %rsi
    .cfi_remember_state
    mov %r10, %rsp
    .cfi_undefined %rip
    .irp register, eax,ebx,ebp,r10d,r12d,r13d,r14d,r15d
    xor %\register, %\register
    .endr
    call *%r11
    load_activation %rdi
    mov {host_stack}(%rdi), %rsp
    .cfi_restore_state
    mov (%rsp), %rsi
    mov %rax, {integer}(%rsi)
    mov %rdx, {integer}+8(%rsi)
    movups %xmm0, {vector}(%rsi)
    movups %xmm1, {vector}+16(%rsi)
    mov {machine}(%rdi), %rbx
    prepare_for_host
.Lreturn_to_host:
    .irp register, rsi,r15,r14,r13,r12,rbx,rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_endproc
.size stockade_enter, . - stockade_enter

# %eax holds the number of the gate. Nothing here uses the native stack, which may be full.
.p2align 6
symbol stockade_gate
    .cfi_startproc
    describe_host_frame
    .cfi_remember_state
    .cfi_undefined %rip
    load_activation %r10
    .set .Lat, {context}+{integer}
    .irp register, rdi,rsi,rdx,rcx,r8,r9
    mov %\register, .Lat(%r10)
    .set .Lat, .Lat+8
    .endr
    .irp n, 0,1,2,3,4,5,6,7
    movups %xmm\n, {context}+{vector}+16*\n(%r10)
    .endr
    .set .Lat, {saved}
    .irp register, rbx,rbp,r12,r13,r14,r15
    mov %\register, .Lat(%r10)
    .set .Lat, .Lat+8
    .endr
    mov %r11, {callee_pointer}(%r10)
    mov %rsp, {stack}(%r10)
    movq $0, {results}(%r10)
    movq $0, {results}+8(%r10)
    mov {host_stack}(%r10), %rsp
    .cfi_restore_state
    mov %r10, %rbp
    mov %eax, %esi
    mov {machine}(%rbp), %rbx
    prepare_for_host
    mov %rbp, %rdi
    call *{serve}(%rbp)
    test %al, %al
    jz .Lreturn_to_host
    # A host with coroutines of its own may have entered another guest meanwhile, and not yet left it.
    mov stockade_thread_block@GOTTPOFF(%rip), %rax
    mov %rbp, %fs:{block_activation}(%rax)
    prepare_for_guest
    movups {context}+{vector}(%rbp), %xmm0
    movups {context}+{vector}+16(%rbp), %xmm1
    .irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15
    xorps %xmm\n, %xmm\n
    .endr
    mov {results}(%rbp), %rax
    mov {results}+8(%rbp), %rdx
    mov {context}+{integer}(%rbp), %rdi
    mov {context}+{integer}+8(%rbp), %rsi
    mov {stack}(%rbp), %rsp
    .cfi_undefined %rip
    mov {saved}(%rbp), %rbx
    .irp n, 12,13,14,15
    mov {saved}+8*(\n-10)(%rbp), %r\n
    .endr
    mov {saved}+8(%rbp), %rbp
    .irp register, ecx,r8d,r9d,r10d,r11d
    xor %\register, %\register
    .endr
    ret
    .cfi_endproc
.size stockade_gate, . - stockade_gate

# Leaves the aligned xsave area in %rcx, the mask in %edx:%eax and the activation in %r10.
.macro find_xsave_area
    load_activation %r10
    mov {machine}(%r10), %rax
    mov {components}(%rax), %eax
    xor %edx, %edx
    lea 63(%rsp), %rcx
    and $-64, %rcx
.endm

# The signal handler has pushed the address of the interrupted instruction, and checked the room.
# This completes an `Interruption`, and then looks like a call to a gate from stockade_resume's stub.
symbol stockade_interrupt
    pushfq
    .irp register, r11,r10,r9,r8,rdi,rsi,rdx,rcx,rax,r15,r14,r13,r12,rbp,rbx
    push %\register
    .endr
    sub ${xsave_size}, %rsp
    find_xsave_area
    # xsave leaves most of its header as it was, and xrstor refuses stale bits there.
    .irp n, 0,1,2,3,4,5,6,7
    mov %rdx, 512+8*\n(%rcx)
    .endr
    xsave64 (%rcx)
    # The last x87 instruction and its operand may be the host's.
    mov %rdx, 8(%rcx)
    mov %rdx, 16(%rcx)
    push {resume_stub}(%r10)
    xor %ecx, %ecx
    mov ${interrupted}, %eax
    jmp stockade_gate
.size stockade_interrupt, . - stockade_interrupt

symbol stockade_resume
    find_xsave_area
    xrstor64 (%rcx)
    add ${xsave_size}, %rsp
    .irp register, rbx,rbp,r12,r13,r14,r15,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11
    pop %\register
    .endr
    popfq
    ret
.size stockade_resume, . - stockade_resume
symbol stockade_crossing_end
.popsection

.irp name, load_activation,exchange_float_control,prepare_for_guest,prepare_for_host,symbol,describe_host_frame,find_xsave_area
.purgem \name
.endr
