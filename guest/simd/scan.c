// Finding a byte. These read past the end of their input, but never into another page.
// Variants: x86-64-v3 x86-64-v4
// Replaces: string/strlen.c string/strnlen.c string/strchr.c string/strchrnul.c string/strrchr.c
// Replaces: string/memchr.c string/memrchr.c string/stpcpy.c string/strcpy.c string/stpncpy.c
#include "vector.h"

// What ends a scan besides the byte sought.
enum { AT_LIMIT = 1, AT_NUL = 2 };

// Zero where the scan ends.
INLINE vector candidates(const char *address, int byte, int ends) {
    vector bytes = load(address);
    return ends & AT_NUL ? least(bytes ^ splat(byte), bytes) : bytes ^ splat(byte);
}

// The index of the first match. With AT_LIMIT, an index from `limit` on means that there is none.
INLINE size_t scan(const char *text, int byte, size_t limit, int ends) {
    const char *at = align_down(text, WIDTH);
    mask found = LIKELY(room_in_page(text) >= WIDTH) ? zeros(candidates(text, byte, ends))
                                                     : zeros(candidates(at, byte, ends)) >> (text - at);
    if (LIKELY(found)) return first(found);
#pragma unroll
    for (int step = 0; step < 4; step++) {
        at += WIDTH;
        if (ends & AT_LIMIT && (size_t)(at - text) >= limit) return limit;
        if ((found = zeros(candidates(at, byte, ends)))) return at - text + first(found);
    }
    for (at = align_down(at + WIDTH, 4 * WIDTH);; at += 4 * WIDTH) {
        if (ends & AT_LIMIT && (size_t)(at - text) >= limit) return limit;
        vector low = least(candidates(at, byte, ends), candidates(at + WIDTH, byte, ends));
        vector high = least(candidates(at + 2 * WIDTH, byte, ends), candidates(at + 3 * WIDTH, byte, ends));
        if (zeros(least(low, high))) break;
    }
    while (!(found = zeros(candidates(at, byte, ends)))) at += WIDTH;
    return at - text + first(found);
}

VECTORIZED size_t strlen(const char *text) { return scan(text, 0, 0, 0); }

VECTORIZED void *rawmemchr(const void *bytes, int byte) { return (char *)bytes + scan(bytes, byte, 0, 0); }

VECTORIZED char *__strchrnul(const char *text, int byte) {
    return (char *)text + scan(text, byte, 0, AT_NUL);
}

VECTORIZED size_t strnlen(const char *text, size_t limit) {
    size_t index = limit ? scan(text, 0, limit, AT_LIMIT) : 0;
    return index < limit ? index : limit;
}

VECTORIZED void *memchr(const void *bytes, int byte, size_t size) {
    size_t index = size ? scan(bytes, byte, size, AT_LIMIT) : 0;
    return index < size ? (char *)bytes + index : NULL;
}

VECTORIZED char *strchr(const char *text, int byte) {
    text += scan(text, byte, 0, AT_NUL);
    return *text == (char)byte ? (char *)text : NULL;
}

VECTORIZED void *__memrchr(const void *bytes, int byte, size_t size) {
    if (size == 0) return NULL;
    const char *start = bytes, *at = align_down(start + size - 1, WIDTH);
    mask found = equal(load(at), splat(byte)) & lowest(start + size - at);
    while (!found && at > start) found = equal(load(at -= WIDTH), splat(byte));
    return found && at + last(found) >= start ? (char *)at + last(found) : NULL;
}

VECTORIZED char *strrchr(const char *text, int byte) { return __memrchr(text, byte, strlen(text) + 1); }

VECTORIZED char *__stpcpy(char *to, const char *from) {
    size_t length = scan(from, 0, 0, 0);
    return (char *)memcpy(to, from, length + 1) + length;
}

VECTORIZED char *strcpy(char *to, const char *from) { return memcpy(to, from, scan(from, 0, 0, 0) + 1); }

VECTORIZED char *__stpncpy(char *to, const char *from, size_t size) {
    size_t length = strnlen(from, size);
    return memset((char *)memcpy(to, from, length) + length, 0, size - length);
}

weak_alias(__strchrnul, strchrnul);
weak_alias(__memrchr, memrchr);
weak_alias(__stpcpy, stpcpy);
weak_alias(__stpncpy, stpncpy);
