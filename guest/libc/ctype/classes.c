// Character classes and case. glibc's headers index these tables from -128 to 255, and its functions
// return the class's bit.
// Headers: glibc
// Replaces: ctype/__ctype_b_loc.c ctype/__ctype_tolower_loc.c ctype/__ctype_toupper_loc.c ctype/tolower.c
// Replaces: ctype/toupper.c ctype/isalnum.c
// Replaces: ctype/isalpha.c ctype/isblank.c ctype/iscntrl.c ctype/isdigit.c
// Replaces: ctype/isgraph.c ctype/islower.c ctype/isprint.c ctype/ispunct.c ctype/isspace.c
// Replaces: ctype/isxdigit.c ctype/isupper.c
#include <ctype.h>
#include <stdint.h>

#define TIMES_4(F, c) F((c)), F((c + 1)), F((c + 2)), F((c + 3))
#define TIMES_16(F, c) TIMES_4(F, c), TIMES_4(F, c + 4), TIMES_4(F, c + 8), TIMES_4(F, c + 12)
#define TIMES_64(F, c) TIMES_16(F, c), TIMES_16(F, c + 16), TIMES_16(F, c + 32), TIMES_16(F, c + 48)
#define TABLE(F)                                                                                             \
    {TIMES_64(F, -128), TIMES_64(F, -64), TIMES_64(F, 0), TIMES_64(F, 64), TIMES_64(F, 128), TIMES_64(F, 192)}

#define WITHIN(c, first, last) (c >= first && c <= last)
#define LETTER(c) (_ISalpha | _ISalnum | (c & 32 ? _ISlower : _ISupper) | ((c | 32) <= 'f' ? _ISxdigit : 0))
#define VISIBLE(c)                                                                                           \
    (WITHIN(c, '0', '9')          ? _ISdigit | _ISxdigit | _ISalnum                                          \
     : WITHIN((c | 32), 'a', 'z') ? LETTER(c)                                                                \
                                  : _ISpunct)
#define CONTROL(c) (_IScntrl | (WITHIN(c, '\t', '\r') ? _ISspace : 0) | (c == '\t' ? _ISblank : 0))
#define CLASSES(c)                                                                                           \
    (!WITHIN(c, 0, 127)    ? 0                                                                               \
     : WITHIN(c, '!', '~') ? VISIBLE(c) | _ISgraph | _ISprint                                                \
     : c == ' '            ? _ISspace | _ISblank | _ISprint                                                  \
                           : CONTROL(c))
#define UNCHANGED(c) (c < -1 ? c + 256 : c)
#define LOWER(c) (WITHIN(c, 'A', 'Z') ? c + 32 : UNCHANGED(c))
#define UPPER(c) (WITHIN(c, 'a', 'z') ? c - 32 : UNCHANGED(c))

static const unsigned short classes[] = TABLE(CLASSES);
static const int32_t lower[] = TABLE(LOWER), upper[] = TABLE(UPPER);

#define LOCATOR(type, name, table)                                                                           \
    const type **name(void) {                                                                                \
        static const type *const middle = table + 128;                                                       \
        return (const type **)&middle;                                                                       \
    }

LOCATOR(unsigned short, __ctype_b_loc, classes)
LOCATOR(int32_t, __ctype_tolower_loc, lower)
LOCATOR(int32_t, __ctype_toupper_loc, upper)

#define FUNCTION(name, result)                                                                               \
    int(name)(int c) { return result; }                                                                      \
    int(name##_l)(int c, locale_t locale) { return result; }                                                 \
    int(__##name##_l)(int c, locale_t locale) { return result; }
#define CLASS(name) FUNCTION(is##name, WITHIN(c, 0, 127) ? classes[c + 128] & _IS##name : 0)

// clang-format off
CLASS(alnum) CLASS(alpha) CLASS(blank) CLASS(cntrl) CLASS(digit) CLASS(graph)
CLASS(lower) CLASS(print) CLASS(punct) CLASS(space) CLASS(upper) CLASS(xdigit)
    // clang-format on
    FUNCTION(tolower, WITHIN(c, -128, 255) ? lower[c + 128] : c)
        FUNCTION(toupper, WITHIN(c, -128, 255) ? upper[c + 128] : c)
