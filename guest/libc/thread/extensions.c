// glibc's additions to threads.
// Headers: glibc
// Wraps: pthread_mutexattr_settype
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/single_threaded.h>

enum { BILLION = 1000000000 };

// Zero is always a safe answer.
char __libc_single_threaded;

int __musl_pthread_mutexattr_settype(pthread_mutexattr_t *attributes, int type);

// Every mutex spins a little before it sleeps.
int pthread_mutexattr_settype(pthread_mutexattr_t *attributes, int type) {
    return __musl_pthread_mutexattr_settype(attributes,
                                            type == PTHREAD_MUTEX_ADAPTIVE_NP ? PTHREAD_MUTEX_NORMAL : type);
}

// The same moment on another clock. A bad deadline stays bad, for the wait to refuse.
static struct timespec convert(const struct timespec *deadline, clockid_t from, clockid_t to) {
    if (from != CLOCK_REALTIME && from != CLOCK_MONOTONIC) return (struct timespec){.tv_nsec = -1};
    if (from == to || deadline->tv_nsec < 0 || deadline->tv_nsec >= BILLION ||
        deadline->tv_sec > INT64_MAX / 2)
        return *deadline;
    // In this order, the time between the two readings can only lengthen the wait.
    struct timespec old, new;
    clock_gettime(from, &old);
    clock_gettime(to, &new);
    long nanoseconds = deadline->tv_nsec - old.tv_nsec + new.tv_nsec + BILLION;
    time_t seconds = (deadline->tv_sec < 0 ? 0 : deadline->tv_sec) - old.tv_sec + new.tv_sec - 1;
    return (struct timespec){seconds + nanoseconds / BILLION, nanoseconds % BILLION};
}

#define ON_CLOCK(to)                                                                                         \
    (struct timespec[]) { convert(deadline, clock, to) }
#define CLOCK_WAIT(name, timed, type)                                                                        \
    int name(type *restrict object, clockid_t clock, const struct timespec *restrict deadline) {             \
        return timed(object, ON_CLOCK(CLOCK_REALTIME));                                                      \
    }

CLOCK_WAIT(pthread_mutex_clocklock, pthread_mutex_timedlock, pthread_mutex_t)
CLOCK_WAIT(pthread_rwlock_clockrdlock, pthread_rwlock_timedrdlock, pthread_rwlock_t)
CLOCK_WAIT(pthread_rwlock_clockwrlock, pthread_rwlock_timedwrlock, pthread_rwlock_t)
CLOCK_WAIT(sem_clockwait, sem_timedwait, sem_t)

int pthread_cond_clockwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
                           clockid_t clock, const struct timespec *restrict deadline) {
    // musl's _c_clock.
    clockid_t own_clock = ((const int *)condition)[4];
    return pthread_cond_timedwait(condition, mutex, ON_CLOCK(own_clock));
}

int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock, const struct timespec *deadline) {
    return pthread_timedjoin_np(thread, result, deadline ? ON_CLOCK(CLOCK_REALTIME) : NULL);
}

// Which waiter goes first is only remembered: readers always do. musl does not use this word.
int pthread_rwlockattr_setkind_np(pthread_rwlockattr_t *attributes, int kind) {
    if ((unsigned)kind > PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP) return EINVAL;
    ((int *)attributes)[1] = kind;
    return 0;
}

int pthread_rwlockattr_getkind_np(const pthread_rwlockattr_t *restrict attributes, int *restrict kind) {
    *kind = ((const int *)attributes)[1];
    return 0;
}

// The host decides where a guest's threads run.
int pthread_attr_setaffinity_np(pthread_attr_t *attributes, size_t size, const cpu_set_t *processors) {
    return 0;
}
