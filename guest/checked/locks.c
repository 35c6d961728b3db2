// The thread library's own code is not checked, so these check the objects that it is given.
// Headers: glibc
#include <pthread.h>

#include "checked.h"

#define CHECKED(name, type)                                                                                  \
    typeof(name) UNCHECKED(name);                                                                            \
    int name(type *object) {                                                                                 \
        check(object, sizeof *object, WRITE);                                                                \
        return UNCHECKED(name)(object);                                                                      \
    }

CHECKED(pthread_mutex_lock, pthread_mutex_t)
CHECKED(pthread_mutex_trylock, pthread_mutex_t)
CHECKED(pthread_mutex_unlock, pthread_mutex_t)
CHECKED(pthread_mutex_destroy, pthread_mutex_t)

CHECKED(pthread_rwlock_rdlock, pthread_rwlock_t)
CHECKED(pthread_rwlock_wrlock, pthread_rwlock_t)
CHECKED(pthread_rwlock_unlock, pthread_rwlock_t)

CHECKED(pthread_cond_signal, pthread_cond_t)
CHECKED(pthread_cond_broadcast, pthread_cond_t)
