// What a library's host calls, besides the exports and the start.
#include <stdlib.h>

#include "pthread_impl.h"
#include "stdio_impl.h"

typedef long long vector __attribute__((vector_size(16)));
// Every register that can carry an argument.
#define PARAMETERS                                                                                               \
    long a, long b, long c, long d, long e, long f, vector s, vector t, vector u, vector v, vector w, vector x, \
        vector y, vector z

void __stockade_finalize(void);
void __stockade_run_thread_destructors(void);

static _Thread_local void (*aim)(PARAMETERS);

void __stockade_entry_library_finish(void) { __stockade_finalize(); }

void __stockade_entry_library_flush(void) {
    fflush(__stdout_used);
    fflush(__stderr_used);
}

void *__stockade_entry_library_malloc(size_t size) { return malloc(size); }

void __stockade_entry_library_free(void *block) { free(block); }

// The host calls its own function pointers through these two, so that they run like any other callback.
void __stockade_entry_library_aim(void (*function)(PARAMETERS)) { aim = function; }

void __stockade_entry_library_call_aim(PARAMETERS) {
    __attribute__((musttail)) return aim(a, b, c, d, e, f, s, t, u, v, w, x, y, z);
}

// The host keeps the new thread for itself, and never calls its function.
void __stockade_entry_library_add_thread(size_t stack_size) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    pthread_create(&thread, &attributes, NULL, NULL);
}

void __stockade_entry_library_end_thread(void) {
    __stockade_run_thread_destructors();
    __pthread_exit(NULL);
}
