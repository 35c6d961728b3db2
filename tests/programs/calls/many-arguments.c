// Arguments beyond the registers: direct, indirect, nested, recursive and in tail position.
//@ levels: 0 2
//@ bitcode

#include <stdio.h>
#define APART __attribute__((noinline))

APART long integers(char a, short b, int c, long d, unsigned char e, unsigned short f, signed char g, short h,
                    int i, long j, _Bool k) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
}

APART double floats(float a, double b, float c, double d, float e, double f, float g, double h, float i,
                    double j, float k) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
}

APART long double mixed(int a, long double b, long c, long d, long e, long f, long g, int h, long double i,
                        const char *j) {
    return a + 2 * b + c + d + e + f + 3 * g + 4 * h + 5 * i + j[1];
}

// The recursive call swaps its stack arguments, so it must read both before it writes either.
APART long rotate(int turns, long a, long b, long c, long d, long e, long f, long g, long h) {
    if (turns == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
    return rotate(turns - 1, b, c, d, e, f, h, g, a);
}

APART long few_to_many(long x) { return rotate(3, x, 2, 3, 4, 5, 6, 7, 8); }

APART long changes_its_argument(long a, long b, long c, long d, long e, long f, long g) {
    volatile long *place = &g;
    *place += a + b + c + d + e + f;
    return few_to_many(1) + *place;
}

int main(void) {
    __typeof__(integers) *volatile indirect = integers;
    volatile long seven = 7;
    printf("%ld\n", integers(-1, -2, -3, seven, 250, 65000, -7, -8, -9, -10, 1));
    printf("%ld\n", indirect(1, 2, 3, 4, 5, 6, 7, 8, 9, indirect(1, 1, 1, 1, 1, 1, 1, 1, 1, seven, 0), 1));
    printf("%g\n", floats(1.5f, 2, 3, 4, 5, 6, seven, 8, 9.25f, 10.5, 11.75f));
    printf("%Lg\n", mixed(1, 2.5L, 3, 4, 5, 6, seven, 8, 9.125L, "ab"));
    printf("%ld %ld\n", rotate(1001, 1, 2, 3, 4, 5, 6, seven, 8), few_to_many(seven));
    for (int round = 0; round < 2; round++) printf("%ld\n", changes_its_argument(1, 2, 3, 4, 5, 6, seven));
}
