// The routines behind wide integers, unusual floats, the floating-point environment and processor detection.
//@ levels: 0 2
//@ bitcode
#define _GNU_SOURCE
#include <cpuid.h>
#include <fenv.h>

#include "parts/digest.h"

#define ABSORB(type, value)                                                                                  \
    do {                                                                                                     \
        type result = value;                                                                                 \
        uint64_t words[2] = {0};                                                                             \
        memcpy(words, &result, _Generic(result, long double: 10, default: sizeof result));                   \
        absorb(words[0]), absorb(words[1]);                                                                  \
    } while (0)

int main(void) {
    for (int round = 0; round < 5000; round++) {
        __int128 left = next_random();
        left = (unsigned __int128)left << 64 | next_random();
        __int128 right = left * next_random();
        left >>= next_random() % 127;
        right = right >> next_random() % 127 | 1;
        ABSORB(__int128, left / right + left % right + (unsigned __int128)left / right +
                             (unsigned __int128)left % right);
        ABSORB(double, left);
        ABSORB(float, (unsigned __int128)right);
        ABSORB(long double, left);
        ABSORB(__int128, (__int128)((double)left / 3) + (__int128)((long double)left / 3));
        __float128 quad = (__float128)left / right + (__float128)(double)right * 0.1L - round;
        ABSORB(__float128, quad);
        ABSORB(double, quad);
        ABSORB(long double, quad);
        absorb(quad < left);
        volatile double small = (int)left / 70000.0;
        ABSORB(_Float16, small);
        ABSORB(float, (_Float16)small);
        ABSORB(double, __builtin_powi(small, round % 9 - 4));
    }
    report("arithmetic");

    unsigned unused, features;
    __cpuid(1, unused, unused, features, unused);
    printf("%d %d %d\n", !!__builtin_cpu_supports("sse2"),
           !__builtin_cpu_supports("popcnt") == !(features & bit_POPCNT),
           __builtin_cpu_is("intel") || __builtin_cpu_is("amd"));

    volatile long double one = 1, three = 3, zero = 0;
    fenv_t saved;
    feclearexcept(FE_ALL_EXCEPT);
    one = one / zero, one = 1;
    feraiseexcept(FE_OVERFLOW);
    feholdexcept(&saved);
    printf("%d ", fetestexcept(FE_ALL_EXCEPT));
    fesetround(FE_DOWNWARD);
    volatile long double third = one / three;
    feupdateenv(&saved);
    printf("%d %d %La ", fetestexcept(FE_ALL_EXCEPT), fegetround(), third);
    feclearexcept(FE_OVERFLOW | FE_INEXACT);
    printf("%d %d ", fetestexcept(FE_ALL_EXCEPT), feenableexcept(FE_INVALID));
    printf("%d\n", fedisableexcept(FE_ALL_EXCEPT));
}
