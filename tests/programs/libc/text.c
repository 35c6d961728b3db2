// Character classes, locales, messages, regular expressions and paths, as on glibc.
//@ levels: 0 2
//@ bitcode
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <netdb.h>
#include <regex.h>
#include <stdlib.h>
#include <wchar.h>

#include "parts/digest.h"

int main(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    for (int c = -128; c < 256; c++) {
        absorb(isalpha(c) | isdigit(c) | isspace(c) | ispunct(c) | isupper(c) | islower(c) | isxdigit(c));
        absorb(iscntrl(c) | isprint(c) | isgraph(c) | isblank(c) | isalnum_l(c, plain));
        absorb(tolower(c) << 16 ^ toupper(c) ^ (unsigned)toupper_l(c, plain) << 8);
    }
    report("classes");
    freelocale(plain);

    printf("%s ", setlocale(LC_ALL, NULL));
    printf("%s %zu %d\n", nl_langinfo(CODESET), MB_CUR_MAX, setlocale(LC_ALL, "xx_XX") == NULL);
    printf("%s ", setlocale(LC_CTYPE, "C.UTF-8"));
    printf("%s %zu %zu\n", nl_langinfo(CODESET), MB_CUR_MAX, mbstowcs(NULL, "né€", 0));
    char *mixed = strdup(setlocale(LC_ALL, NULL));
    puts(mixed);
    puts(setlocale(LC_ALL, "POSIX"));
    setlocale(LC_ALL, mixed);
    printf("%s %s\n", setlocale(LC_CTYPE, NULL), setlocale(LC_PAPER, NULL));

    char buffer[40];
    for (int error = -1; error < 140; error++) absorb_text(strerror(error));
    for (int signal = 0; signal < 32; signal++) absorb_text(strsignal(signal));
    report("messages");
    printf("%s, %s, %s, %s\n", strerror_r(ENOMEM, buffer, 1), strerror_r(999, buffer, sizeof buffer),
           strerrorname_np(EAGAIN), gai_strerror(EAI_NONAME));

    regex_t pattern;
    regmatch_t matches[5];
    printf("%d ", regcomp(&pattern, "([a-z]+)-(x)?([0-9]+)", REG_EXTENDED));
    printf("%zu %d", pattern.re_nsub, regexec(&pattern, "12 abc-345 d-6", 5, matches, 0));
    for (int index = 0; index < 5; index++) printf(" %d:%d", matches[index].rm_so, matches[index].rm_eo);
    matches[0] = (regmatch_t){10, 14};
    printf(" %d ", regexec(&pattern, "12 abc-345 d-67", 1, matches, REG_STARTEND));
    printf("%d:%d\n", matches[0].rm_so, matches[0].rm_eo);
    regfree(&pattern);

    printf("[%s] [%s]\n", basename("/usr/lib/"), basename("/usr/lib"));
    strfroml(buffer, sizeof buffer, "%.3f", 2.5L);
    puts(buffer);
}
