; Aggregates that do not fit in registers, as arguments and results: only hand-written IR and rustc have them.
;@ levels: 0 2

target triple = "x86_64-unknown-linux-gnu"

%five = type { i64, i64, i64, i64, i64 }

@format = private constant [16 x i8] c"%ld %ld %g %ld\0A\00"

declare i32 @printf(ptr, ...)

define %five @spread(i64 %x) noinline {
  %double = mul i64 %x, 2
  %first = insertvalue %five zeroinitializer, i64 %x, 0
  %both = insertvalue %five %first, i64 %double, 4
  ret %five %both
}

define { [6 x double], i256 } @gather(%five %a, %five %b) noinline {
  %last = extractvalue %five %b, 4
  %first = extractvalue %five %a, 0
  %fraction = sitofp i64 %last to double
  %wide = zext i64 %first to i256
  %high = shl i256 %wide, 190
  %partial = insertvalue { [6 x double], i256 } zeroinitializer, double %fraction, 0, 5
  %whole = insertvalue { [6 x double], i256 } %partial, i256 %high, 1
  ret { [6 x double], i256 } %whole
}

define i32 @main(i32 %count) {
  %wide_count = sext i32 %count to i64
  %seed = add i64 %wide_count, 20
  %five = call %five @spread(i64 %seed)
  %first = extractvalue %five %five, 0
  %last = extractvalue %five %five, 4
  %result = call { [6 x double], i256 } @gather(%five %five, %five %five)
  %fraction = extractvalue { [6 x double], i256 } %result, 0, 5
  %high = extractvalue { [6 x double], i256 } %result, 1
  %shifted = lshr i256 %high, 188
  %low = trunc i256 %shifted to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %first, i64 %last, double %fraction, i64 %low)
  ret i32 0
}
