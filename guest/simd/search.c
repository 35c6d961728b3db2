// Finding a string. A vector filter on its first and last byte is fast on ordinary text; where it passes
// too much, musl's two-way search takes over and keeps the time linear.
// Variants: x86-64-v3 x86-64-v4
// Replaces: string/strstr.c
// Wraps: memmem
#include "vector.h"

void *__musl_memmem(const void *haystack, size_t size, const void *needle, size_t length);

VECTORIZED void *memmem(const void *haystack, size_t size, const void *sought, size_t length) {
    const char *text = haystack, *needle = sought;
    if (length == 0) return (char *)text;
    if (length > size) return NULL;
    size_t starts = size - length + 1, index = 0, compared = 0;
    vector head = splat(needle[0]), tail = splat(needle[length - 1]);
    for (; index < starts; index += WIDTH) {
        const char *first_bytes = text + index, *last_bytes = first_bytes + length - 1;
        size_t count = starts - index < WIDTH ? starts - index : WIDTH;
        if (count < WIDTH && (room_in_page(first_bytes) < WIDTH || room_in_page(last_bytes) < WIDTH)) break;
        mask found = equal(load(first_bytes), head) & equal(load(last_bytes), tail) & lowest(count);
        for (; found; found &= found - 1) {
            if (memcmp(text + index + first(found), needle, length) == 0)
                return (char *)text + index + first(found);
            if ((compared += length) > 32 * (index + length) + 1024)
                return __musl_memmem(text + index, size - index, needle, length);
        }
    }
    for (; index < starts; index++)
        if (text[index] == needle[0] && memcmp(text + index, needle, length) == 0)
            return (char *)text + index;
    return NULL;
}

VECTORIZED char *strstr(const char *text, const char *needle) {
    size_t length = strlen(needle);
    if (length == 0) return (char *)text;
    if (!(text = strchr(text, needle[0]))) return NULL;
    // The end of the text is found piecewise, so that an early match costs little.
    for (size_t window = 2 * length + 256;; window += window < 16384 ? window : 0) {
        size_t size = strnlen(text, window);
        char *match = memmem(text, size, needle, length);
        if (match || size < window) return match;
        text += size - length + 1;
    }
}
