; Names and sections that would mean something to an assembler stay names.
;@ levels: 0 2
;@ sandbox-only
@".incbin \22x\22" = global i32 40, section "odd\0A.byte 1"
@"caf\C3\A9" = thread_local global i32 1
@"%rax" = private global i32 1
declare i32 @printf(ptr, ...)
@"1 format" = constant [4 x i8] c"%d\0A\00"

define i32 @"f\0A.byte 15, 5"() noinline section ".text\0Asyscall" {
  %first = load volatile i32, ptr @".incbin \22x\22"
  %second = load volatile i32, ptr @"caf\C3\A9"
  %third = load volatile i32, ptr @"%rax"
  %partial = add i32 %first, %second
  %sum = add i32 %partial, %third
  ret i32 %sum
}

define i32 @main() {
  %sum = call i32 @"f\0A.byte 15, 5"()
  call i32 (ptr, ...) @printf(ptr @"1 format", i32 %sum)
  ret i32 0
}
