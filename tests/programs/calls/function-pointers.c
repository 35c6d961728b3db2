// Function pointers: identity, tables in data, callbacks from the C library, and the loose casts of old C.
//@ flags: -std=gnu17 -Wno-deprecated-non-prototype
//@ levels: 0 2
//@ bitcode

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int twice(int x) { return 2 * x; }

static int square(int x) { return x * x; }

static int (*const table[])(int) = {twice, square, abs};

static int (*choose(int which))(int) { return table[which]; }

static int by_text(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }
static double old_style(count, scale)
int count;
double scale;
{
    return count * scale;
}

int main(void) {
    for (volatile int which = 0; which < 3; which++) printf("%d ", choose(which)(-7));
    int (*volatile chosen)(int) = table[1];
    printf("%d %d\n", chosen == square, chosen == twice);
    const char *words[] = {"pear", "apple", "fig"};
    qsort(words, 3, sizeof *words, by_text);
    int (*volatile print)(const char *, ...) = printf;
    double (*volatile root)(double) = sqrt;
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    char buffer[8];
    print("%s %s %g\n", words[0], (char *)copy(buffer, words[2], 5), root(6.25));
    void *volatile erased = twice;
    printf("%d\n",
           ((int (*)(int, long, long, long, long, long, long, double))erased)(21, 1, 2, 3, 4, 5, 6, 7));
    double (*volatile unprototyped)() = old_style;
    printf("%g\n", unprototyped(3, 1.5));
}
