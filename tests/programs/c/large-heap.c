// A sparsely touched allocation above 2 GiB, address-space reuse, large alignments, growth by realloc and
// clean refusal.
//@ levels: 0 2
//@ bitcode

#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define MIB ((size_t)1 << 20)
static void *volatile kept;

static void *need(void *p, const char *what) {
    if (!p) {
        printf("no memory for %s\n", what);
        exit(1);
    }
    return kept = p;
}

__attribute__((noinline)) char look(const char *p, long offset) { return p[offset]; }

int main(void) {
    volatile size_t size = 2304 * MIB;
    char *big = need(calloc(size, 1), "2.25 GiB"), *end = big + size;
    size_t marks[] = {0, 1024 * MIB, 2048 * MIB - 1, 2048 * MIB, size - 1};
    for (int i = 0; i < 5; i++) big[marks[i]] = (char)('a' + i);
    for (int i = 0; i < 5; i++)
        printf("%c%c ", look(big, (long)marks[i]), look(end, (long)marks[i] - (long)size));
    char *volatile far = end;
    printf("distance %td ordered %d untouched %d\n", far - big, big < far, look(big, 2100 * MIB));
    char *seam = big + 2048 * MIB - 8;
    memcpy(seam, "across the 2 GiB seam", 22);
    memmove(seam + 1, seam, 22);
    printf("%s, length %zu\n", seam + 1, strlen(seam));
    free(big);
    int laps = 0;
    for (; laps < 12; laps++) {
        char *p = need(malloc(size / 2 + (size_t)laps * MIB), "reuse");
        ((volatile char *)p)[size / 2 - 1] = 1;
        free(p);
    }
    printf("freed space reused %d times\n", laps);
    for (size_t align = 64; align <= 4 * MIB; align *= 16) {
        void *p = NULL;
        int status = posix_memalign(&p, align, 3 * MIB);
        need(p, "alignment");
        printf("align %zu: status %d offset %zu\n", align, status, (size_t)((uintptr_t)kept % align));
        free(p);
    }
    char *grow = need(strdup("contents survive growth"), "seed");
    for (size_t n = 64; n <= 16 * MIB; n *= 4) {
        grow = need(realloc(grow, n), "growth");
        grow[n - 1] = 1;
    }
    volatile size_t absurd = SIZE_MAX / 4;
    *(volatile int *)&errno = 0;
    kept = malloc(absurd);
    printf("absurd malloc refused %d %d\n", !kept, *(volatile int *)&errno == ENOMEM);
    kept = calloc(absurd, 16);
    printf("overflowing calloc refused %d\n", !kept);
    kept = realloc(grow, absurd);
    if (kept) return 1;
    printf("failed realloc keeps the block: %s\n", grow);
    free(grow);
    return 0;
}
