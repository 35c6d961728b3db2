// A timer's signal with no handler ends the program, whatever its threads are doing.
//@ sandbox-only
//@ status: 142
//@ stderr: signal 14
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static volatile int forever = 1;

static void *spin(void *unused) {
    while (forever) {}
    return NULL;
}

static void *join(void *thread) { return (void *)(long)pthread_join((pthread_t)thread, NULL); }

int main(void) {
    pthread_t spinner, joiner;
    pthread_create(&spinner, NULL, spin, NULL);
    pthread_create(&joiner, NULL, join, (void *)spinner);
    ualarm(20000, 0);
    pthread_exit(NULL);
}
