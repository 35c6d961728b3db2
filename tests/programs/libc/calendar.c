// strftime and strptime with glibc's extensions.
//@ flags: -Wno-format
#define _GNU_SOURCE
#include <stdlib.h>
#include <time.h>
#include <wchar.h>

#include "parts/digest.h"

static void parse(const char *text, const char *format) {
    struct tm time = {.tm_mday = 1};
    const char *end = strptime(text, format, &time);
    if (!end)
        puts("refused");
    else
        printf("%d-%d-%d %d:%d:%d day %d %d offset %ld rest [%s]\n", time.tm_year, time.tm_mon, time.tm_mday,
               time.tm_hour, time.tm_min, time.tm_sec, time.tm_wday, time.tm_yday, time.tm_gmtoff, end);
}

int main(void) {
    setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
    char text[200], format[20];
    time_t moment = 1700000000;
    strftime(text, sizeof text, "%c|%Z|%z|%s|%k|%l|%P|%^a|%-d|%_m|%10B|%Ey|%q|%", gmtime(&moment));
    puts(text);
    printf("%zu %zu\n", strftime(text, 4, "%Y", gmtime(&moment)), strftime(text, 5, "%Y", gmtime(&moment)));
    wchar_t wide[60];
    printf("%zu ", wcsftime(wide, 60, L"%A, %e %b %Y %%", gmtime(&moment)));
    printf("%ls\n", wide);

    const char *flags[] = {"", "-", "_", "0", "^", "#", "7", "-7", "_12", "012"};
    for (int round = 0; round < 300; round++) {
        moment = round % 2 ? next_random() % 4000000000 : round * 15778800L + next_random() % 700000;
        for (const char *letter = "aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyYZ%"; *letter; letter++) {
            sprintf(format, "%%%s%c %%z", flags[round / 2 % 10], *letter);
            absorb(strftime(text, sizeof text, format, localtime(&moment)));
            absorb_text(text);
        }
    }
    report("formatted");

    parse("2024-02-29T13:05:09+05:30 x", "%FT%T%z");
    parse("Tue, 5 Mar 2019 01:02:03 GMT", "%a, %d %b %Y %H:%M:%S %Z");
    parse("PM 12 19 99", "%p %I %C %y");
    parse("2023 060", "%Y %j");
    parse("1700000000", "%s");
    parse("12/31/69 11:59:00 pm", "%D %r");
    parse("2024-13-01", "%F");
}
