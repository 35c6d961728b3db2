; The IR parses, but a value is used before it exists.
;@ status: 125
;@ stderr: invalid-ir.ll
;@ stderr: not valid
;@ sandbox-only
define i32 @main() {
  %early = add i32 %late, 1
  %late = add i32 1, 1
  ret i32 %early
}
