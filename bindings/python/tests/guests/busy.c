// Calls that last, wait or fail.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

atomic_int entered, released;
static int calls;
static _Thread_local int own_calls;

int count(void) { return ++calls; }
int count_on_this_thread(void) { return ++own_calls; }
int crash(void) { return *(volatile int *)NULL; }
int divide(int a, int b) { return a / b; }
void quit(int status) { exit(status); }
int call(int (*function)(void)) { return function(); }
void *allocate(size_t size) { return malloc(size); }

// Each returns at once if `level` is 0, and otherwise when `released` reaches it.
int spin(int level) {
    entered = level;
    while (released < level) continue;
    return level;
}
int doze(int level) {
    entered = level;
    while (released < level) usleep(1000);
    return level;
}
void sleep_for(int seconds) {
    entered = seconds;
    if (seconds) sleep((unsigned)seconds);
}

static void *start(void *function) { return (void *)(long)((int (*)(void))function)(); }
long call_on_new_thread(int (*function)(void)) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, start, (void *)function);
    pthread_join(thread, &result);
    return (long)result;
}

void echo(void) {
    for (int c; (c = getchar()) != EOF;) putchar(c);
}
const char *variable(const char *name) { return getenv(name); }
int first_byte(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) return -1;
    int byte = fgetc(file);
    fclose(file);
    return byte;
}
