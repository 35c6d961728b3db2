// Under a memory limit, what the allocator keeps idle must not make a mapping or a thread's stack fail.
// Replaces: mman/mmap.c mman/mprotect.c
#include <errno.h>
#include <sys/mman.h>

#include "syscall.h"

// Set by the allocator, so that a program which never allocates does not link it.
void (*__stockade_release_idle_memory)(void);

static long call_with_room(long number, long a, long b, long c, long d, long e, long f) {
    long result = __syscall(number, a, b, c, d, e, f);
    if (result != -ENOMEM || !__stockade_release_idle_memory) return result;
    __stockade_release_idle_memory();
    return __syscall(number, a, b, c, d, e, f);
}

void *__mmap(void *start, size_t size, int protection, int flags, int file, off_t offset) {
    if (flags & MAP_FIXED) __vm_wait();
    return (void *)__syscall_ret(
        call_with_room(SYS_mmap, (long)start, size, protection, flags, file, offset));
}

// Unlike musl's, it refuses an address that is not a page's, as glibc's does.
int __mprotect(void *start, size_t size, int protection) {
    return __syscall_ret(call_with_room(SYS_mprotect, (long)start, size, protection, 0, 0, 0));
}

weak_alias(__mmap, mmap);
weak_alias(__mprotect, mprotect);
