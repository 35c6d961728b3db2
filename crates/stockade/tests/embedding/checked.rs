//! The host's reads and writes for a checked guest.

use stockade::{Checks, Compiler, Context, Isolate, Module, Pointer, TrapKind};

use crate::{assert_fails_with, call, fault_of};

const GUEST: &str = "#include <stdlib.h>\n\
    void show(const char *, size_t), fill(char *, size_t);\n\
    void pass(int writes, size_t size) { char *block = calloc(1, 13); writes ? fill(block, size) : show(block, size); }\n\
    void pass_freed(void) { char *block = malloc(5);\n\
    free(block);\n\
    show(block, 1); }\n\
    int element(const char *bytes, int index) { return bytes[index]; }\n";

#[test]
fn the_host_stays_inside_the_guests_objects() {
    let compiler = Compiler::new().stream("guest.c", GUEST.as_bytes(), None).unwrap();
    let module = Module::new(compiler.as_library().checks(Checks::Memory).compile().unwrap()).unwrap();
    let start = || {
        let show =
            |context: &mut Context, bytes: Pointer, size: usize| context.read_bytes(bytes, size).map(drop);
        let fill = |context: &mut Context, bytes: Pointer, size: usize| context.write(bytes, &vec![1; size]);
        Isolate::builder(&module).import("show", show).import("fill", fill).build().unwrap()
    };
    let pass = |writes: i32, size: usize| call::<_, ()>(&mut start(), "pass", (writes, size));
    pass(0, 13).unwrap();
    pass(1, 13).unwrap();
    assert_eq!(fault_of(pass(0, 14)), TrapKind::Finding);
    assert_fails_with(pass(0, 14), "read of 14 bytes, 0 bytes past a heap block of 13 bytes");
    assert_fails_with(pass(1, 14), "write of 14 bytes, 0 bytes past a heap block of 13 bytes");
    assert_fails_with(call::<_, ()>(&mut start(), "pass_freed", ()), "freed at <stdin>:5");

    let mut isolate = start();
    let block = isolate.copy_in(&[1, 2, 3]).unwrap();
    assert_eq!(call::<_, i32>(&mut isolate, "element", (block, 2)).unwrap(), 3);
    let finding = "0 bytes past a heap block of 3 bytes; allocated by the host";
    assert_fails_with(call::<_, i32>(&mut isolate, "element", (block, 3)), finding);
}
