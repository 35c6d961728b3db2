//! Ends in the way that its argument names, on a second thread. Tests find lines by their comments.

use std::arch::asm;
use std::cell::Cell;
use std::hint::black_box;

thread_local!(static VISITS: Cell<i32> = const { Cell::new(0) });
static CONSTANT: i32 = 1;

fn dive(depth: u64) -> u64 {
    if black_box(false) { 0 } else { black_box(dive(depth + 1)) }
}

#[inline]
fn inner(how: &str) {
    let at = |address: usize| black_box(address as *mut i32);
    // SAFETY: none, on purpose.
    unsafe {
        match how {
            "null" => *at(0) = 1,                                          // null
            "unmapped" => _ = black_box(*at(1 << 30)),                     // unmapped
            "constant" => *black_box(&raw const CONSTANT).cast_mut() = 2,  // constant
            "overflow" => _ = black_box(dive(0)),                          // overflow
            "pointer" => std::mem::transmute::<_, fn()>(at(0x123456))(),   // pointer
            "division" => asm!("div eax", inout("ax") 0 => _, out("dx") _), // division
            "trap" => asm!("ud2"),                                         // trap
            "breakpoint" => asm!("int3"),                                  // breakpoint
            "abort" => std::process::abort(),                              // abort
            _ => while black_box(true) {},                                 // timeout
        }
    }
}

fn outer(how: &str) {
    VISITS.set(42);
    inner(how); // outer
    black_box(VISITS.get());
}

fn main() {
    let how = std::env::args().next_back().unwrap();
    std::thread::spawn(move || outer(&how)).join().unwrap(); // main
}
