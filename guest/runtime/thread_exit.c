// pthread_exit(), which unwinds as glibc's does, so that C++ destructors and cleanup handlers run in order.
// Replaces: thread/thrd_exit.c
#include <stdlib.h>
#include <threads.h>

#include "pthread_impl.h"
#include "unwind_context.h"

// glibc's __pthread_unwind_buf_t: what pthread_cleanup_push() keeps in C without exceptions.
struct cleanup {
    struct jump_point point;
    int has_mask;
    struct cleanup *outer;
    int cancel_type;
};

void __stockade_run_thread_destructors(void);

static _Thread_local struct cleanup *innermost;
static _Thread_local struct _Unwind_Exception exception;

static _Unwind_Reason_Code before_frame(int version, _Unwind_Action actions, uint64_t class,
                                        struct _Unwind_Exception *thrown, struct _Unwind_Context *context,
                                        void *result) {
    bool is_end = actions & _UA_END_OF_STACK;
    if (innermost && (is_end || context->frame.native_stack > innermost->point.native_stack))
        __stockade_service_jump(&innermost->point, 1, false);
    if (!is_end) return _URC_NO_REASON;
    __stockade_run_thread_destructors();
    __pthread_exit(result);
}

static void on_swallowed(_Unwind_Reason_Code reason, struct _Unwind_Exception *thrown) {
    static const char message[] = "FATAL: exception not rethrown\n";
    __syscall(SYS_write, 2, message, sizeof message - 1);
    abort();
}

static _Noreturn void unwind(void) {
    exception =
        (struct _Unwind_Exception){.exception_class = THREAD_EXIT_CLASS, .exception_cleanup = on_swallowed};
    _Unwind_ForcedUnwind(&exception, before_frame, __pthread_self()->result);
    abort();
}

_Noreturn void pthread_exit(void *result) {
    pthread_t self = __pthread_self();
    self->canceldisable = PTHREAD_CANCEL_DISABLE;
    self->cancelasync = false;
    self->result = result;
    // musl's own handlers lie in frames that the first landing pad would give up.
    while (self->cancelbuf) {
        struct __ptcb handler = *self->cancelbuf;
        self->cancelbuf = handler.__next;
        handler.__f(handler.__x);
    }
    unwind();
}

_Noreturn void thrd_exit(int result) { pthread_exit((void *)(intptr_t)result); }

void __pthread_register_cancel(struct cleanup *cleanup) {
    cleanup->outer = innermost;
    // An asynchronous cancellation must not find the list half linked.
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    innermost = cleanup;
}

void __pthread_unregister_cancel(struct cleanup *cleanup) { innermost = cleanup->outer; }

void __pthread_register_cancel_defer(struct cleanup *cleanup) {
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cleanup->cancel_type);
    __pthread_register_cancel(cleanup);
}

void __pthread_unregister_cancel_restore(struct cleanup *cleanup) {
    __pthread_unregister_cancel(cleanup);
    pthread_setcanceltype(cleanup->cancel_type, NULL);
}

_Noreturn void __pthread_unwind_next(struct cleanup *cleanup) {
    __pthread_unregister_cancel(cleanup);
    unwind();
}
