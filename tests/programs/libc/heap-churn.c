// Blocks of every size keep their content while threads allocate, resize and free each other's.
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 200, STRIDE = 4093 };

static _Atomic(size_t *) slots[SLOTS];
static atomic_int faults;

// A block starts with its size, and has a mark every few pages.
static size_t *mark(size_t *block, size_t size) {
    faults += (uintptr_t)block % 16 != 0 || malloc_usable_size(block) < size;
    *block = size;
    for (size_t at = 8; at < size; at += STRIDE) ((char *)block)[at] = size + at;
    return block;
}

static void check(const size_t *block, size_t limit) {
    for (size_t at = 8; at < *block && at < limit; at += STRIDE)
        faults += ((const char *)block)[at] != (char)(*block + at);
}

static void *churn(void *argument) {
    unsigned seed = (uintptr_t)argument;
    for (int round = 0; round < 6000; round++) {
        size_t size = 8 + rand_r(&seed) % (2 << rand_r(&seed) % 22),
               alignment = (size_t)16 << rand_r(&seed) % 16;
        size_t *block = atomic_exchange(&slots[rand_r(&seed) % SLOTS], NULL);
        if (block && round % 2) {
            check(block = realloc(block, size), size);
        } else {
            if (block) check(block, SIZE_MAX);
            free(block);
            block = round % 3 == 0   ? calloc(1, size)
                    : round % 3 == 1 ? malloc(size)
                                     : memalign(alignment, size);
            for (size_t at = 8; round % 3 == 0 && at < size; at += STRIDE)
                faults += ((volatile char *)block)[at] != 0;
            faults += round % 3 == 2 && (uintptr_t)block % alignment;
        }
        free(atomic_exchange(&slots[rand_r(&seed) % SLOTS], mark(block, size)));
        if (round % 2000 == 0) malloc_trim(0);
    }
    return NULL;
}

int main(void) {
    for (uintptr_t wave = 0; wave < 2; wave++) {
        pthread_t threads[3];
        for (uintptr_t index = 0; index < 3; index++)
            pthread_create(&threads[index], NULL, churn, (void *)(3 * wave + index));
        for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
    }
    printf("%d faults\n", faults);

    char *first = sbrk(10000), *second = sbrk(100);
    memset(first, 1, 10100);
    printf("the break moved by %td\n", second - first);
}
