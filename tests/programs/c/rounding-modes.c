// Floating-point rounding modes and exception flags for SSE and x87, across system calls and threads.
//@ levels: 0 2
//@ bitcode

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#ifdef __clang__
#pragma STDC FENV_ACCESS ON
#endif
static volatile double one = 1, three = 3, zero = 0, half = 2.5, sink;

static void flags(const char *name) {
    int f = fetestexcept(FE_ALL_EXCEPT);
    printf("%-9s invalid %d zero %d over %d under %d inexact %d\n", name, !!(f & FE_INVALID),
           !!(f & FE_DIVBYZERO), !!(f & FE_OVERFLOW), !!(f & FE_UNDERFLOW), !!(f & FE_INEXACT));
    feclearexcept(FE_ALL_EXCEPT);
}

static void *child(void *out) {
    *(int *)out = fegetround() == FE_UPWARD;
    fesetround(FE_DOWNWARD);
    return NULL;
}

int main(void) {
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const char *names[] = {"nearest", "upward", "downward", "to-zero"};
    for (int i = 0; i < 4; i++) {
        int status = fesetround(modes[i]);
        printf("%-9s", names[i]);
        fflush(stdout);
        volatile double up = one / three, down = -one / three, near = nearbyint(-half);
        volatile float narrow = (float)(one + 0x1p-30);
        volatile long double wide = (long double)one / three;
        volatile long whole = lrint(half), cut = (long)half;
        int kept = fegetround() == modes[i];
        fesetround(FE_TONEAREST);
        printf("%d %d %a %a %a %.21Lf %g %ld %ld\n", status, kept, up, down, (double)narrow, wide, near,
               whole, cut);
    }
    feclearexcept(FE_ALL_EXCEPT);
    sink = one + three;
    flags("exact");
    sink = one / three;
    flags("third");
    sink = one / zero;
    flags("pole");
    sink = zero / zero;
    flags("nan");
    sink = DBL_MAX * three;
    flags("overflow");
    sink = DBL_MIN / three;
    flags("underflow");
    fenv_t held;
    feraiseexcept(FE_INVALID);
    feholdexcept(&held);
    sink = one / zero;
    feupdateenv(&held);
    flags("merged");
    pthread_t t;
    int inherited = 0;
    fesetround(FE_UPWARD);
    if (pthread_create(&t, NULL, child, &inherited) || pthread_join(t, NULL)) return 1;
    int mine = fegetround() == FE_UPWARD;
    fesetenv(FE_DFL_ENV);
    printf("thread inherits %d, parent unchanged %d, default restored %d\n", inherited, mine,
           fegetround() == FE_TONEAREST);
    return 0;
}
