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
    .else
    mov {x87_area}(%rbx), %rcx
    test %rcx, %rcx
    jz 1f
    # Only a return with results has anything on the x87 stack.
    fnstsw %ax
    test $0x3800, %eax
    jz 1f
    fxsave64 (%rcx)
1:
    .endif
    emms
2:
.endm

# Clears the state that only some modules can see. Changes %rax, %rcx and %rdx.
.macro prepare_for_guest
    cmpb $0, {usage}(%rbx)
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

# Points %gs at the memory of the machine in a register. The rare case runs at `detour`. Changes %rax.
.macro check_base machine, detour
    rdgsbase %rax
    cmp {memory_base}(\machine), %rax
    jne \detour
\detour\()_done:
.endm

.macro set_base machine, detour
\detour:
    mov {memory_base}(\machine), %rax
    wrgsbase %rax
    jmp \detour\()_done
.endm

# Does what the entry skipped for a plain function, as a signal handler of the guest's may now run.
# Changes %rax, %rcx, %rdx, %r10 and %r11.
.macro stop_being_plain
    load_activation %r10
    cmpb $0, {is_plain}(%r10)
    je 9f
    movb $0, {is_plain}(%r10)
    mov %rbx, %r11
    mov {machine}(%r10), %rbx
    prepare_for_guest
    mov %r11, %rbx
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    xorps %xmm\n, %xmm\n
    .endr
    xor %ecx, %ecx
    xor %edx, %edx
9:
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
    .cfi_def_cfa_offset 32
    .cfi_offset %rbp, -16
    .cfi_offset %rbx, -24
.endm

.pushsection .text.stockade_crossing, "ax", @progbits
.p2align 6
# The arguments and results are in their own registers. %r11 has the target, %r12 the machine, %r13 the
# activation and %r14 the native stack. Of the registers that C keeps, this keeps only %rbx and %rbp.
# %rcx comes back as one if the function returned, and as zero if the host departed. Either way the
# host thread then has no activation.
symbol stockade_enter
    .cfi_startproc
    .irp register, rbp,rbx
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    sub $8, %rsp
    describe_host_frame
    # Written only if it differs. In a loop of calls it does not, and the return need not wait for a store.
    mov stockade_thread_block@GOTTPOFF(%rip), %r10
    cmp %fs:{block_host_stack}(%r10), %rsp
    jne .Lnote_host_stack
.Lhost_stack_noted:
    check_base %r12, .Lbase_at_entry
    cmpb $0, {is_plain}(%r13)
    je .Lprepare_entry
.Lenter:
    .cfi_remember_state
    mov %r14, %rsp
    .cfi_undefined %rip
    .irp register, eax,ebx,ebp,r10d,r12d,r13d,r14d,r15d
    xor %\register, %\register
    .endr
    call *%r11
    mov stockade_thread_block@GOTTPOFF(%rip), %rsi
    mov %fs:{block_host_stack}(%rsi), %rsp
    mov %fs:{block_activation}(%rsi), %rdi
    .cfi_restore_state
    cmpb $0, {is_plain}(%rdi)
    je .Lprepare_exit
.Lreturned:
    mov $1, %ecx
.Lreturn_to_host:
    movq $0, %fs:{block_activation}(%rsi)
    .cfi_remember_state
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    .irp register, rbx,rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_restore_state
.Lprepare_entry:
    mov %r12, %rbx
    mov %rcx, %rbp
    mov %rdx, %r15
    prepare_for_guest
    .irp n, 8,9,10,11,12,13,14,15
    xorps %xmm\n, %xmm\n
    .endr
    mov %rbp, %rcx
    mov %r15, %rdx
    jmp .Lenter
.Lprepare_exit:
    mov {machine}(%rdi), %rbx
    mov %rax, %r8
    mov %rdx, %r9
    prepare_for_host
    mov %r8, %rax
    mov %r9, %rdx
    jmp .Lreturned
.Lnote_host_stack:
    mov %rsp, %fs:{block_host_stack}(%r10)
    jmp .Lhost_stack_noted
    set_base %r12, .Lbase_at_entry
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
    mov stockade_thread_block@GOTTPOFF(%rip), %rcx
    mov %fs:{block_host_stack}(%rcx), %rsp
    .cfi_restore_state
    mov %r10, %rbp
    mov %eax, %esi
    mov {machine}(%rbp), %rbx
    prepare_for_host
    mov %rbp, %rdi
    call *{serve}(%rbp)
    mov stockade_thread_block@GOTTPOFF(%rip), %rsi
    movzbl %al, %ecx
    test %ecx, %ecx
    jz .Lreturn_to_host
    # The host may have entered a guest meanwhile; with coroutines of its own, it may not even have left.
    cmp %fs:{block_host_stack}(%rsi), %rsp
    jne .Lbecome_innermost
    cmp %fs:{block_activation}(%rsi), %rbp
    jne .Lbecome_innermost
.Lis_innermost:
    check_base %rbx, .Lbase_at_gate
    prepare_for_guest
    # By halves, as the host stored them: a wider load would wait for the stores to retire.
    .irp n, 0,1
    movq {context}+{vector}+16*\n(%rbp), %xmm\n
    movhps {context}+{vector}+16*\n+8(%rbp), %xmm\n
    .endr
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
.Lbecome_innermost:
    mov %rsp, %fs:{block_host_stack}(%rsi)
    mov %rbp, %fs:{block_activation}(%rsi)
    jmp .Lis_innermost
    set_base %rbx, .Lbase_at_gate
    .cfi_endproc
.size stockade_gate, . - stockade_gate

# The signal handler sends a guest here when its native stack has no room for the registers.
symbol stockade_overflow
    stop_being_plain
    mov ${overflowed}, %eax
    jmp stockade_gate
.size stockade_overflow, . - stockade_overflow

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
    stop_being_plain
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

.irp name, load_activation,exchange_float_control,prepare_for_guest,prepare_for_host,check_base,set_base,stop_being_plain,symbol,describe_host_frame,find_xsave_area
.purgem \name
.endr
