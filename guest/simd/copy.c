// Copying and filling. Short runs are two overlapping accesses, one from each end.
// Variants: x86-64-v3 x86-64-v4
// Replaces: string/memcpy.c string/memmove.c string/memset.c
#include "vector.h"

// A copy this long would only flush the caches, so it goes past them.
#define STREAMING_THRESHOLD (24 << 20)

typedef BYTES(4 * WIDTH) block;
typedef unsigned char aligned_vector __attribute__((vector_size(WIDTH)));

#define COPY_ENDS(piece)                                                                                     \
    do {                                                                                                     \
        typedef BYTES(piece) type;                                                                           \
        type head = *(const type *)from, tail = *(const type *)(from + size - (piece));                      \
        *(type *)to = head;                                                                                  \
        *(type *)(to + size - (piece)) = tail;                                                               \
    } while (0)

#define FILL_ENDS(piece)                                                                                     \
    do {                                                                                                     \
        typedef BYTES(piece) type;                                                                           \
        *(type *)to = *(type *)(to + size - (piece)) = (type){0} + (unsigned char)byte;                      \
    } while (0)

#define FOR_SHORT_RUNS(ENDS)                                                                                 \
    if (LIKELY(size <= 32)) {                                                                                \
        if (size >= 16)                                                                                      \
            ENDS(16);                                                                                        \
        else if (size >= 8)                                                                                  \
            ENDS(8);                                                                                         \
        else if (size >= 4)                                                                                  \
            ENDS(4);                                                                                         \
        else if (size >= 2)                                                                                  \
            ENDS(2);                                                                                         \
        else if (size)                                                                                       \
            ENDS(1);                                                                                         \
    } else if (size <= 64)                                                                                   \
        ENDS(32);                                                                                            \
    else if (size <= 128)                                                                                    \
        ENDS(64);                                                                                            \
    else if (WIDTH >= 32 && size <= 256)                                                                     \
        ENDS(128);                                                                                           \
    else if (WIDTH >= 64 && size <= 512)                                                                     \
    ENDS(256)

INLINE void copy_upwards(char *to, const char *from, size_t size) {
    vector head = load(from);
    block tail = *(const block *)(from + size - sizeof tail);
    size_t offset = WIDTH - (uintptr_t)to % WIDTH, end = size - sizeof tail;
    if (size >= STREAMING_THRESHOLD && (uintptr_t)from - (uintptr_t)to >= size) {
        for (; offset < end; offset += WIDTH)
            __builtin_nontemporal_store((aligned_vector)load(from + offset), (aligned_vector *)(to + offset));
        __builtin_ia32_sfence();
    }
#pragma nounroll
    for (; offset < end; offset += sizeof(block)) *(block *)(to + offset) = *(const block *)(from + offset);
    *(block *)(to + end) = tail;
    *(vector *)to = head;
}

INLINE void copy_downwards(char *to, const char *from, size_t size) {
    block head = *(const block *)from;
    vector tail = load(from + size - WIDTH);
    long offset = size - (uintptr_t)(to + size) % WIDTH - sizeof(block);
#pragma nounroll
    for (; offset > 0; offset -= sizeof(block)) *(block *)(to + offset) = *(const block *)(from + offset);
    *(block *)to = head;
    *(vector *)(to + size - WIDTH) = tail;
}

VECTORIZED void *memmove(void *destination, const void *source, size_t size) {
    char *to = destination;
    const char *from = source;
    // Only the low half of a pointer says where it points.
    uint32_t distance = (uintptr_t)to - (uintptr_t)from;
    FOR_SHORT_RUNS(COPY_ENDS);
    else if (distance < size) copy_downwards(to, from, size);
    else copy_upwards(to, from, size);
    return destination;
}

// As in glibc, an overlap does no harm.
void *memcpy(void *restrict to, const void *restrict from, size_t size) __attribute__((alias("memmove")));

VECTORIZED void *memset(void *destination, int byte, size_t size) {
    char *to = destination;
    FOR_SHORT_RUNS(FILL_ENDS);
    else {
        block bytes = (block){0} + (unsigned char)byte;
        size_t end = size - sizeof bytes;
        *(vector *)to = splat(byte);
#pragma nounroll
        for (size_t offset = WIDTH - (uintptr_t)to % WIDTH; offset < end; offset += sizeof bytes)
            *(block *)(to + offset) = bytes;
        *(block *)(to + end) = bytes;
    }
    return destination;
}
