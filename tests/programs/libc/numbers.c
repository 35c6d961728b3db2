// Parsing numbers, random sequences and sorting give glibc's results.
//@ flags: -fno-builtin
//@ bitcode
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>

#include "parts/digest.h"

static int by_first_byte(const void *left, const void *right) {
    absorb(*(const unsigned char *)left << 8 | *(const unsigned char *)right);
    return *(const unsigned char *)left % 16 - *(const unsigned char *)right % 16;
}

static int scaled(const void *left, const void *right, void *factor) {
    return *(int *)factor * (*(const int *)left - *(const int *)right);
}

int main(void) {
    const char *integers[] = {"",
                              " -",
                              "+12x",
                              "0x",
                              "0X1f",
                              "017",
                              "0b11",
                              "-9223372036854775808",
                              "9223372036854775808",
                              "-18446744073709551615",
                              "18446744073709551616",
                              "\t\n-0x10",
                              "zz"};
    for (size_t index = 0; index < sizeof integers / sizeof *integers; index++) {
        char *end;
        errno = 0;
        long value = strtol(integers[index], &end, 0);
        printf("%ld %d %d, ", value, (int)(end - integers[index]), errno);
        errno = 0;
        unsigned long plain = strtoul(integers[index], &end, 36 - 20 * (index < 12));
        printf("%lu %d %d, %d\n", plain, (int)(end - integers[index]), errno, atoi(integers[index]));
    }
    const char *reals[] = {"",
                           ".",
                           "-.5e1",
                           "1e",
                           "1e+",
                           "5.",
                           "0x1.8p1",
                           "0x",
                           "inf",
                           "-nan",
                           "1e400",
                           "1e-400",
                           "-0",
                           "3.5e38",
                           "1e-310",
                           "9007199254740993",
                           "1.7976931348623159e308",
                           "0.1e-27",
                           "0.000000000000000000001"};
    for (size_t index = 0; index < sizeof reals / sizeof *reals; index++) {
        char *end;
        errno = 0;
        double value = strtod(reals[index], &end);
        printf("%a %d %d, ", value, (int)(end - reals[index]), errno);
        errno = 0;
        value = strtof(reals[index], NULL);
        printf("%a %d\n", value, errno);
    }
    for (int round = 0; round < 50000; round++) {
        char text[64], result[128];
        unsigned long whole = next_random();
        whole >>= next_random() % 64;
        int fraction = next_random() % 1000,
            exponent = round % 4 == 1 ? (int)(next_random() % 70) - 40 : (int)(next_random() % 660) - 340;
        sprintf(text, round % 2 ? "%lu.%de%d" : "-%lu", whole, fraction, exponent);
        sprintf(result, "%a %a %La", strtod(text, NULL), strtof(text, NULL), strtold(text, NULL));
        absorb_text(result);
        double scanned;
        int length;
        sscanf(strcat(text, round % 3 ? " x" : ""), "%lf%n", &scanned, &length);
        absorb(scanned == strtod(text, NULL) ? length : 0);
    }
    report("parsed");

    for (int index = 0; index < 3; index++) printf("%d ", rand());
    srand(4000000000u);
    unsigned seed = 7;
    printf("%ld %d %.6f\n", random(), rand_r(&seed), drand48());
    static char states[5][256];
    for (int index = 0; index < 5; index++) {
        char *before = initstate(42, states[index], index ? 16 << index : 8);
        printf("%ld ", random());
        char *mine = setstate(before);
        printf("%ld ", random());
        setstate(mine);
        printf("%ld\n", random());
    }
    struct drand48_data data;
    long drawn;
    srand48_r(9, &data);
    mrand48_r(&data, &drawn);
    printf("%ld %d\n", drawn, arc4random_uniform(10) < 10);

    for (size_t size = 1; size <= 64; size += size < 8 ? 3 : 8) {
        size += size == 7;
        for (size_t count = 0; count < 700; count += 1 + count / 2) {
            unsigned char *items = malloc(count * size + 1);
            for (size_t index = 0; index < count * size; index++) items[index] = next_random();
            qsort(items, count, size, by_first_byte);
            for (size_t index = 0; index < count * size; index++) absorb(items[index]);
            free(items);
        }
    }
    report("stable order, and the same comparisons");
    int values[] = {2, 9, 4}, factor = -1;
    qsort_r(values, 3, sizeof *values, scaled, &factor);
    printf("%d %d %d\n", values[0], values[1], values[2]);
}
