// A program's own allocator serves libc too, and its own versions of other functions do not.
//@ flags: -fno-builtin
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char pool[1 << 20];
static size_t used;

void *malloc(size_t size) {
    used += (size + 31) / 16 * 16;
    return pool + used - (size + 15) / 16 * 16;
}

void free(void *block) {}

void *calloc(size_t count, size_t size) { return malloc(count * size); }

void *realloc(void *block, size_t size) { return block ? memmove(malloc(size), block, size) : malloc(size); }

size_t strlen(const char *text) { return 99; }

int main(void) {
    char *copy = strdup("copied");
    printf("%s %d %zu\n", copy, copy >= pool && copy < pool + sizeof pool, strlen(copy));
}
