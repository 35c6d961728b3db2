// Math functions set errno, and return the NaNs, infinities and last bits that glibc does.
//@ flags: -fno-builtin
#define _GNU_SOURCE
#include <complex.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

static void show(long double value) {
    int error = errno;
    printf(" %.5Lg%s", value, error == EDOM ? "D" : error == ERANGE ? "R" : "");
}

#define TRY(name, ...)                                                                                       \
    (errno = 0, show(name##f(__VA_ARGS__)), errno = 0, show(name(__VA_ARGS__)), errno = 0,                   \
     show(name##l(__VA_ARGS__)))
#define LINE(name, ...) (printf(#name "(" #__VA_ARGS__ "):"), TRY(name, __VA_ARGS__), puts(""))

static void complex_arithmetic(void) {
    volatile double parts[] = {0, 1.5, -3, INFINITY, 1e308, 1e-310};
    for (int row = 0; row < 6; row++) {
        for (int column = 0; column < 6; column++) {
            double complex left = __builtin_complex((double)parts[row], 1.5),
                           right =
                               __builtin_complex((double)parts[column], (double)parts[(row + column) % 6]);
            double complex product = left * right, quotient = left / right;
            long double complex wide = (long double complex)left / right;
            printf(" %g,%g %.17g,%.17g %Lg", fabs(creal(product)), fabs(cimag(product)),
                   fabs(creal(quotient)), fabs(cimag(quotient)), fabsl(creall(wide)));
        }
        puts("");
    }
}

int main(void) {
    LINE(sqrt, -1), LINE(sqrt, 2), LINE(log, -1), LINE(log, 0), LINE(log2, -1), LINE(log10, -1),
        LINE(log10, 0);
    LINE(log1p, -2), LINE(log1p, -1), LINE(acos, 2), LINE(asin, 2), LINE(acosh, 0), LINE(atanh, 2),
        LINE(atanh, 1);
    LINE(exp, 710), LINE(exp, 20000), LINE(exp, -20000), LINE(exp, -INFINITY), LINE(exp2, 20000),
        LINE(exp10, 400);
    LINE(expm1, 20000), LINE(cosh, 20000), LINE(sinh, -20000), LINE(sin, INFINITY), LINE(cos, INFINITY);
    LINE(tan, INFINITY), LINE(sin, NAN), LINE(pow, -1, 0.5), LINE(pow, 0, -1), LINE(pow, 10, -9000),
        LINE(pow, 0, 2);
    LINE(fmod, 1, 0), LINE(fmod, 7.5, 2), LINE(remainder, 1, 0), LINE(hypot, 3e38, 3e38),
        LINE(ldexp, 1, 20000);
    LINE(ldexp, 0, 5), LINE(tgamma, -1), LINE(tgamma, 0), LINE(tgamma, 5), LINE(lgamma, 0), LINE(lgamma, 0.5);
    LINE(roundeven, 2.5), LINE(roundeven, -3.5), LINE(roundeven, -0.5), LINE(nextup, 1), LINE(llogb, 1024);
    LINE(fminimum, 0.0, -0.0), LINE(fmaximum, 0.0, -0.0), LINE(fmaximum, 1, NAN), LINE(fminimum_num, NAN, 2);
    LINE(fmaxmag, -3, 2), LINE(fminimum_mag, -3, 3);
    complex_arithmetic();
    for (double x = -7.3; x < 8; x += 0.87)
        printf("%a %a %a %a %a %a %a %a\n", sin(x), cos(x * 1e6), tan(x), atan(x), atan2(1.5, x), hypot(x, 2),
               tanh(x / 4), log10(x + 8));
    printf("%g %g %g %g %g %g\n", sin(-0.0), tan(-0.0), atan2(-0.0, -1), tanh(-0.0), log10(1e-320),
           log10(1000));
}
