// Calling conventions that attributes select, and tail calls that carry structs and results in memory.
//@ levels: 0 2
//@ bitcode

#include <stdio.h>
#define APART __attribute__((noinline))

struct triple {
    long a, b, c;
};

static volatile long seed = 5;

APART __attribute__((preserve_most)) long rarely(long x) { return x * seed; }

APART __attribute__((preserve_none)) long count_down(long left, long a, long b, long c, long d, long e,
                                                     long f, long g) {
    if (left == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g;
    __attribute__((musttail)) return count_down(left - 1, b, c, d, e, f, g, a + 1);
}
APART struct triple odd(long left, long sum);

APART struct triple even(long left, long sum) {
    if (left == 0) return (struct triple){sum, 0, seed};
    __attribute__((musttail)) return odd(left - 1, sum + left);
}

APART struct triple odd(long left, long sum) {
    if (left == 0) return (struct triple){sum, 1, seed};
    __attribute__((musttail)) return even(left - 1, sum ^ left);
}

int main(void) {
    printf("%ld\n", rarely(seed) + rarely(2));
    printf("%ld\n", count_down(1000003, seed, 2, 3, 4, 5, 6, 7));
    struct triple result = even(3000001, 0);
    printf("%ld %ld %ld\n", result.a, result.b, result.c);
}
