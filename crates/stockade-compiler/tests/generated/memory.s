indexed:
    movl %gs:(%edi,%esi,4), %eax
    retq
globals:
    movl %edi, %gs:counter(,%eiz,1)
    movq %fs:1398033168, %rax
    movl %edi, %gs:per_thread@TPOFF(%eax)
    lock
    orq $0, %fs:1398033160
    retq
.LCPI2_0:
    .quad 0x3ff8000000000000
constant:
    vmulsd .LCPI2_0(%rip), %xmm0, %xmm0
    retq
atomic_bit:
    movl $1, %eax
    shlxl %esi, %eax, %ecx
    movl %gs:(%edi), %eax
.LBB3_1:
    movl %eax, %edx
    orl %ecx, %edx
    lock
    cmpxchgl %edx, %gs:(%edi)
    jne .LBB3_1
    testl %ecx, %eax
    setne %al
    retq
counter:
per_thread:
