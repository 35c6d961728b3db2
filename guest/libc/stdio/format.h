// What the parts of printf share.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "stdio_impl.h"

// Where output goes: into the buffer, and from there to the file if there is one. A string just fills up.
struct sink {
    char *buffer;
    size_t used, capacity;
    // How much output is no longer, or never was, in the buffer.
    size_t passed;
    FILE *file;
    bool failed;
};

enum flag { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZERO = 16, GROUPED = 32 };

// One conversion. The precision is negative if there is none.
struct field {
    int flags, width, precision;
    char conversion;
};

// A floating-point argument: mantissa times two to the exponent.
struct real {
    uint64_t mantissa;
    int exponent;

    enum { FINITE, INFINITE, NOT_A_NUMBER } kind;

    bool negative, is_long;
};

hidden void __sink_overflow(struct sink *sink, const char *text, size_t size);
hidden void __sink_repeat(struct sink *sink, char byte, size_t count);
hidden void __format_real(struct sink *sink, struct field field, struct real value);
// Writes digits backwards from `end`, none for zero, and returns their start.
hidden char *__format_decimal(char *end, uint64_t value);

static inline void put(struct sink *sink, const char *text, size_t size) {
    if (size > sink->capacity - sink->used) return __sink_overflow(sink, text, size);
    char *to = sink->buffer + sink->used;
    sink->used += size;
    if (size == 1)
        *to = *text;
    else if (size)
        memmove(to, text, size);
}

static inline void repeat(struct sink *sink, char byte, long count) {
    if (count > 0) __sink_repeat(sink, byte, count);
}

static inline const char *sign_of(struct field field, bool negative) {
    return negative ? "-" : field.flags & PLUS ? "+" : field.flags & SPACE ? " " : "";
}

// Writes what comes before a body of `size` bytes, and returns how many spaces must follow that.
static inline long open_field(struct sink *sink, struct field field, const char *sign, const char *base,
                              long size) {
    long padding = field.width - size - !!*sign - 2 * !!*base;
    if (!(field.flags & (LEFT | ZERO))) repeat(sink, ' ', padding);
    if (*sign) put(sink, sign, 1);
    if (*base) put(sink, base, 2);
    if ((field.flags & (LEFT | ZERO)) == ZERO) repeat(sink, '0', padding);
    return field.flags & LEFT ? padding : 0;
}

static inline void put_field(struct sink *sink, struct field field, const char *sign, const char *text,
                             long size) {
    field.flags &= ~ZERO;
    long padding = open_field(sink, field, sign, "", size);
    put(sink, text, size);
    repeat(sink, ' ', padding);
}
