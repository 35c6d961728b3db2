; Packing the chosen lanes of a vector, which only some processors do in one instruction.
;@ options: --cpu x86-64
@chosen = global i8 10
@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %byte = load volatile i8, ptr @chosen
  %nibble = trunc i8 %byte to i4
  %mask = bitcast i4 %nibble to <4 x i1>
  %packed = call <4 x i32> @llvm.experimental.vector.compress(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i1> %mask, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)
  %a = extractelement <4 x i32> %packed, i32 0
  %b = extractelement <4 x i32> %packed, i32 1
  %c = extractelement <4 x i32> %packed, i32 2
  %d = extractelement <4 x i32> %packed, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret i32 0
}
