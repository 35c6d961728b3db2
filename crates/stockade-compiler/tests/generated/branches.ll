; Indirect calls and jump tables become the checked sequences.
declare void @zero()
declare void @one()
declare void @two()
declare void @three()

define void @through_pointer(ptr %holder) {
  %function = load ptr, ptr %holder
  tail call void %function()
  ret void
}

define void @table(ptr %holder) {
  %choice = load i32, ptr %holder
  switch i32 %choice, label %other [i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %d]
other:
  ret void
a:
  tail call void @zero()
  ret void
b:
  tail call void @one()
  ret void
c:
  tail call void @two()
  ret void
d:
  tail call void @three()
  ret void
}
