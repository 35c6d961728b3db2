// strftime with glibc's flags, widths and extra conversions.
// Replaces: time/wcsftime.c
// Includes: musl/src
#include <ctype.h>
#include <langinfo.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "locale_impl.h"
#include <time/time_impl.h>

// Counts on past the end of the buffer.
struct output {
    char *buffer;
    size_t size, length;
};

struct style {
    // '0' or '_' to pad with zeros or spaces, '-' for none but the width, or 0 for the conversion's own.
    char padding;
    bool upper, other_case;
    int width;
};

static void format(struct output *output, const char *pattern, const struct tm *time, bool upper);

static void put(struct output *output, char byte, long count) {
    for (; count > 0 && output->length < output->size; count--) output->buffer[output->length++] = byte;
    if (count > 0) output->length += count;
}

static void pad(struct output *output, struct style style, size_t length) {
    put(output, style.padding == '0' ? '0' : ' ', style.width - (long)length);
}

static void put_text(struct output *output, struct style style, const char *text, size_t length, bool lower) {
    pad(output, style, length);
    for (; length--; text++) put(output, lower ? tolower(*text) : style.upper ? toupper(*text) : *text, 1);
}

static void put_name(struct output *output, struct style style, nl_item first, unsigned index,
                     unsigned count) {
    const char *name = index < count ? __nl_langinfo_l(first + index, C_LOCALE) : "?";
    style.upper |= style.other_case;
    put_text(output, style, name, strlen(name), false);
}

static void put_number(struct output *output, struct style style, long value, int digits,
                       char usual_padding) {
    char buffer[24], *end = buffer + sizeof buffer, *text = end;
    for (unsigned long rest = value < 0 ? -(unsigned long)value : value; rest || text == end; rest /= 10)
        *--text = '0' + rest % 10;
    if (!style.padding) style.padding = usual_padding;
    if (style.padding != '-' && style.width < digits) style.width = digits;
    if (value < 0 && style.padding == '0')
        put(output, '-', 1), style.width--;
    else if (value < 0)
        *--text = '-';
    put_text(output, style, text, end - text, false);
}

static void put_pattern(struct output *output, struct style style, const char *pattern,
                        const struct tm *time) {
    struct output measured = {0};
    if (style.width) format(&measured, pattern, time, false);
    pad(output, style, measured.length);
    format(output, pattern, time, style.upper);
}

static int days_in(long year) { return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)); }

// A week belongs to the year of its Thursday.
static int iso_week(const struct tm *time, long *year) {
    int thursday = time->tm_yday - (time->tm_wday + 6) % 7 + 3;
    if (thursday < 0)
        thursday += days_in(--*year);
    else if (thursday >= days_in(*year))
        thursday -= days_in((*year)++);
    return thursday / 7 + 1;
}

