#include <stddef.h>
#include <string.h>

struct point { double x, y; };

int add(int a, int b) { return a + b; }
size_t length(const char *text) { return strlen(text); }
const char *greeting(void) { return "hello, world"; }
struct point scale(struct point p, double factor) { return (struct point){p.x * factor, p.y * factor}; }
double norm(const struct point *p) { return p->x * p->x + p->y * p->y; }
int twice(int (*f)(int), int x) { return f(f(x)); }
int ends(const unsigned char *bytes, size_t size) { return bytes[0] + bytes[size - 1]; }
int stamp(unsigned char *bytes, size_t size) { return bytes[0] = bytes[size - 1] = 1; }
