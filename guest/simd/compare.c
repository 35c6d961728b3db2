// Comparing. As in glibc, the result is the difference of the first two bytes that differ.
// Variants: x86-64-v3 x86-64-v4
// Replaces: string/memcmp.c string/bcmp.c string/strcmp.c string/strncmp.c
// Replaces: string/strcasecmp.c string/strncasecmp.c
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
            found = size <= NARROW ? narrow_bits(load_narrow(left) != load_narrow(right))
                                   : different(load(left), load(right));
            found &= lowest(size);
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

enum { LIMITED = 1, IGNORING_CASE = 2 };

INLINE vector folded(vector bytes, int how) {
    return how & IGNORING_CASE ? bytes | ((vector)(bytes - 'A' < splat(26)) & 32) : bytes;
}

INLINE int folded_byte(unsigned char byte, int how) {
    return how & IGNORING_CASE && byte - 'A' < 26u ? byte | 32 : byte;
}

// Where two strings differ or end.
INLINE mask stops(const char *left, const char *right, size_t index, int how) {
    vector bytes = folded(load(left + index), how);
    return zeros(bytes & (vector)(bytes == folded(load(right + index), how)));
}

// The index at which two strings differ or end. With LIMITED, one from `limit` on means that they do not.
INLINE size_t mismatch(const char *left, const char *right, size_t limit, int how) {
    size_t index = 0;
    mask found;
    if (LIKELY(both_have_room(left, right))) {
        if (WIDTH > NARROW && !(how & IGNORING_CASE)) {
            narrow_vector bytes = load_narrow(left);
            if (LIKELY(found = narrow_bits((bytes != load_narrow(right)) | (bytes == 0)))) return first(found);
        }
        if (LIKELY(found = stops(left, right, 0, how))) return first(found);
        index = WIDTH;
    }
    while (!(how & LIMITED) || index < limit) {
        // Go to where one of the two enters a new page.
        size_t end =
            index + __builtin_elementwise_min(room_in_page(left + index), room_in_page(right + index));
        if (how & LIMITED && end > limit) end = limit;
        for (; index + WIDTH <= end; index += WIDTH)
            if ((found = stops(left, right, index, how))) return index + first(found);
        if (end >= WIDTH) {
            if ((found = stops(left, right, end - WIDTH, how))) return end - WIDTH + first(found);
            index = end;
        }
        for (; index < end; index++)
            if (folded_byte(left[index], how) != folded_byte(right[index], how) || !left[index]) return index;
    }
    return limit;
}

INLINE int compare_strings(const char *left, const char *right, size_t limit, int how) {
    if (how & LIMITED && limit == 0) return 0;
    size_t index = mismatch(left, right, limit, how);
    return how & LIMITED && index >= limit ? 0
                                           : folded_byte(left[index], how) - folded_byte(right[index], how);
}

VECTORIZED int strcmp(const char *left, const char *right) { return compare_strings(left, right, 0, 0); }

VECTORIZED int strcasecmp(const char *left, const char *right) {
    return compare_strings(left, right, 0, IGNORING_CASE);
}

VECTORIZED int strncmp(const char *left, const char *right, size_t limit) {
    return compare_strings(left, right, limit, LIMITED);
}

VECTORIZED int strncasecmp(const char *left, const char *right, size_t limit) {
    return compare_strings(left, right, limit, LIMITED | IGNORING_CASE);
}

int strcasecmp_l(const char *left, const char *right, locale_t locale) { return strcasecmp(left, right); }

int strncasecmp_l(const char *left, const char *right, size_t limit, locale_t locale) {
    return strncasecmp(left, right, limit);
}
