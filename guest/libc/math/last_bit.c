// Functions whose last bit often differs between musl and glibc, computed so that it is glibc's.
// Variants: x86-64-v3
// Replaces: math/tanh.c math/log10.c
// Wraps: hypot
#include <errno.h>
#include <stdint.h>

#include "pair.h"

double __musl_hypot(double x, double y);

double hypot(double x, double y) {
    if (!is_moderate(x) || !is_moderate(y)) {
        double length = __musl_hypot(x, y);
        if (__builtin_isinf(length) && __builtin_isfinite(x) && __builtin_isfinite(y)) errno = ERANGE;
        return length;
    }
    double larger = magnitude(x) > magnitude(y) ? x : y, smaller = magnitude(x) > magnitude(y) ? y : x;
    struct pair first = exact_product(larger, larger), second = exact_product(smaller, smaller);
    struct pair sum = exact_sum(first.high, second.high);
    double root = __builtin_elementwise_sqrt(sum.high);
    struct pair back = exact_product(root, root);
    return root + (sum.high - back.high - back.low + (sum.low + first.low + second.low)) / (2 * root);
}

double tanh(double x) {
    double size = magnitude(x);
    if (!__builtin_isgreaterequal(size, 0x1p-55)) return x * (1 + x);
    if (size >= 22) return __builtin_copysign(1, x);
    double grown = expm1(size >= 1 ? 2 * size : -2 * size);
    return __builtin_copysign(size >= 1 ? 1 - 2 / (grown + 2) : grown / (grown + 2), x);
}

double log10(double x) {
    // Its high part times any exponent is exact.
    static const struct pair log10_of_2 = {0x1.34413509f6p-2, 0x1.9fef311f12b36p-42};
    if (__builtin_isless(x, 0)) return errno = EDOM, NAN;
    if (x == 0 || !__builtin_isfinite(x)) return log(x);
    int exponent = x < 0x1p-1022 ? (x *= 0x1p54, -54) : 0;
    uint64_t bits = __builtin_bit_cast(uint64_t, x);
    // Brings x into [1, 2), or into [0.5, 1) if it is below 1.
    int shift = (int)(bits >> 52) - 1023 + (x < 1);
    exponent += shift;
    x = __builtin_bit_cast(double, bits - ((uint64_t)shift << 52));
    return exponent * log10_of_2.low + M_LOG10E * log(x) + exponent * log10_of_2.high;
}
