// printf, with glibc's output and extensions.
// Replaces: stdio/vsnprintf.c
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <wchar.h>

#include "format.h"

enum { MOST_POSITIONS = 4096 };

enum type { NONE, WORD, DOUBLE, LONG_DOUBLE };

// A conversion as written. Arguments count from 1; 0 means that the part takes none.
struct directive {
    struct field field;
    int width_argument, precision_argument, argument;
    // Of an integer, in bytes.
    int size;
    enum type type;
};

union argument {
    uint64_t word;
    double real;
    long double long_real;

    struct {
        uint64_t mantissa;
        uint16_t sign_and_exponent;
    };
};

// With numbered arguments, all are read into the table first.
struct arguments {
    va_list list;
    union argument *table;
};

const char *strerrorname_np(int error);

static void flush(struct sink *sink, const char *text, size_t size) {
    if (size && !sink->failed) sink->failed = __fwritex((const unsigned char *)text, size, sink->file) < size;
    sink->passed += size;
}

void __sink_overflow(struct sink *sink, const char *text, size_t size) {
    if (sink->file) {
        flush(sink, sink->buffer, sink->used);
        sink->used = 0;
        return size > sink->capacity ? flush(sink, text, size) : put(sink, text, size);
    }
    size_t room = sink->capacity - sink->used;
    put(sink, text, room);
    sink->passed += size - room;
}

void __sink_repeat(struct sink *sink, char byte, size_t count) {
    char run[64];
    __builtin_memset(run, byte, sizeof run);
    for (; count > sizeof run; count -= sizeof run) put(sink, run, sizeof run);
    put(sink, run, count);
}

char *__format_decimal(char *end, uint64_t value) {
    for (; value >= 10; value /= 100) {
        unsigned pair = value % 100;
        *--end = '0' + pair % 10;
        *--end = '0' + pair / 10;
    }
    if (value) *--end = '0' + value;
    return end;
}

static void format_integer(struct sink *sink, struct field field, uint64_t value, int size) {
    char buffer[65], *end = buffer + sizeof buffer, *digits = end, letter = field.conversion;
    const char *sign = "", *base = "";
    int unused_bits = 64 - 8 * size;
    if (letter == 'd' || letter == 'i') {
        int64_t number = (int64_t)(value << unused_bits) >> unused_bits;
        sign = sign_of(field, number < 0);
        digits = __format_decimal(end, number < 0 ? -(uint64_t)number : number);
    } else if (value = value << unused_bits >> unused_bits, letter == 'u') {
        digits = __format_decimal(end, value);
    } else {
        int shift = letter == 'o' ? 3 : (letter | 32) == 'b' ? 1 : 4;
        const char *alphabet = letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
        for (uint64_t rest = value; rest; rest >>= shift) *--digits = alphabet[rest & ((1 << shift) - 1)];
        if (letter == 'p')
            sign = sign_of(field, false), base = "0x";
        else if (field.flags & ALTERNATE && letter == 'o')
            *--digits = '0';
        else if (field.flags & ALTERNATE && value)
            base = shift == 4 ? (letter & 32 ? "0x" : "0X") : letter & 32 ? "0b" : "0B";
    }
    if (field.precision >= 0)
        field.flags &= ~ZERO;
    else if (digits == end)
        *--digits = '0';
    long count = end - digits, zeros = field.precision > count ? field.precision - count : 0;
    long padding = open_field(sink, field, sign, base, zeros + count);
    repeat(sink, '0', zeros);
    put(sink, digits, count);
    repeat(sink, ' ', padding);
}

static void format_string(struct sink *sink, struct field field, const char *text) {
    if (!text) text = field.precision < 0 || field.precision >= 6 ? "(null)" : "";
    put_field(sink, field, "", text, field.precision < 0 ? strlen(text) : strnlen(text, field.precision));
}

static bool format_wide(struct sink *sink, struct field field, const wchar_t *text, bool is_character) {
    char bytes[MB_LEN_MAX];
    size_t count = 0, size = 0, limit = is_character || field.precision < 0 ? SIZE_MAX : field.precision;
    for (; size < limit && (is_character ? count == 0 : text[count] != 0); count++) {
        size_t length = wcrtomb(bytes, text[count], NULL);
        if (length == (size_t)-1) return false;
        if (length > limit - size) break;
        size += length;
    }
    field.flags &= ~ZERO;
    long padding = open_field(sink, field, "", "", size);
    for (size_t index = 0; index < count; index++) put(sink, bytes, wcrtomb(bytes, text[index], NULL));
    repeat(sink, ' ', padding);
    return true;
}

