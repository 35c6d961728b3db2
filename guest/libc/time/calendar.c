// Where glibc's calendar functions differ from musl's.
// Replaces: time/gmtime.c
// Includes: musl/src
// Wraps: timegm strptime
#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <time/time_impl.h>

time_t __musl_timegm(struct tm *time);
char *__musl_strptime(const char *restrict text, const char *restrict pattern, struct tm *restrict time);

struct tm *gmtime_r(const time_t *restrict seconds, struct tm *restrict time) {
    if (!__gmtime_r(seconds, time)) return NULL;
    time->tm_zone = "GMT";
    return time;
}

struct tm *gmtime(const time_t *seconds) {
    static struct tm time;
    return gmtime_r(seconds, &time);
}

time_t timegm(struct tm *time) {
    time_t seconds = __musl_timegm(time);
    time->tm_zone = "GMT";
    return seconds;
}

int timespec_getres(struct timespec *resolution, int base) {
    return base == TIME_UTC && clock_getres(CLOCK_REALTIME, resolution) == 0 ? base : 0;
}

static const char *parse_offset(const char *text, struct tm *time) {
    while (isspace(*text)) text++;
    if (*text == 'Z') return time->tm_gmtoff = 0, text + 1;
    if ((*text != '+' && *text != '-') || !isdigit(text[1]) || !isdigit(text[2])) return NULL;
    int sign = *text == '-' ? -1 : 1, minutes = 60 * (10 * (text[1] - '0') + text[2] - '0');
    text += 3 + (text[3] == ':' && isdigit(text[4]));
    if (isdigit(*text)) {
        if (*text > '5' || !isdigit(text[1])) return NULL;
        minutes += 10 * (text[0] - '0') + text[1] - '0';
        text += 2;
    }
    time->tm_gmtoff = sign * 60 * minutes;
    return text;
}

static const char *parse_conversion(const char *text, char letter, struct tm *time) {
    if (strchr("CdeHIjklmMSuUVwWyYzZ", letter))
        while (isspace(*text)) text++;
    struct tm ignored;
    char *end;
    switch (letter) {
    case 'F': return __musl_strptime(text, "%Y-%m-%d", time);
    case 'g': return __musl_strptime(text, "%y", &ignored);
    case 'G': return __musl_strptime(text, "%Y", &ignored);
    case 'k': return __musl_strptime(text, "%H", time);
    case 'l': return __musl_strptime(text, "%I", time);
    case 'P': return __musl_strptime(text, "%p", time);
    case 's': return isdigit(*text) && __localtime_r(&(time_t){strtol(text, &end, 10)}, time) ? end : NULL;
    case 'u': return *text >= '1' && *text <= '7' ? time->tm_wday = (*text - '0') % 7, text + 1 : NULL;
    case 'V': return __musl_strptime(text, "%U", &ignored);
    case 'z': return parse_offset(text, time);
    case 'Z': return text + strcspn(text, " \t\n\v\f\r");
    default: return __musl_strptime(text, (char[]){'%', letter, 0}, time);
    }
}

// One conversion at a time, with glibc's extra ones. Then it derives the days that the text did not give.
char *strptime(const char *restrict text, const char *restrict pattern, struct tm *restrict time) {
    bool seen[128] = {0};
    int century = 0, year_in_century = 0, half_day = 0;
    for (; *pattern; pattern++) {
        if (isspace(*pattern)) {
            while (isspace(*text)) text++;
        } else if (*pattern != '%') {
            if (*text++ != *pattern) return NULL;
        } else {
            pattern += 1 + strspn(pattern + 1, "_-^#0123456789EO");
            struct tm noon = {0};
            bool is_half_day = (*pattern | 32) == 'p';
            if (*pattern <= 0 || !(text = parse_conversion(text, *pattern, is_half_day ? &noon : time)))
                return NULL;
            seen[(int)*pattern] = true;
            if (is_half_day) half_day = noon.tm_hour;
            if (*pattern == 'C') century = (time->tm_year + 1900) / 100;
            if (*pattern == 'y') year_in_century = (time->tm_year + 1900) % 100;
        }
    }
    if (seen['I'] || seen['l']) time->tm_hour = time->tm_hour % 12 + half_day;
    if (seen['C']) time->tm_year = 100 * century + year_in_century - 1900;
    bool has_day = false, has_year = seen['C'] || seen['y'] || seen['Y'];
    for (const char *letter = "bBcdDeFhmx"; *letter; letter++) has_day |= seen[(int)*letter];
    if (!has_day && !has_year) return (char *)text;

    bool by_day_of_year = seen['j'] && !has_day;
    struct tm day = {.tm_year = time->tm_year, .tm_mon = time->tm_mon, .tm_mday = time->tm_mday};
    if (by_day_of_year) day.tm_mon = 0, day.tm_mday = time->tm_yday + 1;
    long long start_of_year = __tm_to_secs(&(struct tm){.tm_year = time->tm_year, .tm_mday = 1});
    int day_of_year = (__musl_timegm(&day) - start_of_year) / 86400;
    if (by_day_of_year) time->tm_mon = day.tm_mon, time->tm_mday = day.tm_mday;
    if (!seen['j']) time->tm_yday = day_of_year;
    if (!seen['a'] && !seen['A'] && !seen['u'] && !seen['w']) time->tm_wday = day.tm_wday;
    return (char *)text;
}
