through_pointer:
    movq %gs:(%edi), %r11
    testl $__stockade_function_mask, %r11d
    jne .Ltrap.1
    jmpq *1073741824(%r11d)
.Ltrap.1:
    .byte 15, 185, 193
table:
    movl %gs:(%edi), %eax
    cmpq $3, %rax
    ja .LBB1_2
    cmpq $4, %rax
    jae .Ltrap.2
    jmpq *.LJTI1_0(,%rax,8)
.LBB1_3:
    jmp zero
.LBB1_5:
    jmp two
.LBB1_6:
    jmp three
.LBB1_4:
    jmp one
.LBB1_2:
    retq
.Ltrap.2:
    .byte 15, 185, 194
.LJTI1_0:
    .quad .LBB1_3
    .quad .LBB1_4
    .quad .LBB1_5
    .quad .LBB1_6
