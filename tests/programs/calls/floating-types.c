// Half, quadruple and complex floating-point types, as arguments, results and operands.
//@ levels: 0 2
//@ bitcode

#include <complex.h>
#include <math.h>
#include <stdio.h>
#define APART __attribute__((noinline))
#define TEN(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j
static volatile int three = 3;

APART _Float16 halves(TEN(_Float16)) { return a + b + c + d + e + f + g + h + i / j; }

APART __float128 quadruples(TEN(__float128)) { return a + b + c + d + e + f + g - h + i / j; }

APART float complex singles(float complex a, float complex b) { return a * b / (a + b); }

APART double complex doubles(TEN(double complex)) { return a + b + c + d + e + f + g + h + i / j; }

APART long double complex extendeds(int scale, long double complex a, long double complex b) {
    return scale * a * b / (a - b);
}

APART _Complex int integers(_Complex int a, _Complex int b) { return a * b; }

int main(void) {
    printf("%a\n", (double)halves(1, 2, 3, 4, 5, 6, 7, 8, 1, three));
    printf("%a %a\n", (double)(_Float16)(1e5 * three), (double)(_Float16)(1e-7L * three));
    __float128 third = quadruples(1, 2, 3, 4, 5, 6, 7, 28, 1, three);
    printf("%a %a\n", (double)third, (double)(third - (long double)third));
    printf("%ld %d %a\n", (long)(third * 1e18), third < 0.5, (double)(_Float16)third);
    float complex single = singles(1 + three * I, 3 + 1 * I);
    printf("%.5f %.5f\n", crealf(single), cimagf(single));
    double complex twice = doubles(1, I, 2, 2 * I, 3, 3 * I, 4, 4 * I, three + 4 * I, 1 - 2 * I);
    printf("%.12f %.12f\n", creal(twice), cimag(twice));
    long double complex extended = extendeds(three, 1 + 2 * I, -3 + 5 * I);
    printf("%.15Lf %.15Lf\n", creall(extended), cimagl(extended));
    printf("%d\n", !!isinf(creal(__builtin_complex(INFINITY, NAN) * (three + 1.0 * I))));
    _Complex int left = three, right = 2;
    __imag__ left = 4, __imag__ right = -5;
    printf("%d\n", __imag__ integers(left, right));
}
