// Numbers as the sum of two doubles, for results that are almost always correctly rounded.
#include <math.h>

struct pair {
    double high, low;
};

// Splits a __float128 constant while compiling.
#define PAIR(value) {(double)(value), (double)((value) - (double)(value))}

// `larger` must not have the smaller exponent, unless it is zero.
static inline struct pair exact_sum(double larger, double smaller) {
    double sum = larger + smaller;
    return (struct pair){sum, larger - sum + smaller};
}

static inline struct pair exact_product(double left, double right) {
    double product = left * right;
#ifdef __FMA__
    return (struct pair){product, __builtin_elementwise_fma(left, right, -product)};
#else
    double a = left * 0x8000001p0, b = right * 0x8000001p0;
    a += left - a, b += right - b;
    return (struct pair){product,
                         a * b - product + a * (right - b) + (left - a) * b + (left - a) * (right - b)};
#endif
}

// The low parts must be small enough that their product does not matter.
static inline struct pair quotient(struct pair dividend, struct pair divisor) {
    double inverse = 1 / divisor.high, high = dividend.high * inverse;
    struct pair back = exact_product(high, divisor.high);
    return (struct pair){high, (dividend.high - back.high - back.low + dividend.low - high * divisor.low) *
                                   inverse};
}

static inline double magnitude(double x) { return __builtin_fabs(x); }

// Whether products of such numbers neither overflow nor lose digits.
static inline int is_moderate(double x) {
    return __builtin_isgreater(magnitude(x), 0x1p-200) && __builtin_isless(magnitude(x), 0x1p200);
}
