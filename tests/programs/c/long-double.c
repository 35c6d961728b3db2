// 80-bit long double precision, range, conversions, argument passing, parsing and printing.
//@ levels: 0 2
//@ bitcode

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair {
    char tag;
    long double x;
};

static void bits(const char *name, long double x) {
    uint64_t m;
    uint16_t e;
    memcpy(&m, &x, 8);
    memcpy(&e, (char *)&x + 8, 2);
    printf("%-8s %04x:%016llx %.21Lg\n", name, e, (unsigned long long)m, x);
}

__attribute__((noinline)) struct pair blend(int i, long double a, double d, struct pair p, long double b) {
    return (struct pair){(char)(p.tag + i), a * p.x + b / d};
}

__attribute__((noinline)) long double complex square(long double complex z) { return z * z; }

int main(void) {
    volatile long double one = 1, three = 3, big = 1e4000L;
    volatile uint64_t u = UINT64_MAX - 2;
    printf("size %zu align %zu digits %d\n", sizeof(long double), _Alignof(long double), LDBL_MANT_DIG);
    int steps = 0;
    for (long double e = one; one + e != one; e /= 2) steps++;
    printf("halvings %d\n", steps);
    bits("third", one / three);
    bits("sqrt3", sqrtl(three));
    bits("big", big / three);
    bits("denorm", LDBL_MIN / (three + 5));
    bits("fmod", fmodl(big, 7));
    bits("next", nextafterl(one, 2));
    bits("from-u64", u);
    bits("parsed", strtold("0.1234567890123456789012", NULL));
    bits("fma", fmal(one / three, three, -one));
    bits("negzero", -(one - one));
    volatile long double w = u;
    printf("back %llu %lld %.17g %.9g\n", (unsigned long long)w, (long long)(-w / 4), (double)(one / three),
           (float)(one / three));
    printf("rounding %.0Lf %.0Lf %.0Lf %lld\n", rintl(three - .5L), roundl(three - .5L), floorl(-one / three),
           llrintl(three + .5L));
    long double inf = big * big, nan = inf - inf;
    printf("classes %d %d %d %d\n", !!isinf(inf), !!isnan(nan), nan == nan, !!isinf((double)big));
    struct pair p = blend(1, one / three, 7.0, (struct pair){'a', 1e-3L}, three);
    printf("tag %c\n", p.tag);
    bits("blend", p.x);
    long double complex z = square(three + one / three * I);
    bits("real", creall(z));
    bits("imag", cimagl(z));
    return 0;
}
