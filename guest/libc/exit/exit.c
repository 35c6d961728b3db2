// The end of a program or thread, in glibc's order: thread-local destructors, atexit handlers,
// destructor functions, streams.
#include <stdlib.h>

#include "libc.h"
#include "stdio_impl.h"

struct destructor {
    void (*function)(void *);
    void *object;
    struct destructor *next;
};

struct status_handler {
    void (*function)(int, void *);
    void *argument;
};

extern void (*const __fini_array_start[])(void), (*const __fini_array_end[])(void);
int __cxa_atexit(void (*function)(void *), void *argument, void *library);

static _Thread_local struct destructor *thread_destructors;
// Reached through a pointer, so that a program without such destructors links no allocator.
static void (*volatile release)(void *);
static int exit_status;

int __cxa_thread_atexit_impl(void (*function)(void *), void *object, void *library) {
    struct destructor *destructor = __libc_malloc(sizeof *destructor);
    if (!destructor) return -1;
    *destructor = (struct destructor){function, object, thread_destructors};
    thread_destructors = destructor;
    release = __libc_free;
    return 0;
}

weak_alias(__cxa_thread_atexit_impl, __cxa_thread_atexit);

void __stockade_run_thread_destructors(void) {
    while (thread_destructors) {
        struct destructor destructor = *thread_destructors;
        release(thread_destructors);
        thread_destructors = destructor.next;
        destructor.function(destructor.object);
    }
}

static void call_with_status(void *data) {
    struct status_handler *handler = data;
    handler->function(exit_status, handler->argument);
}

int on_exit(void (*function)(int, void *), void *argument) {
    struct status_handler *handler = __libc_malloc(sizeof *handler);
    if (!handler) return -1;
    *handler = (struct status_handler){function, argument};
    return __cxa_atexit(call_with_status, handler, NULL);
}

// All that exit() does before the process ends. A library's host calls it on close.
void __stockade_finalize(void) {
    // A destructor may call exit() again; none runs twice.
    static long finished;
    __stockade_run_thread_destructors();
    __funcs_on_exit();
    while (finished < __fini_array_end - __fini_array_start) __fini_array_end[-++finished]();
    __funcs_on_exit();
    __stdio_exit();
}

_Noreturn void exit(int status) {
    exit_status = status;
    __stockade_finalize();
    _Exit(status);
}
