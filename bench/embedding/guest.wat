;; guest.c, for Wasmtime.
(module
  (import "env" "tick" (func $tick (param i32) (result i32)))
  (memory 1)

  (func (export "add") (param $a i32) (param $b i32) (result i32)
    (i32.add (local.get $a) (local.get $b)))

  (func (export "add_reals") (param $a f64) (param $b f64) (result f64)
    (f64.add (local.get $a) (local.get $b)))

  (func (export "call_out") (param $count i32) (result i32) (local $x i32)
    (if (local.get $count)
      (then
        (loop $again
          (local.set $x (call $tick (local.get $x)))
          (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))))
    (local.get $x))

  (func (export "write_pages") (param $value i32) (result i32)
    (i32.add (i32.load8_s (i32.const 0)) (i32.add (i32.load8_s (i32.const 4096)) (i32.load8_s (i32.const 8192))))
    (i32.store8 (i32.const 0) (local.get $value))
    (i32.store8 (i32.const 4096) (local.get $value))
    (i32.store8 (i32.const 8192) (local.get $value))))
