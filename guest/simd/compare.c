// Comparing. As in glibc, the result is the difference of the first two bytes that differ.
// Variants: x86-64-v3 x86-64-v4
// Replaces: string/memcmp.c string/bcmp.c string/strcmp.c string/strncmp.c
#include "vector.h"

INLINE int difference(const char *left, const char *right, size_t index) {
    return (unsigned char)left[index] - (unsigned char)right[index];
}

// Whether a vector can surely be read at both addresses. One test serves both, so it errs on the safe side.
INLINE bool both_have_room(const char *left, const char *right) {
    return ((uintptr_t)left | (uintptr_t)right) % PAGE <= PAGE - WIDTH ||
           (room_in_page(left) >= WIDTH && room_in_page(right) >= WIDTH);
}

INLINE vector unequal(const char *left, const char *right, size_t index) {
    return load(left + index) ^ load(right + index);
}

VECTORIZED int memcmp(const void *first_bytes, const void *second_bytes, size_t size) {
    const char *left = first_bytes, *right = second_bytes;
    size_t index = 0;
    mask found;
    if (LIKELY(size <= WIDTH)) {
        if (size == 0) return 0;
        if (LIKELY(both_have_room(left, right))) {
            found = different(load(left), load(right)) & lowest(size);
            return found ? difference(left, right, first(found)) : 0;
        }
        while (index < size - 1 && left[index] == right[index]) index++;
        return difference(left, right, index);
    }
    for (; size - index > 4 * WIDTH; index += 4 * WIDTH) {
        vector any = unequal(left, right, index) | unequal(left, right, index + WIDTH) |
                     unequal(left, right, index + 2 * WIDTH) | unequal(left, right, index + 3 * WIDTH);
        if (different(any, splat(0))) break;
    }
    for (; size - index > WIDTH; index += WIDTH)
        if ((found = different(load(left + index), load(right + index))))
            return difference(left, right, index + first(found));
    index = size - WIDTH;
    found = different(load(left + index), load(right + index));
    return found ? difference(left, right, index + first(found)) : 0;
}

weak_alias(memcmp, bcmp);
weak_alias(memcmp, __memcmpeq);

// Where two strings differ or end.
INLINE mask stops(const char *left, const char *right, size_t index) {
    vector bytes = load(left + index);
    return zeros(bytes & (vector)(bytes == load(right + index)));
}

INLINE int compare_strings(const char *left, const char *right, size_t limit, bool limited) {
    size_t index = 0;
    mask found;
    if (LIKELY(both_have_room(left, right))) {
        if (LIKELY(found = stops(left, right, 0))) goto stopped;
        index = WIDTH;
    }
    while (!limited || index < limit) {
        // Go to where one of the two enters a new page.
        size_t end = index + __builtin_elementwise_min(room_in_page(left + index), room_in_page(right + index));
        if (limited && end > limit) end = limit;
        for (; index + WIDTH <= end; index += WIDTH)
            if ((found = stops(left, right, index))) goto stopped;
        if (end >= WIDTH) {
            if ((found = stops(left, right, index = end - WIDTH))) goto stopped;
            index = end;
        }
        for (; index < end; index++)
            if (left[index] != right[index] || !left[index]) return difference(left, right, index);
    }
    return 0;
stopped:
    index += first(found);
    return limited && index >= limit ? 0 : difference(left, right, index);
}

VECTORIZED int strcmp(const char *left, const char *right) { return compare_strings(left, right, 0, false); }

VECTORIZED int strncmp(const char *left, const char *right, size_t limit) {
    return limit ? compare_strings(left, right, limit, true) : 0;
}
