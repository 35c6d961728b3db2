// Its names are chosen to collide with Rust's, and with those of generated code.
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#define LIMIT 4000000000
#define GREETING "say \"hi\""

typedef enum { NEAR, FAR } mode;

typedef struct {
    int type;
    mode self;
    char name[8];
    short pair[2];
} Result;

int total;

Result match(Result value, mode mode) { return value.type++, value.self = mode, value; }
void new(Result *context, const char *name) { strcpy(context->name, name); }
const char *tail(const char *text) { return *text ? text + 1 : NULL; }

void add_all(const double *values, size_t count, double *sum, ...) {
    va_list more;
    va_start(more, sum);
    for (*sum = va_arg(more, int); count--;) *sum += values[count];
    va_end(more);
    total++;
}
