// After a catch, registers, stack objects and the stack pointer are as they were, however the throw came.
//@ flags: -Wno-vla-cxx-extension
//@ levels: 0 2
//@ bitcode

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
static volatile long seed = 3;
static long destroyed;

struct Counted {
    ~Counted() { destroyed++; }
};

[[gnu::noinline]] long dive(long depth, long a, long b, long c, long d, long e, long f, long g) {
    Counted counted;
    volatile char scratch[1000 + depth];
    scratch[depth] = 1;
    if (depth == 0) throw a + b + c + d + e + f + g;
    return dive(depth - 1, b * seed, c, d, e, f, g, a) * a + b * c + d * e + scratch[depth];
}

static int throwing_comparison(const void *, const void *) { throw "from qsort"; }

static int flaky_value() {
    static int attempts;
    if (++attempts < 3) throw attempts;
    return attempts;
}

int main() {
    long a = seed, b = seed * 5, c = seed * 7, d = seed * 11, e = seed * 13;
    double fraction = seed / 4.0;
    char array[seed * 10];
    std::strcpy(array, "intact");
    // A stack pointer that is not restored would overflow the stack long before the end.
    for (int round = 0; round < 20000; round++) {
        try {
            dive(round % 4, 1, 2, 3, 4, 5, 6, 7);
        } catch (long sum) {
            a += sum, b ^= a, c += b, d ^= c, e += d, fraction += 0.5;
        }
    }
    std::printf("%ld %ld %ld %ld %ld %g %s %ld\n", a, b, c, d, e, fraction, array, destroyed);
    try {
        int pair[] = {2, 1};
        std::qsort(pair, 2, sizeof(int), throwing_comparison);
    } catch (const char *text) {
        std::puts(text);
    }
    for (int round = 0; round < 4; round++) try {
            static int value = flaky_value();
            std::printf("value %d\n", value);
        } catch (int attempt) {
            std::printf("attempt %d\n", attempt);
        }
    try {
        void *volatile block = operator new(std::size_t(seed) << 60);
        operator delete(block);
    } catch (const std::bad_alloc &error) {
        std::puts(error.what());
    }
}
