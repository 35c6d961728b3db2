// Dense, sparse, nested and fall-through switches, and labels as values.
//@ levels: 0 2
//@ bitcode

#include <stdio.h>
#define APART __attribute__((noinline))
static volatile unsigned sink;

APART static unsigned dense(long key, unsigned x) {
    switch (key) {
    case -3: return x * 7;
    case -2: return x ^ 0x55;
    case -1: sink = x; // fall through
    case 0: return x + sink;
    case 2 ... 5: return x >> 1;
    case 6: return dense(x % 6, x) + 1;
    case 1L << 32: return 99;
    case 1000: return x / 3;
    case 1001: return x % 11;
    case 1002: return ~x;
    case 1003: return x * x;
    default: return 1;
    }
}

APART static unsigned exhaustive(unsigned char key, unsigned x) {
    switch (key & 3) {
    case 0: return sink = x + 1;
    case 1: return x * sink;
    case 2: return dense(0, x);
    case 3: return x - 9;
    }
    __builtin_unreachable();
}

APART static void copy(char *to, const char *from, int count) {
    int rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { *to++ = *from++;
        case 3: *to++ = *from++;
        case 2: *to++ = *from++;
        case 1: *to++ = *from++;
        } while (--rounds > 0);
    }
}

// A generator that keeps its place as a label.
APART static int next_value(void) {
    static void *place = &&first;
    goto *place;
first:
    place = &&second;
    return 10;
second:
    place = sink & 1 ? &&first : &&third;
    return 20;
third:
    place = &&first;
    return 30;
}

int main(void) {
    unsigned hash = 1;
    for (long key = -6; key < 1010; key++) hash = hash * 31 + dense(key, hash) + exhaustive(key, hash);
    printf("%u %u %u\n", hash, dense(1L << 32, 0), dense((1L << 32) + 2, 8));
    char text[16] = "";
    copy(text, "eleven long", 11);
    puts(text);
    sink = 0;
    for (int round = 0; round < 5; round++) printf("%d\n", next_value());
}
