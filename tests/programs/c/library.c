// A tour of the C library, above all where glibc's headers fix a name, a layout or a constant.
//@ flags: -D_FORTIFY_SOURCE=2
//@ bitcode

#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

int main(void) {
    char text[100], *rest;
    printf("[%-6s|%+05d|%#x|%.3e|%a|%" PRIdFAST16 "]\n", "left", 42, 255, 12345.678, 0.75, (int_fast16_t)-1);
    long number = strtol("  -0x1fz", &rest, 0);
    printf("%ld %s %.17g\n", number, rest, strtod("0.1e-5", NULL));
    int day;
    printf("%d ", sscanf("on 17 March", "on %d %20[A-Za-z]", &day, text));
    printf("%d %s %c %d %d\n", day, text, toupper(text[1]), !!isalpha(text[0]), !!isspace(text[0]));
    puts(strerror_r(ENOENT, text, sizeof text));
    regex_t pattern;
    regmatch_t groups[3];
    if (regcomp(&pattern, "([a-z]+)=([0-9]+)", REG_EXTENDED) ||
        regexec(&pattern, "  size=120;", 3, groups, 0))
        return 1;
    printf("%zu %d %d %d\n", pattern.re_nsub, groups[1].rm_so, groups[2].rm_eo,
           fnmatch("*.[ch]", "main.c", 0));
    regfree(&pattern);
    time_t moment = 1700000000;
    struct tm parts;
    strftime(text, sizeof text, "%a %F %T %j", gmtime_r(&moment, &parts));
    printf("%s %d\n", text, timegm(&parts) == moment);
    wchar_t wide[8];
    size_t length = setlocale(LC_ALL, "C.UTF-8") ? mbstowcs(wide, "añ€", 8) : 0;
    printf("%zu %ls\n", length, wide);
    char *buffer;
    FILE *stream = open_memstream(&buffer, &length);
    fprintf(stream, "%2$s %1$s", "stream", "memory");
    fclose(stream);
    printf("%s %zu %s\n", buffer, length, strcasestr(buffer, "STR"));
    free(buffer);
    char *arguments[] = {"tool", "input", "--level=3", "-v", NULL};
    const struct option options[] = {{"level", required_argument, NULL, 'l'}, {0}};
    for (int option; (option = getopt_long(4, arguments, "v", options, NULL)) != -1;) printf("%c ", option);
    puts(arguments[optind]);
    pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&mutex);
    printf("%d\n", pthread_mutex_trylock(&mutex));
}
