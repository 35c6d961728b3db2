// At the limit `malloc` returns null, and works again once memory is freed.
//@ options: --max-memory 64M
//@ sandbox-only

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20, MOST = 100 };

static void *volatile blocks[MOST];

int main(void) {
    int count = 0;
    while (count < MOST && (blocks[count] = malloc(MIB))) memset(blocks[count++], 1, MIB);
    printf("stopped between 32 and 64 MiB: %d\n", count >= 32 && count <= 64);
    while (count > 0) free(blocks[--count]);
    blocks[0] = malloc(16 * MIB);
    printf("recovered: %d\n", blocks[0] != NULL);
}
