//! Snapshots, and the slots that tenants take turns in.

use std::sync::LazyLock;

use stockade::{Access, Isolate, Module, Pointer};

use crate::{assert_fails_with, call, library, start};

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    library(
        "#define _GNU_SOURCE
         #include <fenv.h>
         #include <signal.h>
         #include <stdio.h>
         #include <stdlib.h>
         #include <string.h>
         #include <sys/mman.h>
         #include <unistd.h>
         const char constant[8192] = {1};
         char initialised[8192] = {2}, zeroed[1 << 20];
         static _Thread_local char own;
         static FILE *file;
         static int signals;

         void *map(long size, int value) {
             return memset(mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), value, size);
         }
         // Returns what a byte in each kind of place held, and leaves a mark there.
         int exchange(int step, int touches_constants) {
             volatile char frame[1 << 18], *heap = malloc(5000), *mapped = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             volatile char *places[] = {&own, initialised + 5000, zeroed + step * 4096, frame + step * 1024, heap + 4500, mapped};
             int found = *(volatile char *)initialised != 2 || *(volatile char *)constant != 1;
             for (int i = 0; i < 6; i++) found |= *places[i], *places[i] = 0x55;
             initialised[0] = 0;
             if (touches_constants) {
                 mprotect((void *)((long)constant & -4096), 4096, PROT_READ | PROT_WRITE);
                 *(volatile char *)constant = 0;
                 mprotect((void *)((long)constant & -4096), 4096, PROT_READ);
             }
             return found;
         }
         int peek(char *byte) { return *byte; }
         void poke(char *byte, int value) { *byte = value; }
         int protect(void *page, int access) { return mprotect(page, 4096, access); }
         int discard(void *page) { return madvise(page, 4096, MADV_DONTNEED); }
         void *grow(void *start, long size) { return mremap(start, size, 4 * size, MREMAP_MAYMOVE); }

         static void count(int number) { signals++; }
         void set_up(void) {
             signal(SIGUSR1, count);
             fesetround(FE_UPWARD);
             own = 9;
             file = fopen(\"/text\", \"r\");
             setvbuf(file, 0, _IONBF, 0);
             fgetc(file);
         }
         int is_set_up(void) {
             raise(SIGUSR1);
             return signals == 1 && fegetround() == FE_UPWARD && own == 9 && fgetc(file) == 'b';
         }
         void open_pipe(void) { int ends[2]; if (pipe(ends)) abort(); }
         void set_alarm(void) { alarm(1000); }",
    )
});

fn peek(isolate: &mut Isolate, byte: Pointer) -> i32 {
    call(isolate, "peek", (byte,)).unwrap()
}

#[test]
fn no_byte_passes_from_one_tenant_to_the_next() {
    let snapshot = start(&MODULE).snapshot().unwrap();
    for builder in [Isolate::builder(&MODULE), snapshot.builder()] {
        // The places change, so that they are first cold, then warm, and at last too many to be warm.
        for round in 0..600 {
            let mut isolate = builder.clone().build().unwrap();
            let found: i32 =
                call(&mut isolate, "exchange", (round / 2 % 250, i32::from(round == 550))).unwrap();
            assert_eq!(found, 0, "round {round}");
        }
    }
}

#[test]
fn a_large_snapshot_is_copied_on_write_and_behaves_like_plain_memory() {
    const SIZE: i64 = 1 << 20;
    let mut first = start(&MODULE);
    let block: Pointer = call(&mut first, "map", (SIZE, 7)).unwrap();
    let (hidden, last) = (block.offset(SIZE), block.offset(SIZE - 1));
    assert_eq!(call::<_, Pointer>(&mut first, "map", (4096_i64, 8)).unwrap(), hidden);
    assert_eq!(call::<_, i32>(&mut first, "protect", (hidden, 0)).unwrap(), 0);
    let snapshot = first.snapshot().unwrap();
    assert!(first.read_value::<u8>(hidden).is_err());

    for _ in 0..3 {
        let mut clone = snapshot.builder().build().unwrap();
        assert_eq!(peek(&mut clone, last), 7);
        call::<_, ()>(&mut clone, "poke", (last, 1)).unwrap();
        assert_eq!((peek(&mut clone, last), peek(&mut first, last)), (1, 7));
    }
    let mut clone = snapshot.builder().build().unwrap();
    assert!(clone.read_value::<u8>(hidden).is_err());
    assert_eq!(call::<_, i32>(&mut clone, "protect", (hidden, 1)).unwrap(), 0);
    assert_eq!(peek(&mut clone, hidden), 8);
    let grown: Pointer = call(&mut clone, "grow", (block, SIZE)).unwrap();
    assert_eq!(call::<_, i32>(&mut clone, "discard", (grown,)).unwrap(), 0);
    assert_eq!([0, 4096, SIZE - 1, SIZE].map(|offset| peek(&mut clone, grown.offset(offset))), [0, 7, 7, 0]);

    let mut grandchild = clone.snapshot().unwrap().builder().build().unwrap();
    assert_eq!(peek(&mut grandchild, grown.offset(4096)), 7);
    first.reset().unwrap();
    assert_eq!(peek(&mut first, block), 7);
}

#[test]
fn a_snapshot_has_the_files_signal_handlers_and_rounding_mode() {
    let mut isolate =
        Isolate::builder(&MODULE).file("/text", b"abc".as_slice(), Access::ReadOnly).build().unwrap();
    call::<_, ()>(&mut isolate, "set_up", ()).unwrap();
    let snapshot = isolate.snapshot().unwrap();
    for _ in 0..2 {
        assert_eq!(call::<_, i32>(&mut snapshot.builder().build().unwrap(), "is_set_up", ()).unwrap(), 1);
        assert_eq!(call::<_, i32>(&mut isolate, "is_set_up", ()).unwrap(), 1);
        isolate.reset().unwrap();
    }
    assert_fails_with(snapshot.builder().dir(".").build(), "grants cannot change");
    assert_fails_with(snapshot.builder().max_memory(4096).build(), "raise the limit");
}

#[test]
fn what_cannot_be_copied_is_refused() {
    for (name, words) in [("open_pipe", "pipe"), ("set_alarm", "timer")] {
        let mut isolate = start(&MODULE);
        call::<_, ()>(&mut isolate, name, ()).unwrap();
        assert_fails_with(isolate.snapshot(), words);
    }
    let mut isolate = start(&MODULE);
    let thread = isolate.thread().unwrap();
    assert_fails_with(isolate.snapshot(), "other threads");
    drop(thread);
    isolate.snapshot().unwrap();
    assert!(call::<_, i32>(&mut isolate, "peek", (Pointer::NULL,)).is_err());
    assert_fails_with(isolate.snapshot(), "reset it");
}
