// glibc's flags for shell patterns, which musl would ignore.
// Headers: glibc
// Wraps: glob fnmatch
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int error_handler(const char *path, int error);

int __musl_glob(const char *pattern, int flags, error_handler *on_error, glob_t *result);
int __musl_fnmatch(const char *pattern, const char *text, int flags);

// The first of `marks` outside any braces that open in `text`, or null.
static const char *find_mark(const char *text, const char *marks, int flags) {
    for (int depth = 0; *text; text++) {
        if (*text == '\\' && text[1] && !(flags & GLOB_NOESCAPE))
            text++;
        else if (depth == 0 && strchr(marks, *text))
            return text;
        else
            depth += (*text == '{') - (*text == '}' && depth > 0);
    }
    return NULL;
}

int glob(const char *restrict pattern, int flags, error_handler *on_error, glob_t *restrict result) {
    if (flags & GLOB_ALTDIRFUNC) return GLOB_NOSYS;
    const char *open = flags & GLOB_BRACE ? find_mark(pattern, "{", flags) : NULL;
    const char *close = open ? find_mark(open + 1, "}", flags) : NULL;
    if (!close) return __musl_glob(pattern, flags, on_error, result);

    size_t before = flags & GLOB_APPEND ? result->gl_pathc : 0;
    for (const char *start = open + 1, *end; start <= close; start = end + 1, flags |= GLOB_APPEND) {
        end = find_mark(start, ",}", flags);
        char *choice;
        int prefix = open - pattern, length = end - start;
        if (asprintf(&choice, "%.*s%.*s%s", prefix, pattern, length, start, close + 1) < 0)
            return GLOB_NOSPACE;
        int error = glob(choice, flags & ~GLOB_NOCHECK, on_error, result);
        free(choice);
        if (error && error != GLOB_NOMATCH) return error;
    }
    if (result->gl_pathc > before) return 0;
    return flags & GLOB_NOCHECK ? __musl_glob(pattern, flags, on_error, result) : GLOB_NOMATCH;
}

// An extended pattern is an error, not a wrong answer.
int fnmatch(const char *pattern, const char *text, int flags) {
    for (const char *at = pattern; flags & FNM_EXTMATCH && *at; at++)
        if (strchr("?*+@!", *at) && at[1] == '(') return -1;
    return __musl_fnmatch(pattern, text, flags);
}
