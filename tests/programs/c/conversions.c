// Conversions between every two floating-point types and to and from 128-bit integers, summed over values
// from every range: subnormal, halfway and overflowing ones included.
//@ levels: 0 2

#include <stdio.h>
#include <string.h>
static unsigned long state = 88172645463325252u;

static unsigned long next(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

// A number with a random count of significant bits, so that many are ties, and an exponent within `range`.
static __float128 sample(int range) {
    unsigned __int128 bits = (unsigned __int128)next() << 64;
    bits |= next();
    bits &= ~(unsigned __int128)0 << next() % 113 & ~((unsigned __int128)0x7fff << 112);
    bits |= (unsigned __int128)(16383 - range + next() % (2 * range)) << 112;
    __float128 value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static unsigned long mix(unsigned long hash, const void *value, int size) {
    for (int at = 0; at < size; at++) hash = hash * 131 + ((const unsigned char *)value)[at];
    return hash;
}

#define CHECK(From, To, range, source)                                                                       \
    do {                                                                                                     \
        unsigned long hash = 0;                                                                              \
        for (int round = 0; round < 4000; round++) {                                                         \
            __float128 x = sample(range);                                                                    \
            volatile From from = source;                                                                     \
            To to = from;                                                                                    \
            hash = mix(hash, &to, _Generic(to, long double: 10, default: sizeof to));                        \
        }                                                                                                    \
        printf("%s to %s: %lx\n", #From, #To, hash);                                                         \
    } while (0)
#define CHECK_PAIR(Wide, Narrow, range)                                                                      \
    CHECK(Wide, Narrow, range, x);                                                                           \
    CHECK(Narrow, Wide, range, x)
#define CHECK_INTEGERS(Float, range)                                                                         \
    CHECK(Float, __int128, range, x);                                                                        \
    CHECK(Float, unsigned __int128, range, x < 0 ? -x : x);                                                  \
    CHECK(__int128, Float, 126, x);                                                                          \
    CHECK(unsigned __int128, Float, 127, x < 0 ? -x : x)

int main(void) {
    CHECK_PAIR(float, _Float16, 30);
    CHECK_PAIR(double, _Float16, 30);
    CHECK_PAIR(long double, _Float16, 30);
    CHECK_PAIR(__float128, _Float16, 30);
    CHECK_PAIR(__float128, float, 160);
    CHECK_PAIR(__float128, double, 1090);
    CHECK_PAIR(__float128, long double, 16383);
    CHECK_INTEGERS(_Float16, 14);
    CHECK_INTEGERS(float, 126);
    CHECK_INTEGERS(double, 126);
    CHECK_INTEGERS(long double, 126);
    CHECK_INTEGERS(__float128, 126);
    CHECK(__float128, __float128, 16383, x *sample(16383));
    CHECK(__float128, __float128, 16383, x / sample(16383));
    CHECK(__float128, __float128, 60, x - sample(60));
}
