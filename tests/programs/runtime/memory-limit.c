// What counts towards --max-memory, and that no page is executable.
//@ sandbox-only
//@ options: --max-memory 64M
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

enum { SIZE = 40 << 20, BOTH = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static pthread_barrier_t barrier;
static void *meet(void *unused) { return (void *)(long)pthread_barrier_wait(&barrier); }
static int refused(int protection, int flags) { return mmap(NULL, SIZE, protection, flags, -1, 0) == MAP_FAILED ? errno : 0; }

int main(void) {
    char *reserved = mmap(NULL, 10L * SIZE, PROT_NONE, PRIVATE, -1, 0);
    printf("a reservation is free %d\n", mprotect(reserved, SIZE, BOTH) == 0);
    printf("private %d\n", refused(BOTH, PRIVATE) == ENOMEM);
    printf("shared %d\n", refused(PROT_READ, MAP_SHARED | MAP_ANONYMOUS) == ENOMEM);
    printf("opening more %d\n", mprotect(reserved, 2 * SIZE, BOTH) == -1 && errno == ENOMEM);
    mprotect(reserved, SIZE, PROT_READ);
    printf("protecting frees nothing %d\n", refused(BOTH, PRIVATE) == ENOMEM);
    printf("executable %d %d\n", refused(PROT_READ | PROT_EXEC, PRIVATE) == EACCES, mprotect(reserved, 1, PROT_EXEC));
    munmap(reserved, SIZE);

    pthread_t threads[30];
    int failures = pthread_barrier_init(&barrier, NULL, 30);
    for (int index = 0; index < 30; index++) failures += pthread_create(&threads[index], NULL, meet, NULL) != 0;
    for (int index = 0; index < 30 && !failures; index++) pthread_join(threads[index], NULL);
    printf("threads that did not fit %d\n", failures);
    printf("unmapping frees %d\n", refused(BOTH, PRIVATE) == 0);
}
