// Two workers count until they are told to stop, while the main thread waits for them.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static _Thread_local long own;
static volatile int done, shared;
static volatile long spins;
static pthread_barrier_t started;

static void *work(void *argument) {
    own = (long)argument;
    pthread_setname_np(pthread_self(), own == 100 ? "spinner" : "sleeper");
    pthread_barrier_wait(&started);
    if (own == 200) {
        puts("running"); // [ready]
        shared = 7;
    }
    while (!done) { // [after]
        if (own == 100) spins++;
        else usleep(1000);
    }
    return NULL;
}

int main(void) {
    pthread_t workers[2];
    pthread_barrier_init(&started, NULL, 2);
    for (long i = 0; i < 2; i++) pthread_create(&workers[i], NULL, work, (void *)(100 + 100 * i));
    for (int i = 0; i < 2; i++) pthread_join(workers[i], NULL); // [join]
}
