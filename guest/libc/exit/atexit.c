// Exit handlers. Unlike musl's, they link no allocator, and may be added while the program ends.
#include <stdlib.h>
#include <sys/mman.h>

#include "libc.h"
#include "lock.h"

struct handler {
    void (*function)(void *);
    void *argument;
};

static struct handler first_handlers[32], *handlers = first_handlers;
static size_t count, capacity = sizeof first_handlers / sizeof *first_handlers;
static volatile int lock[1];

static int grow(void) {
    struct handler *larger = __mmap(NULL, 8 * capacity * sizeof *larger, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (larger == MAP_FAILED) return -1;
    __builtin_memcpy(larger, handlers, count * sizeof *larger);
    if (handlers != first_handlers) __munmap(handlers, capacity * sizeof *larger);
    handlers = larger;
    capacity *= 8;
    return 0;
}

int __cxa_atexit(void (*function)(void *), void *argument, void *library) {
    LOCK(lock);
    int result = count == capacity ? grow() : 0;
    if (result == 0) handlers[count++] = (struct handler){function, argument};
    UNLOCK(lock);
    return result;
}

static void call(void *function) { ((void (*)(void))function)(); }

int atexit(void (*function)(void)) { return __cxa_atexit(call, (void *)function, NULL); }

void __funcs_on_exit(void) {
    LOCK(lock);
    while (count) {
        struct handler handler = handlers[--count];
        UNLOCK(lock);
        handler.function(handler.argument);
        LOCK(lock);
    }
    UNLOCK(lock);
}

// There is one library, the image, and null means all of them.
void __cxa_finalize(void *library) {
    if (!library) __funcs_on_exit();
}
