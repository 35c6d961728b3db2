// Cancelling threads that read, wait, spin or have only just begun, with their cleanup handlers.
//@ levels: 0 2
//@ bitcode
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static int pipe_ends[2];
static sem_t ready, never;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_key_t key;
static volatile int requested;

static void say(void *text) { printf("%s, ", (char *)text); }
static void unlock(void *unused) { printf("held %d, ", pthread_mutex_trylock(&mutex) != 0 && !pthread_mutex_unlock(&mutex)); }

__attribute__((noinline)) static void read_forever(void) {
    char byte;
    pthread_cleanup_push(say, "inner");
    sem_post(&ready);
    while (read(pipe_ends[0], &byte, 1)) {}
    pthread_cleanup_pop(0);
}

static void *reader(void *unused) {
    pthread_setspecific(key, "key");
    pthread_cleanup_push(say, "outer");
    read_forever();
    pthread_cleanup_pop(0);
    return NULL;
}

static void *waiter(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, NULL);
    sem_post(&ready);
    for (;;) pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
}

static void *spinner(void *unused) {
    pthread_cleanup_push(say, "spinning");
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&ready);
    while (requested < 2) {}
    pthread_cleanup_pop(0);
    return NULL;
}

static void *protected(void *unused) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    sem_post(&ready);
    while (!requested) usleep(100);
    say("survived");
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_testcancel();
    return NULL;
}

static void *sleeper(void *unused) {
    sem_post(&ready);
    sem_wait(&never);
    return NULL;
}

static int cancel(void *(*function)(void *), int delay) {
    pthread_t thread;
    void *result;
    requested = 0;
    pthread_create(&thread, NULL, function, NULL);
    sem_wait(&ready);
    if (delay) usleep(delay);
    pthread_cancel(thread);
    requested = 1;
    pthread_join(thread, &result);
    return result == PTHREAD_CANCELED;
}

int main(void) {
    if (pipe(pipe_ends) || sem_init(&ready, 0, 0) || sem_init(&never, 0, 0) || pthread_key_create(&key, say)) return 1;
    printf("%d\n", cancel(reader, 2000));
    printf("%d\n", cancel(waiter, 2000));
    printf("%d\n", cancel(spinner, 2000));
    printf("%d\n", cancel(protected, 0));
    int count = 0;
    for (int round = 0; round < 200; round++) count += cancel(sleeper, 0);
    printf("%d\n", count);
}
