// musl's mutexes, which here skip the locked instructions until a second thread exists, as glibc's do.
// Includes: musl/src
// Replaces: thread/pthread_mutex_lock.c thread/pthread_mutex_trylock.c thread/pthread_mutex_timedlock.c
// Replaces: thread/pthread_mutex_unlock.c
#include "pthread_impl.h"

static inline int is_alone(const pthread_mutex_t *mutex) {
    enum { PROCESS_SHARED = 128 };

    return !libc.threaded && !(mutex->_m_type & PROCESS_SHARED);
}

static inline int compare_and_swap(const pthread_mutex_t *mutex, volatile int *word, int expected,
                                   int desired) {
    if (!is_alone(mutex)) return a_cas(word, expected, desired);
    int found = *word;
    if (found == expected) *word = desired;
    return found;
}

static inline int swap(const pthread_mutex_t *mutex, volatile int *word, int desired) {
    if (!is_alone(mutex)) return a_swap(word, desired);
    int found = *word;
    *word = desired;
    return found;
}

// musl calls the mutex `m` throughout.
#undef a_cas
#undef a_swap
#define a_cas(...) compare_and_swap(m, __VA_ARGS__)
#define a_swap(...) swap(m, __VA_ARGS__)

#include <thread/pthread_mutex_lock.c>
#include <thread/pthread_mutex_timedlock.c>
#include <thread/pthread_mutex_trylock.c>
#include <thread/pthread_mutex_unlock.c>
