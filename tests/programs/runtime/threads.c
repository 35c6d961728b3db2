// A thousand threads at once, signals between threads, names, stacks, and unusual mutexes.
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

enum { COUNT = 1000 };

static pthread_barrier_t barrier;
static pthread_mutex_t mutex;
static sem_t done;
static _Thread_local long own = 5;
static _Thread_local volatile int signalled;

static void *meet(void *number) {
    own += (long)number;
    pthread_barrier_wait(&barrier);
    return (void *)own;
}

static void *use_stack(void *size) {
    volatile char block[(size_t)size];
    block[0] = 1;
    pthread_attr_t attributes;
    void *bottom;
    size_t length;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &length);
    return (void *)(long)(block[0] && (size_t)((char *)block - (char *)bottom) < length);
}

static void note(int signal) { signalled = 1; }

static void *spin(void *unused) {
    while (!signalled) {}
    return (void *)(long)(fegetround() == FE_UPWARD);
}

static void *await(void *set) {
    int signal;
    sigwait(set, &signal);
    return (void *)(long)signal;
}

static void *lock_and_end(void *unused) { return (void *)(long)pthread_mutex_lock(&mutex); }
static void *post(void *unused) { return (void *)(long)sem_post(&done); }
static int negative(void *unused) { return -3; }

static long join(pthread_t thread) {
    void *result;
    pthread_join(thread, &result);
    return (long)result;
}

static pthread_t start(const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, attributes, function, argument)) abort();
    return thread;
}

static void *outlive(void *main_thread) {
    printf("main ended with %ld\n", join((pthread_t)main_thread));
    return NULL;
}

int main(void) {
    printf("stacks %ld %ld\n", (long)use_stack((void *)100), join(start(NULL, use_stack, (void *)(7 << 20))));

    static pthread_t threads[COUNT];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_barrier_init(&barrier, NULL, COUNT);
    long sum = 0;
    for (long index = 0; index < COUNT; index++) threads[index] = start(&attributes, meet, (void *)index);
    for (long index = 0; index < COUNT; index++) sum += join(threads[index]);
    printf("sum %ld\n", sum);

    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sem_init(&done, 0, 0);
    for (int index = 0; index < COUNT; index++) {
        start(&attributes, post, NULL);
        sem_wait(&done);
    }

    signal(SIGUSR1, note);
    fesetround(FE_UPWARD);
    pthread_t thread = start(NULL, spin, NULL);
    char name[16];
    pthread_setname_np(thread, "spinner");
    pthread_getname_np(thread, name, sizeof name);
    pthread_kill(thread, SIGUSR1);
    printf("%s inherits rounding %ld, signal stayed there %d\n", name, join(thread), !signalled);

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    thread = start(NULL, await, &set);
    usleep(2000);
    kill(getpid(), SIGTERM);
    printf("awaited %ld\n", join(thread));

    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    printf("attributes %d", pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST));
    printf(" %d\n", pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT));
    pthread_mutex_init(&mutex, &kind);
    join(start(NULL, lock_and_end, NULL));
    printf("owner died %d\n", pthread_mutex_lock(&mutex) == EOWNERDEAD);

    thrd_t standard;
    int result;
    thrd_create(&standard, negative, NULL);
    thrd_join(standard, &result);
    printf("C11 %d\n", result);

    start(NULL, outlive, (void *)pthread_self());
    pthread_exit((void *)9);
}
