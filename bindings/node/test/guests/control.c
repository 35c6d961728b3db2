#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

typedef int operation(int);
struct pair { int first; int64_t second; };

static _Thread_local int calls;
int count(void) { return ++calls; }
int add(int a, int b) { return a + b; }
int parse(const char *text) { return *text; }
void spin(void) { for (volatile int forever = 1; forever;) {} }
void doze(int milliseconds) { usleep(1000 * milliseconds); }
void quit(int status) { exit(status); }
int recurse(int depth) { volatile int local = depth; return local < 0 ? 0 : recurse(depth + 1) + local; }

int twice(operation *f, int x) { return f(f(x)); }
void sort(int *numbers, size_t size, int (*compare)(const int *, const int *)) {
    qsort(numbers, size, sizeof *numbers, (int (*)(const void *, const void *))compare);
}
int64_t describe(struct pair (*f)(const char *, int64_t, double)) {
    struct pair pair = f("text", 7, 0.5);
    return pair.first + pair.second;
}
int fill(char *bytes, void (*between)(void)) { bytes[0] = 1; between(); return bytes[1] = 2; }

static operation *listener;
void listen_with(operation *f) { listener = f; }
int notify(int x) { return listener(x); }

static int increment(int x) { return x + 1; }
operation *incrementer(void) { return increment; }

static void *held;
void hold(void *object) { held = object; }
void *give_back(void) { return held; }
int visit(int (*f)(void *), void *object) { return f(object); }

static void *notify_one(void *result) { *(int *)result = notify(1); return result; }
int notify_from_thread(void) {
    pthread_t thread;
    int result = 0;
    pthread_create(&thread, NULL, notify_one, &result);
    pthread_join(thread, NULL);
    return result;
}
