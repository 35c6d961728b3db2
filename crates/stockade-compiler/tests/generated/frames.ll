; Objects live on the guest stack. Two that are never alive together share their bytes.
declare void @use(ptr)
declare i64 @seven(i64, i64, i64, i64, i64, i64, i64)

define void @shared_bytes() {
  %first = alloca [64 x i8]
  %second = alloca [64 x i8]
  call void @llvm.lifetime.start(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end(ptr %first)
  call void @llvm.lifetime.start(ptr %second)
  call void @use(ptr %second)
  call void @llvm.lifetime.end(ptr %second)
  tail call void @use(ptr null)
  ret void
}

define i64 @seventh_argument(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) {
  %next = add i64 %g, 1
  %result = musttail call i64 @seven(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %next)
  ret i64 %result
}
