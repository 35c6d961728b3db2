; Each kind of guest access gets %gs and 32-bit addressing. Constants of the code do not.
@counter = global i32 0
@per_thread = thread_local global i32 0

define i32 @indexed(ptr %base, i64 %index) {
  %at = getelementptr i32, ptr %base, i64 %index
  %value = load i32, ptr %at
  ret i32 %value
}

define void @globals(i32 %value) {
  store i32 %value, ptr @counter
  store i32 %value, ptr @per_thread
  fence seq_cst
  ret void
}

define double @constant(double %value) {
  %product = fmul double %value, 1.5
  ret double %product
}

define i1 @atomic_bit(ptr %word, i32 %position) {
  %bit = shl i32 1, %position
  %old = atomicrmw or ptr %word, i32 %bit seq_cst
  %masked = and i32 %old, %bit
  %was_set = icmp ne i32 %masked, 0
  ret i1 %was_set
}
