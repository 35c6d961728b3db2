// Cancellation points, and pthread_cancel().
// Replaces: thread/pthread_cancel.c thread/__syscall_cp.c thread/syscall_cp.c
#include "pthread_impl.h"

char __stockade_may_cancel;

// Reached through a pointer, so that a program which cancels nothing links no unwinder.
static void (*volatile end_thread)(void *result);

// musl's condition variables use a third state, in which a cancellation is only reported.
static long act_on_cancellation(pthread_t self) {
    if (self->canceldisable == PTHREAD_CANCEL_ENABLE || self->cancelasync) end_thread(PTHREAD_CANCELED);
    self->canceldisable = PTHREAD_CANCEL_DISABLE;
    return -ECANCELED;
}

long __stockade_cancellable_syscall(long number, long a, long b, long c, long d, long e, long f) {
    pthread_t self = __pthread_self();
    if (self->canceldisable == PTHREAD_CANCEL_DISABLE || (self->canceldisable && number == SYS_close))
        return __syscall(number, a, b, c, d, e, f);
    // The host tests the flag again, as the signal may come and go before the call begins.
    while (!self->cancel) {
        long result = __stockade_call_host(number, &self->cancel, a, b, c, d, e, f);
        if (result != RESTART_CALL && !(result == -EINTR && self->cancel)) return result;
    }
    return act_on_cancellation(self);
}

void __testcancel(void) {
    pthread_t self = __pthread_self();
    if (self->cancel && !self->canceldisable) act_on_cancellation(self);
}

// Otherwise the signal only serves to end a blocking call.
static void on_cancel_signal(int signal) {
    pthread_t self = __pthread_self();
    if (self->cancel && self->cancelasync && self->canceldisable != PTHREAD_CANCEL_DISABLE)
        act_on_cancellation(self);
}

int pthread_cancel(pthread_t thread) {
    if (!end_thread) {
        // Unlike sigaction(), this accepts libc's own signals.
        __libc_sigaction(SIGCANCEL,
                         &(struct sigaction){.sa_handler = on_cancel_signal, .sa_flags = SA_RESTART}, NULL);
        end_thread = pthread_exit;
    }
    __stockade_may_cancel = 1;
    a_store(&thread->cancel, 1);
    return pthread_kill(thread, SIGCANCEL);
}
