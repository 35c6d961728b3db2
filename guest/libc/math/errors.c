// glibc's math functions report errors in errno, and musl's do not. The sign of a NaN is glibc's too,
// because printf shows it.
// Variants: x86-64-v3
// Replaces: math/sqrt.c math/sqrtf.c math/sqrtl.c math/sqrt_data.c
// Wraps: acos acosf acosl acosh acoshf acoshl asin asinf asinl atanh atanhf atanhl cosf cosl cosh coshf
// Wraps: coshl exp expf expl exp10 exp10f exp10l exp2 exp2f exp2l expm1 expm1f expm1l fmod fmodf fmodl
// Wraps: hypotf hypotl ldexp ldexpf ldexpl lgamma lgammaf lgammal log logf logl log10f log10l log1p log1pf
// Wraps: log1pl log2 log2f log2l pow powf powl remainder remainderf remainderl sinf sinl sinh sinhf sinhl
// Wraps: tanf tanl tgamma tgammaf tgammal
#include <errno.h>
#include <math.h>

// POSITIVE_NAN: what a domain error returns. UNDERFLOWS: a result of zero is a range error.
enum quirk { PLAIN, POSITIVE_NAN = 1, UNDERFLOWS = 2 };

#define CHECKER(type)                                                                                        \
    __attribute__((overloadable, cold, noinline)) static type report(type result, type x, type y,            \
                                                                     int quirks) {                           \
        if (__builtin_isnan(x) || __builtin_isnan(y)) return result;                                         \
        if (__builtin_isnan(result)) return errno = EDOM, quirks & POSITIVE_NAN ? NAN : -NAN;                \
        if (__builtin_isfinite(x) && __builtin_isfinite(y) && (result != 0 || x != 0)) errno = ERANGE;       \
        return result;                                                                                       \
    }                                                                                                        \
    __attribute__((overloadable)) static inline type check(type result, type x, type y, int quirks) {        \
        int plain = __builtin_isfinite(result) && !(quirks & UNDERFLOWS && result == 0);                     \
        return __builtin_expect(plain, 1) ? result : report(result, x, y, quirks);                           \
    }

CHECKER(float)
CHECKER(double)
CHECKER(long double)

#define WRAP(type, name, quirks, parameters, arguments, second)                                              \
    type __musl_##name parameters;                                                                           \
    __attribute__((flatten)) type name parameters {                                                          \
        return check(__musl_##name arguments, x, (type)second, quirks);                                      \
    }
#define ONE(type, name, quirks) WRAP(type, name, quirks, (type x), (x), 0)
#define TWO(type, name, quirks) WRAP(type, name, quirks, (type x, type y), (x, y), y)
#define SCALED(type, name, quirks) WRAP(type, name, quirks, (type x, int power), (x, power), 0)
#define BUT_DOUBLE(FORM, name, quirks) FORM(float, name##f, quirks) FORM(long double, name##l, quirks)
#define ALL(FORM, name, quirks) FORM(double, name, quirks) BUT_DOUBLE(FORM, name, quirks)

#define ROOT(type, name, quirks)                                                                             \
    type name(type x) {                                                                                      \
        if (__builtin_expect(__builtin_isless(x, 0), 0)) errno = EDOM;                                       \
        return __builtin_elementwise_sqrt(x);                                                                \
    }

ALL(ONE, acos, POSITIVE_NAN)
ALL(ONE, acosh, PLAIN)
ALL(ONE, asin, POSITIVE_NAN)
ALL(ONE, atanh, PLAIN)
BUT_DOUBLE(ONE, cos, PLAIN)
ALL(ONE, cosh, PLAIN)
ALL(ONE, exp, UNDERFLOWS)
ALL(ONE, exp10, UNDERFLOWS)
ALL(ONE, exp2, UNDERFLOWS)
ALL(ONE, expm1, PLAIN)
ALL(TWO, fmod, PLAIN)
BUT_DOUBLE(TWO, hypot, PLAIN)
ALL(SCALED, ldexp, UNDERFLOWS)
ALL(ONE, lgamma, PLAIN)
ONE(float, logf, PLAIN)
ONE(double, log, PLAIN)
ONE(long double, logl, POSITIVE_NAN)
BUT_DOUBLE(ONE, log10, POSITIVE_NAN)
ALL(ONE, log1p, PLAIN)
ONE(float, log2f, PLAIN)
ONE(double, log2, PLAIN)
ONE(long double, log2l, POSITIVE_NAN)
ALL(TWO, pow, UNDERFLOWS)
ALL(TWO, remainder, PLAIN)
BUT_DOUBLE(ONE, sin, PLAIN)
ALL(ONE, sinh, PLAIN)
ALL(ROOT, sqrt, PLAIN)
BUT_DOUBLE(ONE, tan, PLAIN)
ALL(ONE, tgamma, POSITIVE_NAN | UNDERFLOWS)
