//! Tokens for the host's objects and closures.

use std::sync::{Arc, LazyLock};

use stockade::{Context, Handle, Isolate, Module, Pointer, TrapKind};

use crate::{call, fault_of, library};

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    library(
        "int value_of(void *);
         static void *kept;
         void keep(void *handle) { kept = handle; }
         int use_kept(void) { return value_of(kept); }
         int call_kept(int x) { return ((int (*)(int))kept)(x); }
         int read_kept(void) { return *(int *)kept; }",
    )
});

fn isolate() -> Isolate {
    let value_of = |context: &mut Context, handle: Handle| context.object::<i32>(handle).map(|value| *value);
    Isolate::builder(&MODULE).import("value_of", value_of).build().unwrap()
}

fn keep(isolate: &mut Isolate, handle: Handle) {
    call::<_, ()>(isolate, "keep", (handle,)).unwrap();
}

#[test]
fn a_bad_handle_traps() {
    let other = isolate();
    let makers: [&dyn Fn(&Isolate) -> Handle; 6] = [
        &|isolate| Some(isolate.handle(1)).filter(|&stale| isolate.release(stale).is_ok()).unwrap(),
        &|isolate| isolate.handle(1).pointer().offset(1 << 32).into(),
        &|isolate| isolate.handle(1).pointer().offset(8).into(),
        &|isolate| isolate.handle("another type"),
        &|_| other.handle(1),
        &|_| Pointer::NULL.into(),
    ];
    for make in makers {
        let mut isolate = isolate();
        let (before, bad, after) = (isolate.handle(5), make(&isolate), isolate.handle(6));
        for (handle, value) in [(before, 5), (after, 6)] {
            keep(&mut isolate, handle);
            assert_eq!(call::<_, i32>(&mut isolate, "use_kept", ()).unwrap(), value);
        }
        keep(&mut isolate, bad);
        assert_eq!(fault_of(call::<_, i32>(&mut isolate, "use_kept", ())), TrapKind::BadHandle);
    }
}

#[test]
fn only_a_live_closure_can_be_called_and_no_handle_can_be_read() {
    let mut isolate = isolate();
    let closure = isolate.callback(|x: i32| x + 1);
    keep(&mut isolate, closure);
    assert_eq!(call::<_, i32>(&mut isolate, "call_kept", (1,)).unwrap(), 2);
    isolate.release(closure).unwrap();
    assert_eq!(fault_of(call::<_, i32>(&mut isolate, "call_kept", (1,))), TrapKind::BadHandle);

    isolate.reset().unwrap();
    let object = isolate.handle(1);
    keep(&mut isolate, object);
    isolate.snapshot().unwrap();
    assert_eq!(fault_of(call::<_, i32>(&mut isolate, "call_kept", (1,))), TrapKind::BadFunctionPointer);
    isolate.reset().unwrap();
    assert!(matches!(fault_of(call::<_, i32>(&mut isolate, "read_kept", ())), TrapKind::MemoryFault { .. }));
}

#[test]
fn a_snapshot_keeps_its_handles_and_a_reset_drops_later_ones() {
    let (mut isolate, witness) = (isolate(), Arc::new(()));
    let saved = isolate.handle(7);
    keep(&mut isolate, saved);
    let mut clone = isolate.snapshot().unwrap().builder().build().unwrap();
    let later = isolate.handle(Arc::clone(&witness));
    isolate.release(saved).unwrap();
    assert_eq!(call::<_, i32>(&mut clone, "use_kept", ()).unwrap(), 7);
    assert_eq!(clone.type_of_handle(later), None);
    isolate.reset().unwrap();
    assert_eq!(call::<_, i32>(&mut isolate, "use_kept", ()).unwrap(), 7);
    assert_eq!(Arc::strong_count(&witness), 1);
}
