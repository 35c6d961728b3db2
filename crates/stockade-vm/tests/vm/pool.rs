//! What one tenant of a slot leaves for the next.

use stockade_image::layout::MAIN_STACK_SIZE;
use stockade_vm::{Isolate, Limits, Slots, Thread};

use crate::{call, code, module};

#[test]
fn a_native_stack_is_wiped_between_tenants() {
    // Returns what the top and the bottom of a large frame held, and leaves its argument there.
    let module = module(&[code!(
        "sub $100008, %rsp",
        "mov (%rsp), %rax",
        "or 100000(%rsp), %rax",
        "mov %rdi, (%rsp)",
        "mov %rdi, 100000(%rsp)",
        "add $100008, %rsp",
        "ret",
    )]);
    let slots = (0..3).map(|_| {
        let isolate =
            Isolate::from_template(module.clone(), &module.template().unwrap(), Limits::default()).unwrap();
        let mut thread = Thread::new(&isolate, Slots::default(), MAIN_STACK_SIZE).unwrap();
        assert_eq!([call(&mut thread, 5).unwrap(), call(&mut thread, 6).unwrap()], [0, 5]);
        isolate.memory().span(0, 0).unwrap().addr()
    });
    assert!(slots.collect::<Vec<_>>().chunk_by(PartialEq::eq).count() == 1, "the slot is reused");
}
