// Vectors of odd and large sizes as arguments and results, with indices and shuffles chosen at run time.
//@ flags: -Wno-psabi
//@ levels: 0 2
//@ bitcode

#include <stdio.h>
static volatile int one = 1;
#define CHECK(name, element, count)                                                                          \
    typedef element name __attribute__((ext_vector_type(count)));                                            \
    __attribute__((noinline)) name combine_##name(name a, name b, int at) {                                  \
        name sum = a * b + a;                                                                                \
        sum[at] = b[count - 1 - at];                                                                         \
        return sum;                                                                                          \
    }                                                                                                        \
    static void check_##name(void) {                                                                         \
        name a = 0, b = 0;                                                                                   \
        for (int at = 0; at < count * one; at++) a[at] = at % 7 + 1, b[at] = at % 5 + 2;                     \
        name result = combine_##name(combine_##name(a, b, one), b, count - one);                             \
        double sum = 0;                                                                                      \
        for (int at = 0; at < count * one; at++) sum += (double)result[at] * (at + 1);                       \
        printf("%s %g\n", #name, sum);                                                                       \
    }
CHECK(chars2, unsigned char, 2)
CHECK(chars5, unsigned char, 5)
CHECK(chars16, unsigned char, 16)
CHECK(shorts3, short, 3)
CHECK(ints7, int, 7)
CHECK(floats2, float, 2)
CHECK(floats3, float, 3)
CHECK(floats8, float, 8)
CHECK(halves6, _Float16, 6)
CHECK(doubles9, double, 9)
CHECK(longs64, long, 64)
typedef _Bool flags __attribute__((ext_vector_type(8)));

__attribute__((noinline)) floats8 shuffle(floats8 values, int __attribute__((ext_vector_type(8))) order) {
    return __builtin_shufflevector(values, order);
}

int main(void) {
    check_chars2(), check_chars5(), check_chars16(), check_shorts3(), check_ints7(), check_floats2();
    check_floats3(), check_floats8(), check_halves6(), check_doubles9(), check_longs64();
    int __attribute__((ext_vector_type(8))) order = {7, 0, 3, 3, 5, 1, 2, 6};
    floats8 shuffled = shuffle((floats8){10, 11, 12, 13, 14, 15, 16, 17}, order * one);
    printf("%g %g %d\n", shuffled[0], shuffled[4 * one], __builtin_reduce_max(order * one));
    flags set = __builtin_convertvector(order * one, flags);
    printf("%d %d\n", set[one], set[one * 4]);
}
