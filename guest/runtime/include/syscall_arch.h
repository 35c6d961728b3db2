// Inlines the way to the host. The kernel's mitigations empty the return predictor, so each frame
// around a system call costs a misprediction.
#pragma once

// The result of a system call that is to be made again.
#define RESTART_CALL (-512)

// A service takes six integers at most, so the call's number travels as the bits of a double. Their
// upper half may point at a word which, if set, makes the call return RESTART_CALL at once.
long __stockade_service_syscall(long a, long b, long c, long d, long e, long f, double number);

static inline long __stockade_call_host(long number, const volatile int *cancelled, long a, long b, long c,
                                        long d, long e, long f) {
    union {
        unsigned long bits;
        double real;
    } selector = {(unsigned)number | (unsigned long)cancelled << 32};

    return __stockade_service_syscall(a, b, c, d, e, f, selector.real);
}

static inline long __stockade_inline_syscall(long number, long a, long b, long c, long d, long e, long f) {
    long result;
    do result = __stockade_call_host(number, 0, a, b, c, d, e, f);
    while (__builtin_expect(result == RESTART_CALL, 0));
    return result;
}

// Set once there is a second thread, or a thread has cancelled itself.
extern char __stockade_may_cancel;
long __stockade_cancellable_syscall(long number, long a, long b, long c, long d, long e, long f);

static inline long __syscall_cp(long number, long a, long b, long c, long d, long e, long f) {
    if (__stockade_may_cancel) return __stockade_cancellable_syscall(number, a, b, c, d, e, f);
    return __stockade_inline_syscall(number, a, b, c, d, e, f);
}

#define __stockade_syscall __stockade_inline_syscall
#include_next "syscall_arch.h"
#undef __stockade_syscall