static struct real real_of(const union argument *value, enum type type) {
    if (type == LONG_DOUBLE) {
        int biased = value->sign_and_exponent & 0x7fff;
        int kind = biased != 0x7fff ? FINITE : value->mantissa << 1 ? NOT_A_NUMBER : INFINITE;
        return (struct real){value->mantissa, (biased ? biased : 1) - 16446, kind,
                             value->sign_and_exponent >> 15, true};
    }
    uint64_t fraction = value->word & ((1ull << 52) - 1);
    int biased = value->word >> 52 & 0x7ff, kind = biased != 0x7ff ? FINITE
                                                   : fraction      ? NOT_A_NUMBER
                                                                   : INFINITE;
    return (struct real){fraction | (uint64_t)!!biased << 52, (biased ? biased : 1) - 1075, kind,
                         value->word >> 63};
}

// Returns -1 if the number is beyond an int.
static inline int parse_number(const char **text) {
    long number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        if (number <= INT_MAX) number = 10 * number + **text - '0';
    return number <= INT_MAX ? number : -1;
}

// Reads "N$" if it is there, and returns 0 if not.
static inline int parse_position(const char **text) {
    const char *after = *text;
    int position = parse_number(&after);
    if (position <= 0 || *after != '$') return 0;
    *text = after + 1;
    return position;
}

static inline int flag_of(char letter) {
    switch (letter) {
    case '-': return LEFT;
    case '+': return PLUS;
    case ' ': return SPACE;
    case '#': return ALTERNATE;
    case '0': return ZERO;
    case '\'':
    case 'I': return GROUPED;
    default: return 0;
    }
}

// Parses what follows a percent sign and returns its end, or null with errno set.
// `taken` counts the arguments that have no number.
__attribute__((always_inline)) static inline const char *parse(const char *text, struct directive *result,
                                                               int *taken) {
    struct directive directive = {.field.precision = -1, .size = sizeof(int)};
    struct field *field = &directive.field;
    int position = parse_position(&text);
    for (; flag_of(*text); text++) field->flags |= flag_of(*text);
    if (*text == '*')
        text++, directive.width_argument = parse_position(&text) ?: ++*taken;
    else if ((field->width = parse_number(&text)) < 0)
        return errno = EOVERFLOW, NULL;
    if (*text == '.') {
        if (*++text == '*')
            text++, directive.precision_argument = parse_position(&text) ?: ++*taken;
        else if ((field->precision = parse_number(&text)) < 0)
            return errno = EOVERFLOW, NULL;
    }
    bool is_long_double = false;
    switch (*text) {
    case 'h': directive.size = *++text == 'h' ? (text++, 1) : 2; break;
    case 'l': directive.size = 8, text += 1 + (is_long_double = text[1] == 'l'); break;
    case 'L':
    case 'q': is_long_double = true; // fall through
    case 'j':
    case 't':
    case 'z':
    case 'Z': directive.size = 8, text++;
    }
    switch (field->conversion = *text) {
    case 0:
        return errno = EINVAL, NULL;
        // clang-format off
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
        directive.type = is_long_double ? LONG_DOUBLE : DOUBLE;
        break;
    case 'C': case 'S': case 'p': directive.size = 8; // fall through
    case 'b': case 'B': case 'c': case 'd': case 'i': case 'n': case 'o':
    case 's': case 'u': case 'x': case 'X':
        // clang-format on
        directive.type = WORD;
    }
    if (directive.type != NONE) directive.argument = position ?: ++*taken;
    *result = directive;
    return text + 1;
}

static inline union argument take(struct arguments *arguments, int position, enum type type) {
    union argument value;
    if (arguments->table)
        value = arguments->table[position];
    else if (type == LONG_DOUBLE)
        value.long_real = va_arg(arguments->list, long double);
    else if (type == DOUBLE)
        value.real = va_arg(arguments->list, double);
    else
        value.word = va_arg(arguments->list, uint64_t);
    return value;
}

