#include <complex.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDES 12
#define RATIO 1.5
#define TITLE "values"
#define HUGE_MASK 0xffffffffffffffffULL

enum colour { RED, GREEN, BLUE = -1 };
struct point { double x, y; };
struct mixed { int8_t small; float ratio; int64_t wide; };
struct box { struct point low, high; bool is_open; uint16_t count; };
struct person { const char *name; int64_t id; int scores[2]; unsigned age : 7; };
struct odd { int __proto__, constructor; };
struct node { int value; struct node *next; };
struct slice { uint8_t *bytes; size_t length; };

int counter = 5;
const int answer = 42;
struct box unit = {{0, 0}, {1, 1}, true, 1};
int64_t totals[3] = {1, 2, 3};
char label[8] = "first";

int add(int a, int b) { return a + b; }
int8_t same_i8(int8_t x) { return x; }
int widen_i8(int8_t x) { return x; }
uint8_t same_u8(uint8_t x) { return x; }
int16_t same_i16(int16_t x) { return x; }
uint16_t same_u16(uint16_t x) { return x; }
int32_t same_i32(int32_t x) { return x; }
uint32_t same_u32(uint32_t x) { return x; }
int64_t same_i64(int64_t x) { return x; }
uint64_t same_u64(uint64_t x) { return x; }
__int128 same_i128(__int128 x) { return x; }
float same_float(float x) { return x; }
double same_double(double x) { return x; }
bool negate(bool x) { return !x; }
double complex conjugate(double complex z) { return conj(z); }
enum colour next_colour(enum colour colour) { return colour == RED ? GREEN : BLUE; }

double many(int a, int b, int c, int d, int e, int f, int8_t g, int64_t h, double i, float j) {
    return a + b + c + d + e + f + 100 * g + 1000 * h + i + j;
}

size_t length(const char *text) { return strlen(text); }
const char *same_text(const char *text) { return text; }
char *find(const char *text, char letter) { return strchr(text, letter); }
char *duplicate(const char *text) { return strdup(text); }

const char *format(const char *pattern, ...) {
    static char text[100];
    va_list rest;
    va_start(rest, pattern);
    vsnprintf(text, sizeof text, pattern, rest);
    va_end(rest);
    return text;
}

struct point scale(struct point p, double factor) { return (struct point){p.x * factor, p.y * factor}; }
struct mixed same_mixed(struct mixed mixed) { return mixed; }
struct box grow(struct box box) { return (struct box){box.low, scale(box.high, 2), !box.is_open, box.count + 1}; }
struct odd same_odd(struct odd odd) { return odd; }
struct person older(struct person person) { person.age++; return person; }
double norm(const struct point *p) { return p->x * p->x + p->y * p->y; }
void widen(struct mixed *mixed) { mixed->wide *= 2; }
void mirror(struct point *p) { *p = (struct point){p->y, p->x}; }
int divide(int a, int b, int *remainder) { *remainder = a % b; return a / b; }
void count_into(int64_t *total) { *total += 1; }

void shout(char *text, size_t size) { while (size--) text[size] = (char)toupper(text[size]); }
void shout_slice(struct slice slice) { shout((char *)slice.bytes, slice.length); }
double sum(const double *numbers, size_t count) { return count ? *numbers + sum(numbers + 1, count - 1) : 0; }
void accumulate(double *into, double *from, size_t count) { while (count--) into[count] += from[count]; }
bool are_same(void *left, void *right) { return left == right; }

static double *remembered;
void remember(double *numbers) { remembered = numbers; }
double recall(size_t index) { return remembered[index]; }

void push(struct node **list, int value) {
    struct node *node = malloc(sizeof *node);
    *node = (struct node){value, *list};
    *list = node;
}
int depth(const struct node *list) { return list ? 1 + depth(list->next) : 0; }
int read_counter(void) { return counter; }
double unit_width(void) { return unit.high.x - unit.low.x; }
