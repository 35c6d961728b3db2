// Spends its time in a function whose symbol is an HTML tag, and in one that writes.
#include <pthread.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline, nodebug)) void tagged(void) __asm__("<img src=x onerror=alert(1)></script>");

void tagged(void) {
    for (int step = 0; step < 20000000; step++) sink++;
}

__attribute__((noinline)) static void *talk(void *unused) {
    for (int round = 0; round < 300; round++) {
        for (int step = 0; step < 200000; step++) sink++;
        if (write(1, "x", 1) != 1) break;
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, talk, NULL) || pthread_join(thread, NULL)) return 1;
    for (int round = 0; round < 10; round++) tagged();
    return 0;
}