static bool format_all(struct sink *sink, const char *text, struct arguments *arguments) {
    for (int taken = 0;;) {
        const char *start = text;
        if (*text && *text != '%' && *++text && *text != '%') text = __strchrnul(text, '%');
        put(sink, start, text - start);
        if (!*text) return true;

        struct directive directive;
        if (!(text = parse((start = text) + 1, &directive, &taken))) return false;
        struct field field = directive.field;
        if (directive.width_argument &&
            (field.width = take(arguments, directive.width_argument, WORD).word) < 0) {
            if (field.width == INT_MIN) return errno = EOVERFLOW, false;
            field.width = -field.width;
            field.flags |= LEFT;
        }
        if (directive.precision_argument)
            field.precision = take(arguments, directive.precision_argument, WORD).word;
        union argument value = {0};
        if (directive.argument) value = take(arguments, directive.argument, directive.type);

        switch (field.conversion) {
        case '%': put(sink, "%", 1); break;
        case 'm':
            format_string(sink, field, field.flags & ALTERNATE ? strerrorname_np(errno) : strerror(errno));
            break;
        case 'n': memcpy((void *)value.word, &(size_t){sink->passed + sink->used}, directive.size); break;
        case 'c':
        case 'C':
            if (directive.size != 8)
                put_field(sink, field, "", &(char){value.word}, 1);
            else if (!format_wide(sink, field, &(wchar_t){value.word}, true))
                return false;
            break;
        case 's':
        case 'S':
            if (directive.size != 8 || !value.word)
                format_string(sink, field, (const char *)value.word);
            else if (!format_wide(sink, field, (const wchar_t *)value.word, false))
                return false;
            break;
        default:
            if (directive.type == NONE)
                put(sink, start, text - start);
            else if (directive.type != WORD)
                __format_real(sink, field, real_of(&value, directive.type));
            else if (field.conversion == 'p' && !value.word)
                put_field(sink, field, "", "(nil)", 5);
            else
                format_integer(sink, field, value.word, directive.size);
        }
    }
}

// Returns the highest argument in use, or -1. Fills in `types` if that is given.
static int survey(const char *text, unsigned char *types) {
    int highest = 0, taken = 0;
    for (struct directive directive; (text = strchr(text, '%'));) {
        if (!(text = parse(text + 1, &directive, &taken))) return -1;
        int used[] = {directive.width_argument, directive.precision_argument, directive.argument};
        for (int index = 0; index < 3; index++) highest = used[index] > highest ? used[index] : highest;
        if (types) types[directive.argument] = directive.type;
    }
    return highest <= MOST_POSITIONS ? highest : (errno = EOVERFLOW, -1);
}

__attribute__((noinline)) static bool format_numbered(struct sink *sink, const char *text,
                                                      struct arguments *arguments) {
    int count = survey(text, NULL);
    if (count < 0) return false;
    unsigned char types[count + 1];
    union argument table[count + 1];
    memset(types, WORD, sizeof types);
    survey(text, types);
    for (int position = 1; position <= count; position++)
        table[position] = take(arguments, position, types[position]);
    arguments->table = table;
    return format_all(sink, text, arguments);
}

static int format(struct sink *sink, const char *text, va_list list) {
    struct arguments arguments = {.table = NULL};
    va_copy(arguments.list, list);
    bool succeeded = (strchr(text, '$') ? format_numbered : format_all)(sink, text, &arguments);
    va_end(arguments.list);
    size_t total = sink->passed + sink->used;
    return !succeeded ? -1 : total <= INT_MAX ? (int)total : (errno = EOVERFLOW, -1);
}

int vfprintf(FILE *restrict file, const char *restrict text, va_list list) {
    char buffer[1024];
    struct sink sink = {.buffer = buffer, .capacity = sizeof buffer, .file = file};
    FLOCK(file);
    int result = format(&sink, text, list);
    flush(&sink, buffer, sink.used);
    FUNLOCK(file);
    return sink.failed ? -1 : result;
}

int vsnprintf(char *restrict buffer, size_t size, const char *restrict text, va_list list) {
    struct sink sink = {.buffer = buffer, .capacity = size ? size - 1 : 0};
    int result = format(&sink, text, list);
    if (size) buffer[sink.used] = 0;
    return result;
}
