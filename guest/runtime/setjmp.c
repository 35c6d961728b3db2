// setjmp() and longjmp() under all their names. An object of its own, as none may be inlined.
// Replaces: setjmp signal/sigsetjmp.c signal/sigsetjmp_tail.c signal/siglongjmp.c
// Object: setjmp
#include <signal.h>

#include "services.h"
#include "syscall.h"

int _setjmp(void *buffer, void *unused) {
    ((struct jump_buffer *)buffer)->has_mask = false;
    __attribute__((musttail)) return __stockade_service_save(buffer, unused);
}

// The second parameter is an int.
int __sigsetjmp(void *data, void *saves_mask) {
    struct jump_buffer *buffer = data;
    buffer->has_mask = (int)(uintptr_t)saves_mask != 0;
    if (buffer->has_mask) __syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, &buffer->mask, sizeof buffer->mask);
    __attribute__((musttail)) return __stockade_service_save(data, saves_mask);
}

_Noreturn void longjmp(struct jump_buffer *buffer, int value) {
    if (buffer->has_mask) __syscall(SYS_rt_sigprocmask, SIG_SETMASK, &buffer->mask, 0, sizeof buffer->mask);
    __stockade_service_jump(&buffer->point, value ? value : 1, false);
}

weak_alias(_setjmp, setjmp);
weak_alias(__sigsetjmp, sigsetjmp);
weak_alias(longjmp, _longjmp);
weak_alias(longjmp, siglongjmp);
weak_alias(longjmp, __longjmp_chk);
