; Operations for which LLVM's back end would use a temporary on the native stack.
;@ levels: 0 2
@format = private constant [10 x i8] c"%lld %.4f\00"
@line = private constant [2 x i8] c"\0A\00"
@three = global i32 3
@seventy = global i32 70
declare i32 @printf(ptr, ...)

define void @show(i64 %whole, double %real) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %whole, double %real)
  call i32 (ptr, ...) @printf(ptr @line)
  ret void
}

define i32 @main() {
  %index = load volatile i32, ptr @three
  %amount = load volatile i32, ptr @seventy
  %real = sitofp i32 %index to double

  %changed = insertelement <5 x i64> <i64 1, i64 2, i64 3, i64 4, i64 5>, i64 40, i32 %index
  %element = extractelement <5 x i64> %changed, i32 %index
  %lane = extractelement <4 x double> <double 0.5, double 1.5, double 2.5, double 3.5>, i32 %index
  call void @show(i64 %element, double %lane)

  %bits = insertelement <8 x i1> zeroinitializer, i1 true, i32 %index
  %byte = bitcast <8 x i1> %bits to i8
  %mask = zext i8 %byte to i64
  call void @show(i64 %mask, double 0.0)

  %wide_amount = zext i32 %amount to i256
  %left = shl i256 -12345, %wide_amount
  %right = ashr i256 %left, %wide_amount
  %rotated = call i256 @llvm.fshr(i256 %right, i256 %left, i256 %wide_amount)
  %quotient = sdiv i256 %rotated, %wide_amount
  %low = trunc i256 %quotient to i64
  %converted = sitofp i256 %right to double
  call void @show(i64 %low, double %converted)

  %parts = call { double, i32 } @llvm.frexp(double %real)
  %fraction = extractvalue { double, i32 } %parts, 0
  %exponent = extractvalue { double, i32 } %parts, 1
  %wide_exponent = sext i32 %exponent to i64
  call void @show(i64 %wide_exponent, double %fraction)

  %angles = insertelement <2 x double> zeroinitializer, double %real, i32 1
  %both = call { <2 x double>, <2 x double> } @llvm.sincos(<2 x double> %angles)
  %cosines = extractvalue { <2 x double>, <2 x double> } %both, 1
  %cosine = extractelement <2 x double> %cosines, i32 1
  %sine = call double @llvm.sin(double %real)
  %again = call double @llvm.cos(double %real)
  %sum = fadd double %sine, %again
  call void @show(i64 0, double %cosine)
  call void @show(i64 0, double %sum)

  %extended = fpext double %real to x86_fp80
  %power = call x86_fp80 @llvm.powi(x86_fp80 %extended, i32 %amount)
  %whole = fptoui x86_fp80 %power to i128
  %high = lshr i128 %whole, 64
  %high_word = trunc i128 %high to i64
  %remainder = frem x86_fp80 %power, 0xK4001E000000000000000
  %narrowed = fptrunc x86_fp80 %remainder to double
  call void @show(i64 %high_word, double %narrowed)
  ret i32 0
}
