// Every function of <math.h> in each precision, to as many digits as any sound library agrees on.
//@ levels: 0 2
//@ bitcode

#define _GNU_SOURCE
#include <complex.h>
#include <math.h>
#include <stdio.h>
static volatile double x = 0.625, y = 2.75;
#define SHOW(name, ...)                                                                                      \
    printf("%s %.4g %.12g %.15Lg\n", #name, (double)name##f(__VA_ARGS__), (double)name(__VA_ARGS__),         \
           (long double)name##l(__VA_ARGS__))
#define SHOW_PARTS(name, suffix, type)                                                                       \
    do {                                                                                                     \
        type whole, sine, cosine, fraction = modf##suffix(y, &whole);                                        \
        int exponent, quotient;                                                                              \
        type mantissa = frexp##suffix(y, &exponent), rest = remquo##suffix(y, x, &quotient);                 \
        sincos##suffix(x, &sine, &cosine);                                                                   \
        printf("%s %g %g %g %d %g %d %.5f %.5f\n", name, (double)whole, (double)fraction, (double)mantissa,  \
               exponent, (double)rest, quotient, (double)sine, (double)cosine);                              \
    } while (0)

int main(void) {
    SHOW(sin, x), SHOW(cos, x), SHOW(tan, x), SHOW(asin, x), SHOW(acos, x), SHOW(atan, x), SHOW(atan2, x, y);
    SHOW(sinh, x), SHOW(cosh, x), SHOW(tanh, x), SHOW(asinh, x), SHOW(acosh, y), SHOW(atanh, x);
    SHOW(exp, y), SHOW(exp2, y), SHOW(exp10, y), SHOW(expm1, x), SHOW(pow, y, x), SHOW(cbrt, y),
        SHOW(sqrt, y);
    SHOW(log, y), SHOW(log2, y), SHOW(log10, y), SHOW(log1p, y), SHOW(logb, y), SHOW(ilogb, x),
        SHOW(hypot, x, y);
    SHOW(erf, x), SHOW(erfc, x), SHOW(tgamma, y), SHOW(lgamma, y);
    SHOW(floor, -y), SHOW(ceil, -y), SHOW(trunc, -y), SHOW(round, y), SHOW(rint, y), SHOW(nearbyint, y);
    SHOW(lround, y), SHOW(llround, -y), SHOW(lrint, y), SHOW(llrint, -y), SHOW(fmod, y, x),
        SHOW(remainder, y, x);
    SHOW(fabs, (float)-x), SHOW(copysign, x, -y), SHOW(fdim, y, x), SHOW(fmax, x, NAN), SHOW(fmin, x, y),
        SHOW(fma, x, y, x);
    SHOW(ldexp, x, (int)y), SHOW(scalbn, x, -3), SHOW(scalbln, x, 40), SHOW(nextafter, x, y),
        SHOW(nexttoward, x, y);
    SHOW(cabs, (float)x + (float)y * I), SHOW(carg, __builtin_complex(x, y));
    SHOW_PARTS("float", f, float);
    SHOW_PARTS("double", , double);
    SHOW_PARTS("long double", l, long double);
    printf("bessel %.12g %.12g %.12g %.12g\n", j0(y), j1(y), y0(y), yn(2, y));
    double complex z = cpow(__builtin_complex(x, y), 2) + cexp(I * x) + csqrt(-y) +
                       clog(__builtin_complex(y, x)) + ctanh(__builtin_complex(x, x));
    printf("complex %.11g %.11g\n", creal(z), cimag(z));
    printf("edges %g %d %g %.12g\n", log(x - x), !!isnan(sqrt(-x)), exp(1000 * y), sin(1e22 * (y - 1.75)));
}
