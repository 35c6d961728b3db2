// Making threads. musl lays out their memory, and the host gives each a thread and a native stack.
// Replaces: thread/clone.c thread/__unmapself.c thread/thrd_create.c thread/pthread_attr_setstacksize.c
// Replaces: thread/pthread_setname_np.c thread/pthread_getname_np.c
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

#include "pthread_impl.h"
#include "services.h"

// A word that musl leaves unused. It tells a chosen size from a default that happens to be the same.
#define has_chosen_size __u.__i[13]

enum { NAME_SIZE = 16 };

struct start {
    void *(*function)(void *);
    void *argument;
};

void __stockade_run_thread_destructors(void);

// The function that musl passes ends its thread itself.
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    if (!(flags & CLONE_THREAD)) return -ENOSYS;
    va_list rest;
    va_start(rest, argument);
    int *parent_id = va_arg(rest, int *);
    pthread_t thread = va_arg(rest, pthread_t);
    int *child_id = va_arg(rest, int *);
    va_end(rest);
    char *limit = (char *)thread->stack - thread->stack_size;

    struct {
        uint64_t flags, descriptor;
        int *child_id, *parent_id;
        uint64_t exit_signal;
        char *stack;
        uint64_t stack_size;
        pthread_t thread;
    } arguments = {flags, 0, child_id, parent_id, 0, limit, (char *)stack - limit, thread};

    __stockade_may_cancel = 1;
    return __syscall(SYS_clone3, &arguments, sizeof arguments, function, argument);
}

// Return addresses and spills are on the native stack, so this can go on without the guest stack.
_Noreturn void __unmapself(void *base, size_t size) {
    __stockade_call_host(SYS_munmap, NULL, (long)base, size, 0, 0, 0, 0);
    for (;;) __stockade_call_host(SYS_exit, NULL, 0, 0, 0, 0, 0, 0);
}

static void *run_thread(void *data) {
    struct start start = *(struct start *)data;
    __libc_free(data);
    void *result = start.function(start.argument);
    __stockade_run_thread_destructors();
    return result;
}

int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict given,
                   void *(*function)(void *), void *restrict argument) {
    pthread_attr_t attributes;
    if (given)
        attributes = *given;
    else
        pthread_attr_init(&attributes);
    if (!attributes._a_stackaddr && !attributes.has_chosen_size &&
        attributes._a_stacksize == DEFAULT_STACK_MAX)
        attributes._a_stacksize = __stockade_service_default_stack_size();

    struct start *start = __libc_malloc(sizeof *start);
    if (!start) return EAGAIN;
    *start = (struct start){function, argument};
    int error = __pthread_create(thread, &attributes, run_thread, start);
    if (error) __libc_free(start);
    return error;
}

// An int comes back in the register of a pointer, and thrd_join() reads only that part.
int thrd_create(thrd_t *thread, thrd_start_t function, void *argument) {
    int error = pthread_create(thread, NULL, (void *(*)(void *))(void *)function, argument);
    return error == 0 ? thrd_success : error == EAGAIN ? thrd_nomem : thrd_error;
}

int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size) {
    enum { GLIBC_STACK_MIN = 16384 };

    if (size < GLIBC_STACK_MIN || size > SIZE_MAX / 4) return EINVAL;
    attributes->_a_stackaddr = 0;
    attributes->_a_stacksize = size;
    attributes->has_chosen_size = 1;
    return 0;
}

int pthread_setname_np(pthread_t thread, const char *name) {
    if (strnlen(name, NAME_SIZE) == NAME_SIZE) return ERANGE;
    return -__stockade_service_thread_name(thread->tid, name, NULL);
}

int pthread_getname_np(pthread_t thread, char *name, size_t size) {
    return size < NAME_SIZE ? ERANGE : -__stockade_service_thread_name(thread->tid, NULL, name);
}

int pthread_sigqueue(pthread_t thread, int signal, const union sigval value) {
    siginfo_t information = {.si_signo = signal, .si_code = SI_QUEUE};
    information.si_pid = getpid();
    information.si_uid = getuid();
    information.si_value = value;
    return -__syscall(SYS_rt_tgsigqueueinfo, information.si_pid, thread->tid, signal, &information);
}
