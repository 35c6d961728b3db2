// glibc rounds these functions correctly in all but rare cases, and musl misses the last bit of one
// result in thirty. So that programs print the same digits, these start from a table at steps of 1/64.
// Variants: x86-64-v3
// Replaces: math/sin.c math/cos.c math/tan.c math/sincos.c
// Wraps: atan atan2
#include <errno.h>

#include "libm.h"
#include "pair.h"

double __musl_atan(double x), __musl_atan2(double y, double x);

// The compiler sums these series in __float128. A term wraps the rest: STEP(x, n, rest).
#define TERMS_2(STEP, x, n, rest) STEP(x, (n), STEP(x, (n + 1), rest))
#define TERMS_8(STEP, x, n, rest)                                                                            \
    TERMS_2(STEP, x, n, TERMS_2(STEP, x, n + 2, TERMS_2(STEP, x, n + 4, TERMS_2(STEP, x, n + 6, rest))))
#define TERMS_16(STEP, x, n, rest) TERMS_8(STEP, x, n, TERMS_8(STEP, x, n + 8, rest))
#define SINE_STEP(x, n, rest) (1 - x * x / (2 * n * (2 * n + 1)) * rest)
#define COSINE_STEP(x, n, rest) (1 - x * x / (2 * n * (2 * n - 1)) * rest)
// Gauss's continued fraction.
#define ARCTANGENT_STEP(x, n, rest) (2 * n - 1 + n * n * x * x / rest)
#define SINE_AND_COSINE(x) {PAIR(x * TERMS_16(SINE_STEP, x, 1, 1)), PAIR(TERMS_16(COSINE_STEP, x, 1, 1))}
#define ARCTANGENT(x) PAIR(x / TERMS_16(ARCTANGENT_STEP, x, 1, TERMS_16(ARCTANGENT_STEP, x, 17, 80)))

#define ROW(F, k) F(((k) / 64.0Q))
#define ROWS_4(F, k) ROW(F, k), ROW(F, k + 1), ROW(F, k + 2), ROW(F, k + 3)
#define ROWS_16(F, k) ROWS_4(F, k), ROWS_4(F, k + 4), ROWS_4(F, k + 8), ROWS_4(F, k + 12)
#define ROWS_48(F) ROWS_16(F, 0), ROWS_16(F, 16), ROWS_16(F, 32)

struct point {
    struct pair sine, cosine;
};

static const struct point circle[] = {ROWS_48(SINE_AND_COSINE), ROWS_4(SINE_AND_COSINE, 48)};
static const struct pair arctangents[] = {ROWS_48(ARCTANGENT), ROWS_16(ARCTANGENT, 48), ROW(ARCTANGENT, 64)};
static const struct pair half_pi = PAIR(1.570796326794896619231321691639751442Q);

// An angle as quarter turns, then a row of the table, then a small step.
struct angle {
    unsigned quarters;
    struct point row;
    // The step's sine is step + sine_rest, and its cosine 1 + cosine_rest.
    double step, sine_rest, cosine_rest;
};

__attribute__((always_inline)) static inline struct angle reduce(double x) {
    double rest[2] = {x, 0};
    unsigned quarters = magnitude(x) > M_PI_4 ? __rem_pio2(x, rest) : 0;
    double sign = __builtin_copysign(1, rest[0]);
    int index = (int)(magnitude(rest[0]) * 64 + 0.5);
    struct point row = circle[index];
    row.sine.high *= sign, row.sine.low *= sign;
    double step = rest[0] - sign * index / 64, square = step * step;
    return (struct angle){quarters, row, step,
                          rest[1] + step * square * (-1. / 6 + square * (1. / 120 - square * (1. / 5040))),
                          square * (-0.5 + square * (1. / 24 - square * (1. / 720))) - step * rest[1]};
}

// The sine of the angle, turned on by `quarters`.
static inline struct pair sine_of(struct angle angle, unsigned quarters) {
    quarters += angle.quarters;
    struct pair value = angle.row.sine, slope = angle.row.cosine;
    if (quarters & 1) value = slope, slope = (struct pair){-angle.row.sine.high, -angle.row.sine.low};
    struct pair rise = exact_product(slope.high, angle.step), sum = exact_sum(value.high, rise.high);
    sum.low += rise.low + value.low + slope.low * angle.step + slope.high * angle.sine_rest +
               value.high * angle.cosine_rest;
    sum = exact_sum(sum.high, sum.low);
    return quarters & 2 ? (struct pair){-sum.high, -sum.low} : sum;
}

static inline int is_special(double x) { return !__builtin_isfinite(x) || magnitude(x) < 0x1p-27; }

static double special(double x, double near_zero) {
    if (__builtin_isinf(x)) errno = EDOM;
    return __builtin_isfinite(x) ? near_zero : x - x;
}

double sin(double x) { return is_special(x) ? special(x, x) : sine_of(reduce(x), 0).high; }

double cos(double x) { return is_special(x) ? special(x, 1) : sine_of(reduce(x), 1).high; }

void sincos(double x, double *sine, double *cosine) {
    if (is_special(x)) {
        *sine = special(x, x), *cosine = special(x, 1);
        return;
    }
    struct angle angle = reduce(x);
    *sine = sine_of(angle, 0).high, *cosine = sine_of(angle, 1).high;
}

double tan(double x) {
    if (is_special(x)) return special(x, x);
    struct angle angle = reduce(x);
    struct pair result = quotient(sine_of(angle, 0), sine_of(angle, 1));
    return result.high + result.low;
}

// For 0 < rise <= run.
static inline struct pair arctangent_of(double rise, double run) {
    int index = (int)(rise / run * 64 + 0.5);
    struct pair lowered = exact_product(index / 64., run), raised = exact_product(index / 64., rise);
    struct pair divisor = exact_sum(run, raised.high);
    divisor.low += raised.low;
    struct pair step = quotient((struct pair){rise - lowered.high, -lowered.low}, divisor);
    struct pair sum = exact_sum(arctangents[index].high, step.high);
    double whole = step.high + step.low, square = whole * whole;
    sum.low += arctangents[index].low + step.low +
               whole * square * (-1. / 3 + square * (0.2 + square * (-1. / 7 + square * (1. / 9))));
    return sum;
}

static inline double direction(double y, double x) {
    int steep = magnitude(y) > magnitude(x);
    struct pair angle = arctangent_of(magnitude(steep ? x : y), magnitude(steep ? y : x));
    double quarters = steep ? 1 : x < 0 ? 2 : 0, sign = steep == (x < 0) ? 1 : -1;
    struct pair sum = exact_sum(quarters * half_pi.high, sign * angle.high);
    return __builtin_copysign(sum.high + (sum.low + quarters * half_pi.low + sign * angle.low), y);
}

double atan2(double y, double x) {
    return is_moderate(y) && is_moderate(x) ? direction(y, x) : __musl_atan2(y, x);
}

double atan(double x) { return is_moderate(x) ? direction(x, 1) : __musl_atan(x); }
