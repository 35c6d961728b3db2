// One function for each kind of value that crosses the boundary.
#include <complex.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIDES 12
#define RATIO 1.5
#define VERSION "1.2"

struct point {
    double x, y;
};
struct shape {
    char name[8];
    struct point corners[2];
    unsigned is_filled : 1, layer : 3;
    struct shape *next;
};
union word {
    uint32_t whole;
    float real;
};
enum colour { RED, GREEN, BLUE = 4 };

int counter = 7;
const int limit = 3;
struct point origin = {1, 2};
short primes[4] = {2, 3, 5, 7};
char title[8] = "plain";
const char *greeting = "hello";

int add(int a, int b) { return a + b; }
uint8_t same_byte(uint8_t value) { return value; }
uint64_t same_unsigned(uint64_t value) { return value; }
__int128 same_huge(__int128 value) { return value; }
float half(float value) { return value / 2; }
bool negate(bool value) { return !value; }
double complex conjugate(double complex value) { return conj(value); }
int next(void) { return ++counter; }

size_t length(const char *text) { return strlen(text); }
const char *same_text(const char *text) { return text; }
char *duplicate(const char *text) { return strdup(text); }
int parse(const char *text) { return text[0] - '0'; }
int format(char *into, size_t size, const char *form, ...) {
    va_list arguments;
    va_start(arguments, form);
    int written = vsnprintf(into, size, form, arguments);
    va_end(arguments);
    return written;
}

struct point scale(struct point p, double by) { return (struct point){p.x * by, p.y * by}; }
void move(struct point *p, double by) { p->x += by; }
struct shape same_shape(struct shape shape) { return shape; }
double width(const struct shape *shape) { return shape->corners[1].x - shape->corners[0].x; }
union word same_word(union word word) { return word; }
enum colour mix(enum colour a, enum colour b) { return a | b; }

void shout(char *text, size_t size) {
    for (size_t i = 0; i < size; i++) text[i] = (char)toupper(text[i]);
}
double sum(const double *values, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++) total += values[i];
    return total;
}
void count_up(int *values, int count) {
    for (int i = 0; i < count; i++) values[i] += i;
}
void copy(int *to, int *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i];
}
void divide(int a, int b, int *quotient, int *remainder) { *quotient = a / b, *remainder = a % b; }
void find_origin(struct point **found) { *found = &origin; }
void *same_pointer(void *pointer) { return pointer; }

static double *remembered;
void remember(double *values) { remembered = values; }
double recall(int index) { return remembered[index]; }

int twice(int (*function)(int), int x) { return function(function(x)); }
double visit(double (*visitor)(struct point, const char *, void *), void *state) {
    return visitor(origin, "origin", state);
}
void stream(void (*sink)(const char *, size_t)) { sink("a\0b", 3); }
static int negative(int x) { return -x; }
int (*choose(void))(int) { return negative; }

static int (*handlers[64])(int);
static void *states[64];
void set_handler(int slot, int (*handler)(int), void *state) { handlers[slot] = handler, states[slot] = state; }
int fire(int slot, int x) { return handlers[slot](x); }
void *state_of(int slot) { return states[slot]; }
