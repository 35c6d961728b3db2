// printf gives glibc's output for every conversion, flag and rounding mode.
//@ flags: -fno-builtin -Wno-format
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <wchar.h>

#include "parts/digest.h"

static char text[20000];

static const char *random_format(const char *size, const char *conversions) {
    static char format[40];
    char *end = format;
    *end++ = '%';
    for (const char *flag = "-+ #0"; *flag; flag++)
        if (next_random() % 4 == 0) *end++ = *flag;
    if (next_random() % 2) end += sprintf(end, "%d", (int)(1 + next_random() % 30));
    if (next_random() % 4) end += sprintf(end, ".%d", (int)(next_random() % (next_random() % 8 ? 20 : 90)));
    sprintf(end, "%s%c", size, conversions[next_random() % strlen(conversions)]);
    return format;
}

static double random_double(void) {
    uint64_t bits = next_random();
    double value;
    memcpy(&value, &bits, sizeof value);
    switch (next_random() % 4) {
    case 0: return value;
    case 1: return ldexp((int)bits % 2000, -(int)(next_random() % 12));
    case 2: return ldexp((int64_t)bits >> 11, (int)(next_random() % 120) - 110);
    default: return ldexp(bits % 1000, -1074);
    }
}

static void many(void) {
    const char *sizes[] = {"hh", "h", "", "l", "ll", "z", "j", "t"};
    for (int round = 0; round < 20000; round++) {
        const char *format = random_format(sizes[round % 8], "diuoxXb");
        uint64_t value = next_random();
        absorb(sprintf(text, format, round % 9 ? value >> next_random() % 64 : 0));
        absorb_text(text);
    }
    report("integers");
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (int round = 0; round < 40000; round++) {
        volatile double value = random_double();
        const char *format = random_format("", "aAeEfFgG");
        // glibc drops these zeros when rounding carries into a new digit, against the standard.
        if (strchr(format, '#') && strpbrk(format, "gG")) continue;
        fesetround(modes[round % 4]);
        absorb(sprintf(text, format, value));
        fesetround(FE_TONEAREST);
        absorb_text(text);
    }
    report("doubles");
    for (int round = 0; round < 3000; round++) {
        long double mantissa = next_random();
        long double value = ldexpl(mantissa, round % 8 ? (int)(next_random() % 160) - 140
                                                       : (int)(next_random() % 32800) - 16500);
        absorb(sprintf(text, random_format("L", "aef"), value));
        absorb_text(text);
    }
    report("long doubles");
}

int main(void) {
    printf("[%p] [%10p] [%p] [%-8p] [%08p]\n", NULL, NULL, (void *)255, (void *)16, (void *)16);
    printf("[%s] [%.3s] [%8s] [%-4.2s] [%3c] [%05s]\n", NULL, NULL, "ab", "xyz", 'q', "z");
    printf("%f %F %e %g %+f %08f %Lf\n", NAN, -NAN, INFINITY, -INFINITY, NAN, INFINITY, -(long double)NAN);
    printf("%a %a %a %.0a %La %La %.1La\n", 1.0, 0.0, 5e-324, 1.5, 1.0L, LDBL_MIN / 8, 15.99L);
    printf("%g %g %g %g %#g %.0g %g %#.3g\n", 0.0, 1e5, 999999.5, 1e-5, 1.0, 25.0, 0.0001, 100.0);
    printf("%.0f %.0f %.0f %.2f %.0e %.30f\n", 0.5, 1.5, 2.5, 1.005, 9.5, 0.1);
    printf("%2$s %1$s %3$*4$.*5$f %12$d %6$Lg %7$d%8$d%9$d%10$d%11$d\n", "a", "b", 2.5, 8, 2, 1.5L, 1, 2, 3,
           4, 5, 6);
    printf("%*d|%.*d|%'d|%%|%y|%qd|%Zu|$\n", -4, 1, -1, 0, 1234567, -5LL, (size_t)6);
    errno = ENOENT;
    printf("%m|%#m|%.5m\n");
    int count;
    short small;
    int length = snprintf(text, 4, "%s%n%d%hn", "hello", &count, 123, &small);
    printf("%d %s %d %d %d\n", length, text, count, small, snprintf(NULL, 0, "%1000d", 1));
    printf("%d %d\n", snprintf(text, sizeof text, "%Lf", LDBL_MAX),
           snprintf(text, sizeof text, "%.17000Lf", LDBL_TRUE_MIN));
    absorb_text(text);
    report("smallest");
    length = snprintf(text, 10, "%2147483648d", 1);
    printf("%d %d\n", length, errno == EOVERFLOW);
    printf("%d\n", snprintf(text, 10, "%lc", 0x20ac));
    setlocale(LC_ALL, "C.UTF-8");
    printf("[%lc] [%ls] [%8.4ls] [%S]\n", 0x20ac, L"né", L"€€", L"w");
    printf("%1500s|%s\n", "wide", "end");
    many();
}
