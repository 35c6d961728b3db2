// Compresses 16 MiB of text at three levels and decompresses each.

#include "zstd.h"
#include "text.h"
#include <stdio.h>

int main(void) {
    size_t size = 16 << 20, room = ZSTD_compressBound(size);
    unsigned char *text = make_text(size), *packed = malloc(room), *back = malloc(size);
    for (int level = 1; level <= 9; level += 4) {
        size_t packed_size = ZSTD_compress(packed, room, text, size, level);
        if (ZSTD_isError(packed_size)) return 1;
        for (int round = 0; round < 8; round++)
            if (ZSTD_decompress(back, size, packed, packed_size) != size) return 2;
        if (memcmp(text, back, size)) return 3;
        printf("level %d: %s\n", level, packed_size < size / 2 ? "under half" : "over half");
    }
    return 0;
}
