// The mutex attributes for which musl asks the kernel's consent, though a guest needs no help with them.
// Replaces: thread/pthread_mutexattr_setprotocol.c thread/pthread_mutexattr_setrobust.c
// Wraps: pthread_mutex_init
#include "pthread_impl.h"

enum { ROBUST = 4, INHERITS_PRIORITY = 8 };

static int set_flag(pthread_mutexattr_t *attributes, unsigned flag, int is_set) {
    attributes->__attr = is_set ? attributes->__attr | flag : attributes->__attr & ~flag;
    return 0;
}

int pthread_mutexattr_setprotocol(pthread_mutexattr_t *attributes, int protocol) {
    if (protocol == PTHREAD_PRIO_PROTECT) return ENOTSUP;
    if (protocol != PTHREAD_PRIO_NONE && protocol != PTHREAD_PRIO_INHERIT) return EINVAL;
    return set_flag(attributes, INHERITS_PRIORITY, protocol == PTHREAD_PRIO_INHERIT);
}

int __musl_pthread_mutex_init(pthread_mutex_t *restrict mutex,
                              const pthread_mutexattr_t *restrict attributes);

// All guest threads have one priority, so there is none to inherit.
int pthread_mutex_init(pthread_mutex_t *restrict mutex, const pthread_mutexattr_t *restrict attributes) {
    pthread_mutexattr_t plain = {attributes ? attributes->__attr & ~INHERITS_PRIORITY : 0};
    return __musl_pthread_mutex_init(mutex, &plain);
}

// musl releases an ending thread's mutexes itself, and no thread of a guest dies alone in another way.
int pthread_mutexattr_setrobust(pthread_mutexattr_t *attributes, int robustness) {
    if (robustness != PTHREAD_MUTEX_STALLED && robustness != PTHREAD_MUTEX_ROBUST) return EINVAL;
    return set_flag(attributes, ROBUST, robustness == PTHREAD_MUTEX_ROBUST);
}
