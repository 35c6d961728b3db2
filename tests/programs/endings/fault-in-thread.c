//@ status: 139
//@ stderr: null

#include <pthread.h>
#include <unistd.h>

static void *fault(void *nothing) { return *(void *volatile *)nothing; }

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, fault, NULL);
    for (;;) pause();
}
