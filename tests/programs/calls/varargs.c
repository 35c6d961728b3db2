// Variadic calls with every class of argument, in and beyond the registers; copying and forwarding lists.
//@ levels: 0 2
//@ bitcode

#include <complex.h>
#include <stdarg.h>
#include <stdio.h>

struct small {
    int number;
    float fraction;
};

struct split {
    double fraction;
    long number;
};

struct large {
    long values[5];
};

struct aligned {
    _Alignas(32) int value;
};

typedef float floats4 __attribute__((vector_size(16)));

__attribute__((noinline)) static void show_list(const char *kinds, va_list list) {
    for (; *kinds; kinds++) {
        switch (*kinds) {
        case 'i': printf("%d ", va_arg(list, int)); break;
        case 'd': printf("%g ", va_arg(list, double)); break;
        case 'L': printf("%Lg ", va_arg(list, long double)); break;
        case 's': printf("%s ", va_arg(list, char *)); break;
        case 'w': printf("%ld ", (long)(va_arg(list, __int128) >> 60)); break;
        case 'c': printf("%g ", cimag(va_arg(list, double complex))); break;
        case 'v': printf("%g ", va_arg(list, floats4)[3]); break;
        case 'm': printf("%g ", va_arg(list, struct small).fraction); break;
        case 'p': printf("%ld ", va_arg(list, struct split).number); break;
        case 'l': printf("%ld ", va_arg(list, struct large).values[4]); break;
        case 'a': printf("%d ", va_arg(list, struct aligned).value); break;
        }
    }
    puts("");
}

__attribute__((noinline)) void show(const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    show_list(kinds, list);
    va_end(list);
}

__attribute__((noinline)) void format_twice(long a, long b, long c, long d, long e, long f, long g, double h,
                                            const char *format, ...) {
    va_list list, copy;
    va_start(list, format);
    va_copy(copy, list);
    char text[vsnprintf(NULL, 0, format, copy) + 1];
    vsprintf(text, format, list);
    printf("%g %s\n", a + b + c + d + e + f + g + h, text);
    va_end(copy);
    va_end(list);
}

int main(void) {
    struct small small = {1, 2.5f};
    struct split split = {3.5, 4};
    struct large large = {{5, 6, 7, 8, 9}};
    __int128 wide = (__int128)77 << 64;
    void (*volatile indirect)(const char *, ...) = show;
    show("");
    show("iiiiiiiii", 1, 2, 3, 4, 5, 6, 7, 8, 9);
    show("dddddddddd", 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.f);
    indirect("iLdsLi", 1, 2.5L, 3.5, "four", 5.5L, 6);
    show("mplcvw", small, split, large, 1 + 10.0 * I, (floats4){1, 2, 3, 11}, wide);
    show("iiiiipdiwia", 1, 2, 3, 4, 5, split, 6.5, 7, wide, 8, (struct aligned){12});
    show("dddddddcdv", 1., 2., 3., 4., 5., 6., 7., 1 + 8.0 * I, 9., (floats4){0, 0, 0, 10});
    format_twice(1, 2, 3, 4, 5, 6, 7, 8.5, "%d %s %g %Lg", 9, "ten", 11.5, 12.5L);
}
