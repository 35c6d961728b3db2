// Parsing floating-point numbers: a quick path for the usual ones, and musl's exact scanner for the rest.
// Includes: musl/src
// Replaces: internal/floatscan.c
#include <errno.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "floatscan.h"

#define __floatscan __musl_floatscan
#include <internal/floatscan.c>
#undef __floatscan

// musl's numbering.
enum precision { SINGLE, DOUBLE, EXTENDED };

// Up to here, both the digits and the power of ten are exact as `long double`.
enum { MOST_DIGITS = 19, LARGEST_POWER = 27 };

// More than the error of 13 steps, in units of the last of 64 bits.
enum { MARGIN = 32 };

static inline bool is_digit(char letter) { return letter - '0' < 10u; }

// One multiplication or division rounds correctly to 64 bits. Rounding that again is right too, unless
// it lies just halfway. After several, the result must be well clear of any point where rounding turns.
static inline bool parse_quickly(const char *text, char **end, enum precision precision,
                                 long double *result) {
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
                                         1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
                                         1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    while (*text == ' ') text++;
    bool negative = *text == '-';
    text += negative || *text == '+';
    if (!is_digit(text[*text == '.']) || (text[1] | 32) == 'x') return false;
    uint64_t digits = 0;
    long count = 0, power = 0;
    for (; is_digit(*text); text++) count += digits || *text != '0', digits = 10 * digits + (*text - '0');
    if (*text == '.')
        for (text++; is_digit(*text); text++, power--)
            count += digits || *text != '0', digits = 10 * digits + (*text - '0');
    if ((*text | 32) == 'e') {
        bool downwards = *++text == '-';
        text += downwards || *text == '+';
        if (!is_digit(*text)) return false;
        long exponent = 0;
        for (; is_digit(*text); text++)
            if ((exponent = 10 * exponent + (*text - '0')) > 1000) return false;
        power += downwards ? -exponent : exponent;
    }
    long range = precision == SINGLE ? FLT_MAX_10_EXP : DBL_MAX_10_EXP;
    if (count > MOST_DIGITS || count + power > range || count + power < 2 - range) return false;

    long double whole = negative ? -(long double)digits : digits;
    bool several_steps = power < -LARGEST_POWER || power > LARGEST_POWER;
    for (; power < -LARGEST_POWER; power += LARGEST_POWER) whole /= powers[LARGEST_POWER];
    for (; power > LARGEST_POWER; power -= LARGEST_POWER) whole *= powers[LARGEST_POWER];

    union {
        long double value;
        uint64_t mantissa;
    } rounded = {power < 0 ? whole / powers[-power] : whole * powers[power]};

    int kept = precision == SINGLE ? FLT_MANT_DIG : DBL_MANT_DIG;
    if (precision != EXTENDED && rounded.mantissa << kept == 1ull << 63) return false;
    uint64_t half = 1ull << (63 - kept);
    if (several_steps && (precision == EXTENDED || (rounded.mantissa + MARGIN) % half < 2 * MARGIN))
        return false;
    if (end) *end = (char *)text;
    *result = rounded.value;
    return true;
}

static long double parse_exactly(const char *text, char **end, enum precision precision) {
    FILE file;
    sh_fromstring(&file, text);
    shlim(&file, 0);
    int error = errno;
    long double value = __musl_floatscan(&file, precision, 1);
    // glibc reports no error for a text without a number, and one for every overflow.
    if (shcnt(&file) == 0) errno = error;
    if (precision != EXTENDED && __builtin_isfinite(value) &&
        __builtin_isinf(precision == SINGLE ? (double)(float)value : (double)value))
        errno = ERANGE;
    if (__builtin_isnan(value) && memchr(text, '-', shcnt(&file))) value = -value;
    if (end) *end = (char *)text + shcnt(&file);
    return value;
}

// For scanf and wcstod. The quick path serves when the stream's buffer holds the number and what follows it.
long double __floatscan(FILE *file, int precision, int may_back_up) {
    char text[40] = {0}, *end;
    size_t size = file->shend > file->rpos ? file->shend - file->rpos : 0;
    if (size >= sizeof text) size = sizeof text - 1;
    memcpy(text, file->rpos, size);
    long double value;
    if (!parse_quickly(text, &end, precision, &value) || end == text + size)
        return __musl_floatscan(file, precision, may_back_up);
    file->rpos += end - text;
    return value;
}

#define PARSER(type, name, precision)                                                                        \
    type name(const char *restrict text, char **restrict end) {                                              \
        long double value;                                                                                   \
        return parse_quickly(text, end, precision, &value) ? value : parse_exactly(text, end, precision);    \
    }                                                                                                        \
    weak_alias(name, __##name##_internal)

PARSER(float, strtof, SINGLE);
PARSER(double, strtod, DOUBLE);
PARSER(long double, strtold, EXTENDED);
