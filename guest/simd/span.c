// Spans of a set of bytes. A small set is compared byte by byte with whole vectors of the text.
// Variants: x86-64-v3 x86-64-v4
// Wraps: strspn strcspn
#include "vector.h"

size_t __musl_strspn(const char *text, const char *set), __musl_strcspn(const char *text, const char *set);

INLINE mask stops(const char *at, const char *set, bool inside) {
    vector bytes = load(at);
    mask members = 0;
#pragma nounroll
    for (; *set; set++) members |= equal(bytes, splat(*set));
    return inside ? ~members & lowest(WIDTH) : members | zeros(bytes);
}

INLINE size_t span(const char *text, const char *set, bool inside) {
    const char *at = align_down(text, WIDTH);
    mask found = stops(at, set, inside) >> (text - at);
    if (found) return first(found);
    while (!(found = stops(at += WIDTH, set, inside))) {
    }
    return at - text + first(found);
}

// Past this, musl's table of bits is faster.
INLINE bool is_small(const char *set) { return strlen(set) <= WIDTH; }

VECTORIZED size_t strspn(const char *text, const char *set) {
    return is_small(set) ? span(text, set, true) : __musl_strspn(text, set);
}

VECTORIZED size_t strcspn(const char *text, const char *set) {
    return is_small(set) ? span(text, set, false) : __musl_strcspn(text, set);
}
