// Panics unwind: destructors run in order, payloads arrive, and locks are poisoned.
//@ levels: 0 2
//@ bitcode

use std::hint::black_box;
use std::sync::Mutex;
use std::{panic, thread};

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

fn descend(depth: u32) -> u32 {
    let _noisy = Noisy(depth);
    if depth == 0 { 1 / black_box(depth) } else { descend(depth - 1) + 1 }
}

fn main() {
    panic::set_hook(Box::new(|info| println!("hook: {:?}", info.payload_as_str())));
    println!("{}", panic::catch_unwind(|| descend(2)).is_err());

    let payload = panic::catch_unwind(|| {
        let inner = panic::catch_unwind(|| panic::panic_any(7_u128 << 100)).unwrap_err();
        panic::resume_unwind(inner)
    });
    println!("{:?}", payload.unwrap_err().downcast_ref::<u128>());

    let shared = Mutex::new(vec![3, 1, 2]);
    let sort = || shared.lock().unwrap().sort_by(|_, _| panic!("no order after {} tries", black_box(1)));
    println!("{}", thread::scope(|scope| scope.spawn(sort).join().is_err()));
    println!("{:?}", shared.lock().unwrap_err().into_inner().len());
}
