#include <complex.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define LIMIT 12

struct point {
    double x, y;
};

struct label {
    const char *text;
    struct point at;
    int marks[2];
};

enum colour { RED, GREEN };

struct point origin = {1, 2};
_Thread_local int calls_here;
volatile bool is_spinning;
static int calls;

int add(int a, int b) { return a + b; }

int count(void) { return ++calls; }

int count_here(void) { return ++calls_here; }

int first(const char *text) { return *text; }

void spin(void) {
    for (;;) is_spinning = true;
}

void leave(int status) { exit(status); }

bool has_room(size_t size) {
    void *volatile block = malloc(size);
    return block;
}

int widen(int8_t small, uint16_t medium, bool flag) { return small + medium + flag; }

float half(float x) { return x / 2; }

double many(int a, long b, int c, int d, int e, int f, short g, double h, int i) {
    return a + b + c + d + e + f + 100 * g + h + 1000 * i;
}

uint64_t invert(uint64_t x) { return ~x; }

__int128 negate_wide(__int128 x) { return -x; }

double complex turn(double complex z) { return z * I; }

struct point scale(struct point p, double by) { return (struct point){p.x * by, p.y * by}; }

void mirror(struct point *p) { *p = (struct point){p->y, p->x}; }

struct label name(enum colour colour) {
    return (struct label){colour == GREEN ? "green" : "red", origin, {7, 8}};
}

int divide(int a, int b, int *remainder) {
    *remainder = a % b;
    return a / b;
}

void pick(const char **word) { *word = "picked"; }

void shout(char *text, size_t length) {
    while (length--) text[length] = toupper(text[length]);
}

void double_all(double *numbers, int length) {
    while (length--) numbers[length] *= 2;
}

void *same(void *pointer) { return pointer; }

long sum(int length, ...) {
    va_list rest;
    long total = 0;
    va_start(rest, length);
    while (length--) total += va_arg(rest, long);
    va_end(rest);
    return total;
}

int twice(int (*function)(int), int x) { return function(function(x)); }

int (*get_addition(void))(int, int) { return add; }

int visit(int (*function)(void *), void *handle) { return function(handle); }

double call_many(double (*function)(int, int, int, int, int, int, short, float)) {
    return function(1, 2, 3, 4, 5, 6, -7, 0.5f);
}

size_t measure(const char *(*function)(const char *)) { return __builtin_strlen(function("word")); }