static bool convert(struct output *output, struct style style, char letter, const struct tm *time) {
    long year = time->tm_year + 1900L, offset = labs(time->tm_gmtoff) / 60;
    int hour = (time->tm_hour + 11) % 12 + 1;
    const char *zone;
#define NUMBER(value, digits, padding) return put_number(output, style, value, digits, padding), true
#define NAME(first, index, count) return put_name(output, style, first, index, count), true
#define PATTERN(pattern) return put_pattern(output, style, pattern, time), true
#define TEXT(text, lower) return put_text(output, style, text, strlen(text), lower), true
    switch (letter) {
    case 'a': NAME(ABDAY_1, time->tm_wday, 7);
    case 'A': NAME(DAY_1, time->tm_wday, 7);
    case 'b':
    case 'h': NAME(ABMON_1, time->tm_mon, 12);
    case 'B': NAME(MON_1, time->tm_mon, 12);
    case 'c': PATTERN("%a %b %e %T %Y");
    case 'C': NUMBER(year / 100 - (year % 100 < 0), 1, '0');
    case 'd': NUMBER(time->tm_mday, 2, '0');
    case 'D':
    case 'x': PATTERN("%m/%d/%y");
    case 'e': NUMBER(time->tm_mday, 2, '_');
    case 'F': PATTERN("%Y-%m-%d");
    case 'g': iso_week(time, &year); // fall through
    case 'y': NUMBER((year % 100 + 100) % 100, 2, '0');
    case 'G': iso_week(time, &year); // fall through
    case 'Y': NUMBER(year, 1, '0');
    case 'H': NUMBER(time->tm_hour, 2, '0');
    case 'I': NUMBER(hour, 2, '0');
    case 'j': NUMBER(time->tm_yday + 1, 3, '0');
    case 'k': NUMBER(time->tm_hour, 2, '_');
    case 'l': NUMBER(hour, 2, '_');
    case 'm': NUMBER(time->tm_mon + 1, 2, '0');
    case 'M': NUMBER(time->tm_min, 2, '0');
    case 'n': TEXT("\n", false);
    case 'p':
    case 'P': TEXT(time->tm_hour > 11 ? "PM" : "AM", letter == 'P' || style.other_case);
    case 'r': PATTERN("%I:%M:%S %p");
    case 'R': PATTERN("%H:%M");
    case 's': NUMBER(mktime((struct tm[]){*time}), 1, '_');
    case 'S': NUMBER(time->tm_sec, 2, '0');
    case 't': TEXT("\t", false);
    case 'T':
    case 'X': PATTERN("%H:%M:%S");
    case 'u': NUMBER((time->tm_wday + 6) % 7 + 1, 1, '0');
    case 'U': NUMBER((time->tm_yday - time->tm_wday + 7) / 7, 2, '0');
    case 'V': NUMBER(iso_week(time, &year), 2, '0');
    case 'w': NUMBER(time->tm_wday, 1, '0');
    case 'W': NUMBER((time->tm_yday - (time->tm_wday + 6) % 7 + 7) / 7, 2, '0');
    case 'z':
        if (time->tm_isdst < 0) return true;
        put(output, time->tm_gmtoff < 0 ? '-' : '+', 1);
        NUMBER(offset / 60 * 100 + offset % 60, 4, '0');
    case 'Z':
        zone = time->tm_zone;
        if ((!zone || !*zone) && time->tm_isdst >= 0) tzset(), zone = tzname[time->tm_isdst != 0];
        TEXT(zone ? zone : "", style.other_case);
    case '%': TEXT("%", false);
    default: return false;
    }
}

static void format(struct output *output, const char *pattern, const struct tm *time, bool upper) {
    for (; *pattern; pattern++) {
        if (*pattern != '%') {
            put(output, *pattern, 1);
            continue;
        }
        const char *start = pattern;
        struct style style = {.upper = upper};
        while (*++pattern && strchr("0_-^#", *pattern)) {
            if (*pattern == '^')
                style.upper = true;
            else if (*pattern == '#')
                style.other_case = true;
            else
                style.padding = *pattern;
        }
        for (; isdigit(*pattern); pattern++)
            if (style.width < INT_MAX / 10) style.width = 10 * style.width + *pattern - '0';
        if (*pattern == 'E' || *pattern == 'O') pattern++;
        if (convert(output, style, *pattern, time)) continue;
        if (!*pattern) pattern--;
        put_text(output, style, start, pattern + 1 - start, false);
    }
}

size_t __strftime_l(char *restrict buffer, size_t size, const char *restrict pattern,
                    const struct tm *restrict time, locale_t locale) {
    struct output output = {buffer, size};
    format(&output, pattern, time, false);
    put(&output, 0, 1);
    return output.length <= size ? output.length - 1 : 0;
}

size_t strftime(char *restrict buffer, size_t size, const char *restrict pattern,
                const struct tm *restrict time) {
    return __strftime_l(buffer, size, pattern, time, C_LOCALE);
}

size_t wcsftime(wchar_t *restrict buffer, size_t size, const wchar_t *restrict pattern,
                const struct tm *restrict time) {
    size_t length = 0;
    while (*pattern && length < size) {
        if (*pattern != '%') {
            buffer[length++] = *pattern++;
            continue;
        }
        // A conversion and its result are ASCII. The result is widened in place, from its end.
        char conversion[16] = "%", *narrow = (char *)(buffer + length);
        size_t count = 1 + wcsspn(pattern + 1, L"_-^#0123456789EO");
        count += pattern[count] > 0 && pattern[count] < 128;
        for (size_t index = 0; index < count && index < sizeof conversion - 1; index++)
            conversion[index] = pattern[index];
        pattern += count;
        struct output output = {narrow, size - length};
        format(&output, conversion, time, false);
        if (output.length >= output.size) return 0;
        for (size_t index = output.length; index-- > 0;)
            buffer[length + index] = (unsigned char)narrow[index];
        length += output.length;
    }
    if (length >= size) return 0;
    buffer[length] = 0;
    return length;
}

size_t wcsftime_l(wchar_t *restrict buffer, size_t size, const wchar_t *restrict pattern,
                  const struct tm *restrict time, locale_t locale) {
    return wcsftime(buffer, size, pattern, time);
}

weak_alias(__strftime_l, strftime_l);
