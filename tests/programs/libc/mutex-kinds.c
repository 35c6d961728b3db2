// glibc's static initialisers, and its waits on a chosen clock.
//@ bitcode
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t adaptive = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(void) {
    pthread_mutex_lock(&recursive);
    pthread_mutex_lock(&checking);
    pthread_mutex_lock(&adaptive);
    printf("%d %d %d\n", pthread_mutex_trylock(&recursive), pthread_mutex_lock(&checking) == EDEADLK,
           pthread_mutex_trylock(&adaptive) == EBUSY);

    long end = now() + 20000000;
    struct timespec deadline = {end / 1000000000, end % 1000000000};
    int result = pthread_cond_clockwait(&condition, &checking, CLOCK_MONOTONIC, &deadline);
    printf("%d %d\n", result == ETIMEDOUT, now() >= end);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    printf("%d\n", sem_clockwait(&semaphore, CLOCK_MONOTONIC, &deadline) == -1 && errno == ETIMEDOUT);
}
