// Structs and unions of every class as arguments and results. A callee's changes stay in its own copy.
//@ levels: 0 2
//@ bitcode

#include <stdio.h>
#include <string.h>
#define CHECK(name, first, last, ...)                                                                        \
    typedef __VA_ARGS__ name;                                                                                \
    __attribute__((noinline)) name change_##name(name a, int step, name b, name c, name d) {                 \
        a.first += step + b.first;                                                                           \
        a.last += c.last + d.last;                                                                           \
        memset(&b, 0, sizeof b);                                                                             \
        __asm__ volatile("" : : "r"(&b) : "memory");                                                         \
        return a;                                                                                            \
    }                                                                                                        \
    static void check_##name(void) {                                                                         \
        __typeof__(change_##name) *volatile indirect = change_##name;                                        \
        name value;                                                                                          \
        memset(&value, 0, sizeof value);                                                                     \
        value.first = 1, value.last = 2;                                                                     \
        name result = change_##name(value, 3, value, value, value);                                          \
        result = indirect(result, 1, result, value, result);                                                 \
        printf("%s %g %g %g\n", #name, (double)value.first, (double)result.first, (double)result.last);      \
    }
CHECK(bytes, a[0], a[2], struct { char a[3]; })
CHECK(odd, a[0], a[10], struct { char a[11]; })
CHECK(pair, a, b, struct { long a, b; })
CHECK(floats, a, c, struct { float a, b, c; })
CHECK(
    mixed, a, b, struct {
        double a;
        int b;
    })
CHECK(
    bits, a, b, struct {
        unsigned a : 5;
        long b : 40;
    })
CHECK(
    packed, a, b, struct __attribute__((packed)) {
        char a;
        long b;
    })
CHECK(
    extended, a, b, struct {
        long double a;
        char b;
    })
CHECK(
    either, a[0], a[1], union {
        float a[2];
        int b;
    })
CHECK(
    aligned, a, b, struct {
        _Alignas(64) int a;
        int b;
    })
CHECK(large, a[0], a[2999], struct { int a[3000]; })

int main(void) {
    check_bytes(), check_odd(), check_pair(), check_floats(), check_mixed(), check_bits();
    check_packed(), check_extended(), check_either(), check_aligned(), check_large();
}
