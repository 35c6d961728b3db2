// Parsing integers. Unlike musl, glibc leaves errno alone when there are no digits, and saturates in atoi.
// Replaces: stdlib/atoi.c stdlib/atol.c stdlib/atoll.c
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

static inline unsigned digit_of(unsigned char letter) {
    return letter - '0' < 10u          ? letter - '0'
           : (letter | 32) - 'a' < 26u ? (letter | 32) - 'a' + 10
                                       : UINT_MAX;
}

static inline bool has_prefix(const char *text, char letter, unsigned base) {
    return text[0] == '0' && (text[1] | 32) == letter && digit_of(text[2]) < base;
}

static unsigned long parse(const char *start, char **end, unsigned base, bool is_signed, bool is_c23) {
    if (base == 1 || base > 36) return errno = EINVAL, 0;
    const char *text = start;
    while (*text == ' ' || *text - '\t' < 5u) text++;
    bool negative = *text == '-', overflow = false;
    text += negative || *text == '+';
    if ((base == 0 || base == 16) && has_prefix(text, 'x', 16))
        base = 16, text += 2;
    else if (is_c23 && (base == 0 || base == 2) && has_prefix(text, 'b', 2))
        base = 2, text += 2;
    else if (base == 0)
        base = *text == '0' ? 8 : 10;

    const char *digits = text;
    unsigned long value = 0, limit = is_signed ? (unsigned long)LONG_MAX + negative : ULONG_MAX;
    for (unsigned digit; (digit = digit_of(*text)) < base; text++)
        overflow |=
            __builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value);
    if (end) *end = (char *)(text == digits ? start : text);
    if (overflow || value > limit) return errno = ERANGE, limit;
    return negative ? -value : value;
}

// The variants with a locale or a grouping flag take it last, and ignore it.
#define PARSER(type, name, is_signed)                                                                        \
    type name(const char *restrict text, char **restrict end, int base) {                                    \
        return parse(text, end, base, is_signed, false);                                                     \
    }                                                                                                        \
    type __isoc23_##name(const char *restrict text, char **restrict end, int base) {                         \
        return parse(text, end, base, is_signed, true);                                                      \
    }                                                                                                        \
    weak_alias(name, __##name##_internal);                                                                   \
    weak_alias(name, name##_l);                                                                              \
    weak_alias(__isoc23_##name, __isoc23_##name##_l)

PARSER(long, strtol, true);
PARSER(long long, strtoll, true);
PARSER(intmax_t, strtoimax, true);
PARSER(unsigned long, strtoul, false);
PARSER(unsigned long long, strtoull, false);
PARSER(uintmax_t, strtoumax, false);
weak_alias(strtoll, strtoq);
weak_alias(strtoull, strtouq);

int atoi(const char *text) { return strtol(text, NULL, 10); }

long atol(const char *text) { return strtol(text, NULL, 10); }

long long atoll(const char *text) { return strtol(text, NULL, 10); }
