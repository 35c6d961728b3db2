// 128-bit and odd-width integers: passing, returning, division, variable shifts and conversions.
//@ levels: 0 2
//@ bitcode

#include <stdio.h>
#define APART __attribute__((noinline))
typedef unsigned _BitInt(1000) huge;
static volatile int seventy = 70;

static void show(const char *name, unsigned __int128 value) {
    printf("%s %016lx%016lx\n", name, (unsigned long)(value >> 64), (unsigned long)value);
}

// Only one register is left for `wide`, so it goes to the stack and `after` takes that register.
APART __int128 straddle(long a, long b, long c, long d, long e, __int128 wide, long after, __int128 last) {
    return wide * (a + b + c + d + e) - after + last;
}

APART _BitInt(7) narrow(_BitInt(7) a, unsigned _BitInt(33) b) { return a / 3 + (_BitInt(7))(b >> 30); }

APART _BitInt(100) medium(_BitInt(100) a, _BitInt(65) b) { return a / b + a % b; }

APART _BitInt(256) large(_BitInt(256) a, int shift, _BitInt(256) b) {
    return (a << shift) / b >> (shift / 2);
}

APART huge scramble(huge value, int shift) {
    return (value << shift | value >> (1000 - shift)) * value + 12345;
}

int main(void) {
    __int128 wide = ((__int128)0x123456789abcdef << seventy / 2) + 99, product;
    show("straddle", straddle(1, 2, 3, 4, 5, wide, 6, -wide));
    show("quotient", -wide / (seventy + 1000003));
    show("remainder", (unsigned __int128)-wide % (wide >> 7 | 1));
    printf("overflow %d\n", __builtin_mul_overflow(wide, wide, &product));
    printf("floats %a %a %.0Lf\n", (float)wide, (double)-wide, (long double)wide);
    show("from double", (__int128)(-1e30 * seventy));
    printf("narrow %d\n", (int)narrow(-seventy / 2, (unsigned _BitInt(33)) - 1));
    show("medium", medium(wide, -seventy));
    show("large", large(-wide, seventy * 2, wide + 12345678));
    huge value = 3;
    for (int round = 1; round < 14; round++) value = scramble(value, seventy * round + 1);
    show("huge", value >> (seventy * 12));
    show("huge remainder", value % wide);
    printf("huge double %a\n", (double)(value >> seventy));
}
