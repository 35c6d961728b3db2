// Failed assertions, in glibc's words.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void fail(const char *file, unsigned line, const char *function, const char *before,
                           const char *text, const char *after) {
    const char *program = program_invocation_short_name ? program_invocation_short_name : "";
    fprintf(stderr, "%s%s%s:%u: %s%s%s%s%s\n", program, *program ? ": " : "", file, line,
            function ? function : "", function ? ": " : "", before, text, after);
    abort();
}

_Noreturn void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
    fail(file, line, function, "Assertion `", condition, "' failed.");
}

_Noreturn void __assert(const char *condition, const char *file, int line) {
    __assert_fail(condition, file, line, NULL);
}

_Noreturn void __assert_perror_fail(int error, const char *file, unsigned line, const char *function) {
    fail(file, line, function, "Unexpected error: ", strerror(error), ".");
}
