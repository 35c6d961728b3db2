// `exit` in one thread flushes the output and stops the others, spinning or blocked.
//@ status: 7

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *spin(void *unused) {
    for (;;) continue;
}

static void *leave(void *unused) {
    printf("no newline");
    exit(7);
}

int main(void) {
    pthread_t spinner, leaver;
    pthread_create(&spinner, NULL, spin, NULL);
    pthread_create(&leaver, NULL, leave, NULL);
    pthread_join(spinner, NULL);
}
