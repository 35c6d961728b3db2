// Functions that are chosen at start-up: ifunc resolvers and target_clones.
//@ levels: 0 2
//@ bitcode

#include <stdio.h>

static int plain(int x) { return x + 1; }

__attribute__((target("popcnt"))) static int counted(int x) { return x + __builtin_popcount(x & -x); }

__attribute__((used)) static int (*resolve(void))(int) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("popcnt") ? counted : plain;
}

int successor(int) __attribute__((ifunc("resolve")));
static int (*volatile stored)(int) = successor;

__attribute__((target_clones("avx512f", "avx2", "sse4.2", "default"))) long dot(const int *a, const int *b,
                                                                                int count) {
    long sum = 0;
    for (int at = 0; at < count; at++) sum += (long)a[at] * b[at];
    return sum;
}

int main(void) {
    int values[1001];
    for (int at = 0; at < 1001; at++) values[at] = at - 300;
    long (*volatile indirect)(const int *, const int *, int) = dot;
    printf("%d %d %d\n", successor(41), stored(8), !!__builtin_cpu_supports("sse2"));
    printf("%ld %ld\n", dot(values, values, 1001), indirect(values, values + 1, 1000));
}
