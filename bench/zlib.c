// Deflates and inflates 16 MiB of text.

#include "zlib.h"
#include "text.h"
#include <stdio.h>

int main(void) {
    uLong size = 16 << 20, packed_size = compressBound(size);
    unsigned char *text = make_text(size), *packed = malloc(packed_size), *back = malloc(size);
    if (compress2(packed, &packed_size, text, size, 6) != Z_OK) return 1;
    for (int round = 0; round < 8; round++) {
        uLong back_size = size;
        if (uncompress(back, &back_size, packed, packed_size) != Z_OK) return 2;
    }
    printf("%lu %lx\n", packed_size, crc32(0, back, size));
    return memcmp(text, back, size) != 0;
}
