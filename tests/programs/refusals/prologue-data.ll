; Prologue data would put raw bytes among the code.
;@ status: 125
;@ stderr: cannot confine function `main`
;@ stderr: prologue
;@ sandbox-only
define i32 @main() prologue i16 1295 {
  ret i32 0
}
