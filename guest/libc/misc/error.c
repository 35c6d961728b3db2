// <error.h>.
// Headers: glibc
#include <errno.h>
#include <error.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned error_message_count;
int error_one_per_line;
void (*error_print_progname)(void);

static void report(int status, int number, const char *file, unsigned line, const char *format,
                   va_list arguments) {
    fflush(stdout);
    flockfile(stderr);
    if (error_print_progname)
        error_print_progname();
    else
        fprintf(stderr, file ? "%s:" : "%s: ", program_invocation_name);
    if (file) fprintf(stderr, "%s:%u: ", file, line);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, number ? ": %s\n" : "\n", strerror(number));
    error_message_count++;
    funlockfile(stderr);
    if (status) exit(status);
}

void error(int status, int number, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(status, number, NULL, 0, format, arguments);
    va_end(arguments);
}

void error_at_line(int status, int number, const char *file, unsigned line, const char *format, ...) {
    static const char *last_file;
    static unsigned last_line;
    if (error_one_per_line) {
        if (file && last_file && line == last_line && !strcmp(file, last_file)) return;
        last_file = file;
        last_line = line;
    }
    va_list arguments;
    va_start(arguments, format);
    report(status, number, file, line, format, arguments);
    va_end(arguments);
}
