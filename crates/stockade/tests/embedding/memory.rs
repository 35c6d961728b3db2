//! Memory that the host lends, and pointers that it is given.

use std::io::Write;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use stockade::{Access, Error, Isolate, Module, Pointer, TrapKind};

use crate::{assert_fails_with, call, fault_of, library, start};

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    library(
        "#define _GNU_SOURCE
         #include <string.h>
         #include <sys/mman.h>
         void fill(char *bytes, int value, long size) { memset(bytes, value, size); }
         // How many of the ways to take a page from the host work.
         int disturb(char *page) {
             int fixed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
             char *own = mmap(0, 4096, PROT_READ, fixed & ~MAP_FIXED, -1, 0);
             return !mprotect(page, 4096, PROT_READ | PROT_WRITE) + !madvise(page, 4096, MADV_DONTNEED) +
                    (mmap(page, 4096, PROT_READ, fixed, -1, 0) != MAP_FAILED) +
                    (mremap(page, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, own) != MAP_FAILED) +
                    (mremap(own, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, page) != MAP_FAILED) + !munmap(page, 4096);
         }
         void *map(void) { return mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }",
    )
});

fn fill(isolate: &mut Isolate, pointer: Pointer, value: i32, size: usize) -> stockade::Result<()> {
    call(isolate, "fill", (pointer, value, size))
}

#[test]
fn lent_pages_are_pinned_until_the_last_loan_ends() {
    let mut isolate = start(&MODULE);
    let mut buffer = isolate.buffer(10_000).unwrap();
    buffer.bytes_mut(&mut isolate).unwrap().fill(7);
    assert_eq!(call::<_, i32>(&mut isolate, "disturb", (buffer.pointer().offset(4096),)).unwrap(), 0);
    assert_eq!(buffer.bytes(&isolate).unwrap(), [7; 10_000]);
    let pointer = buffer.pointer();
    drop(buffer);
    assert!(matches!(isolate.read_value::<u8>(pointer), Err(Error::Memory(_))));

    let page: Pointer = call(&mut isolate, "map", ()).unwrap();
    let mut views = vec![isolate.view(page, 8).unwrap(), isolate.view(page.offset(100), 8).unwrap()];
    while !views.is_empty() {
        assert_eq!(call::<_, i32>(&mut isolate, "disturb", (page,)).unwrap(), 0);
        views.pop();
    }
    assert_eq!(call::<_, i32>(&mut isolate, "disturb", (page,)).unwrap(), 6);
}

#[test]
fn no_reference_is_given_while_anything_else_could_write() {
    let mut isolate = start(&MODULE);
    let mut buffer = isolate.buffer(8).unwrap();
    let thread = isolate.thread().unwrap();
    assert_fails_with(buffer.bytes(&isolate), "other threads");
    drop(thread);
    let view = isolate.view(buffer.pointer(), 8).unwrap();
    assert_fails_with(buffer.bytes_mut(&mut isolate), "has a view");
    assert_fails_with(view.bytes(&isolate), "has a view");
    drop(view);
    assert_eq!(buffer.bytes(&isolate).unwrap(), [0; 8]);
    assert_fails_with(buffer.bytes(&start(&MODULE)), "another isolate");
}

#[test]
fn a_buffer_keeps_its_slot_from_later_tenants() {
    let mut isolate = start(&MODULE);
    let mut buffer = isolate.buffer(4).unwrap();
    buffer.write(0, b"mine").unwrap();
    for _ in 0..4 {
        isolate.reset().unwrap();
        let other = isolate.buffer(4).unwrap();
        assert_eq!((other.pointer(), other.bytes(&isolate).unwrap()), (buffer.pointer(), [0; 4].as_slice()));
        fill(&mut isolate, other.pointer(), 1, 4).unwrap();
    }
    let mut bytes = [0; 4];
    buffer.read(0, &mut bytes).unwrap();
    assert_eq!(&bytes, b"mine");
}

#[test]
fn a_mapped_file_has_the_access_that_the_host_gave() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"abcd").unwrap();
    let mut isolate = start(&MODULE);
    let writable = isolate.map_file(&file, Access::ReadWrite).unwrap();
    fill(&mut isolate, writable.pointer(), b'x'.into(), 2).unwrap();
    assert_fails_with(isolate.snapshot(), "writable mapping");

    let mut read_only = isolate.map_file(&file, Access::ReadOnly).unwrap();
    assert_eq!(isolate.read_bytes(read_only.pointer(), read_only.len()).unwrap(), b"xxcd");
    assert!(read_only.write(0, b"y").is_err());
    assert_eq!(call::<_, i32>(&mut isolate, "disturb", (read_only.pointer(),)).unwrap(), 0);
    assert!(matches!(fault_of(fill(&mut isolate, read_only.pointer(), 0, 1)), TrapKind::MemoryFault { .. }));
    let mut bytes = [0; 4];
    file.read_exact_at(&mut bytes, 0).unwrap();
    assert_eq!(&bytes, b"xxcd");

    file.set_len(0).unwrap();
    assert!(read_only.read(0, &mut bytes).is_err());
}

#[test]
fn bad_pointers_and_sizes_are_errors_that_leave_the_isolate_running() {
    let mut isolate = Isolate::builder(&MODULE).max_memory(16 << 20).build().unwrap();
    let block = isolate.malloc(16).unwrap();
    assert_fails_with(isolate.read_bytes(block, usize::MAX), "no such memory");
    assert_fails_with(isolate.read_bytes(block, 3 << 30), "no such memory");
    assert_fails_with(isolate.write(Pointer::NULL, b"x"), "no such memory");
    assert_fails_with(isolate.view(Pointer(u64::MAX), 1), "no such memory");
    assert_fails_with(isolate.view(block, usize::MAX), "no such memory");
    assert_fails_with(isolate.malloc(32 << 20), "no room");
    assert_fails_with(isolate.buffer(32 << 20), "no room");
    assert_fails_with(isolate.buffer(usize::MAX), "no room");
    isolate.free(block).unwrap();
}
