// Under a limit, blocks of any size get most of it, and what one size frees another can have.
//@ options: --max-memory 64M
//@ sandbox-only
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(void) {
    const size_t sizes[] = {1 << 20, 48, 8 << 20, 3000, 100000, 48};
    for (int round = 0; round < 6; round++) {
        void **volatile list = NULL;
        size_t total = 0;
        *(volatile int *)&errno = 0;
        for (void **block; (block = malloc(sizes[round])); list = block, total += sizes[round]) *block = list;
        int error = *(volatile int *)&errno;
        for (void **next; list; list = next) next = *list, free(list);
        printf("%zu: %s, %s\n", sizes[round], error == ENOMEM ? "ENOMEM" : "no error",
               total > 64 << 20    ? "too much"
               : total >= 38 << 20 ? "most of it"
                                   : "too little");
    }
    char *volatile grown = malloc(1);
    for (size_t size = 1 << 20; grown && size <= 40 << 20; size += 1 << 20) grown = realloc(grown, size);
    printf("one block grows to 40 MiB: %d\n", grown != NULL);
    free(grown);
    free(grown = malloc(30 << 20));
    void *mapping = mmap(NULL, 50 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("mmap gets what was freed: %d\n", mapping != MAP_FAILED);
}
