// The functions of C23 and glibc that musl lacks.
#include <limits.h>
#include <math.h>

#undef isinf
#undef isnan

#define FUNCTIONS(type, suffix)                                                                              \
    int isnan##suffix(type x) { return __builtin_isnan(x); }                                                 \
    int isinf##suffix(type x) { return __builtin_isinf_sign(x); }                                            \
    int __finite##suffix(type x) { return __builtin_isfinite(x); }                                           \
    int __issignaling##suffix(type x) { return __builtin_issignaling(x); }                                   \
    int __iseqsig##suffix(type x, type y) { return x <= y && x >= y; }                                       \
    weak_alias(isnan##suffix, __isnan##suffix);                                                              \
    weak_alias(isinf##suffix, __isinf##suffix);                                                              \
    type gamma##suffix(type x) { return lgamma##suffix(x); }                                                 \
    type nextup##suffix(type x) { return nextafter##suffix(x, INFINITY); }                                   \
    type nextdown##suffix(type x) { return nextafter##suffix(x, -INFINITY); }                                \
    long llogb##suffix(type x) {                                                                             \
        int exponent = ilogb##suffix(x);                                                                     \
        return exponent == INT_MAX ? LONG_MAX : exponent == INT_MIN ? LONG_MIN : exponent;                   \
    }                                                                                                        \
    type roundeven##suffix(type x) {                                                                         \
        type away = round##suffix(x);                                                                        \
        return __builtin_isfinite(x) && fabs##suffix(away - x) == 0.5 ? 2 * round##suffix(x / 2) : away;     \
    }                                                                                                        \
    EXTREMES(type, suffix, max, __builtin_isgreater, y, x)                                                   \
    EXTREMES(type, suffix, min, __builtin_isless, x, y)

// Between zeros, the choice is `if_negative` when x is negative. The _num forms skip a NaN.
#define EXTREMES(type, suffix, name, beats, if_negative, if_positive)                                        \
    type f##name##imum##suffix(type x, type y) {                                                             \
        if (__builtin_isunordered(x, y)) return x + y;                                                       \
        return x == y ? (__builtin_signbit(x) ? if_negative : if_positive) : beats(x, y) ? x : y;            \
    }                                                                                                        \
    type f##name##imum_mag##suffix(type x, type y) {                                                         \
        type left = fabs##suffix(x), right = fabs##suffix(y);                                                \
        return beats(left, right) ? x : beats(right, left) ? y : f##name##imum##suffix(x, y);                \
    }                                                                                                        \
    type f##name##imum_num##suffix(type x, type y) {                                                         \
        return f##name##imum##suffix(x != x ? y : x, y != y ? x : y);                                        \
    }                                                                                                        \
    type f##name##imum_mag_num##suffix(type x, type y) {                                                     \
        return f##name##imum_mag##suffix(x != x ? y : x, y != y ? x : y);                                    \
    }                                                                                                        \
    weak_alias(f##name##imum_mag_num##suffix, f##name##mag##suffix);

FUNCTIONS(float, f)
FUNCTIONS(double, )
FUNCTIONS(long double, l)

int finitel(long double x) { return __builtin_isfinite(x); }
