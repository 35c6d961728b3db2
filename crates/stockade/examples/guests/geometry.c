// A library with no glue: the host finds all that it needs in the debug information.
#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#define MAX_SIDES 12

struct point {
    double x, y;
};

enum colour { RED, GREEN, BLUE };

int add(int a, int b) { return a + b; }

struct point origin;
int (*operation)(int, int) = add;

struct point scale(struct point point, double factor) { return (struct point){point.x * factor, point.y * factor}; }
void mirror(struct point *point) { *point = (struct point){point->y, point->x}; }

int divide(int a, int b, int *remainder) {
    *remainder = a % b;
    return a / b;
}

const char *colour_name(enum colour colour) { return colour == RED ? "red" : colour == GREEN ? "green" : "blue"; }
char *duplicate(const char *text) { return strdup(text); }

void shout(char *text) {
    for (; *text; text++) *text = (char)toupper((unsigned char)*text);
}

int twice(int (*function)(int), int x) { return function(function(x)); }
void *same(void *pointer) { return pointer; }

int sum_of(int count, ...) {
    va_list more;
    va_start(more, count);
    int sum = 0;
    while (count--) sum += va_arg(more, int);
    va_end(more);
    return sum;
}
