shared_bytes:
    pushq %rbx
    movq %fs:1398033152, %rbx
    addq $-64, %rbx
    cmpq %fs:1398033160, %rbx
    jl .LBB0_1
    movq %rbx, %fs:1398033152
    movq %rbx, %rdi
    callq use
    movq %rbx, %rdi
    callq use
    addq $64, %rbx
    movq %rbx, %fs:1398033152
    xorl %edi, %edi
    popq %rbx
    jmp use
.LBB0_1:
    ud2
seventh_argument:
    movq %fs:1398033152, %rax
    incq %gs:(%eax)
    jmp seven
