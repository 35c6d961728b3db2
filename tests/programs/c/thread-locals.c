// Each thread has its own copy of every thread-local, with its initial value and alignment.
//@ levels: 0 2
//@ bitcode

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
_Thread_local int counter = 100;
static _Thread_local long zeroed[5000];
static _Thread_local _Alignas(256) char aligned[3] = "ab";
static __thread __attribute__((tls_model("initial-exec"))) const char *name = "nameless";

static void *work(void *argument) {
    int *mains_counter = argument;
    char *volatile place = aligned;
    printf("%d %ld %s %s %lu\n", counter, zeroed[counter], place, name, (uintptr_t)place % 256);
    counter = 1, zeroed[100] = 2, place[0] = 'x', name = "worker", errno = EDOM;
    ++*mains_counter;
    return (void *)(intptr_t)(mains_counter != &counter);
}

int main(void) {
    name = "main";
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        void *is_apart;
        if (pthread_create(&thread, NULL, work, &counter) || pthread_join(thread, &is_apart)) return 1;
        printf("%d %ld %s %s %d %d\n", counter, zeroed[100], aligned, name, errno == EDOM, is_apart != NULL);
    }
}
