// POSIX regular expressions: glibc's layouts and REG_STARTEND, on musl's matcher.
// Wraps: regcomp regexec
#include <regex.h>
#include <stdlib.h>
#include <string.h>

enum { GLIBC_STARTEND = 4 };

struct glibc_match {
    int start, end;
};

int __musl_regcomp(regex_t *restrict compiled, const char *restrict pattern, int flags);
int __musl_regexec(const regex_t *restrict compiled, const char *restrict text, size_t count,
                   regmatch_t *matches, int flags);

int regcomp(regex_t *restrict compiled, const char *restrict pattern, int flags) {
    int result = __musl_regcomp(compiled, pattern, flags);
    // This spare field lies where glibc has re_nsub.
    compiled->__nsub2 = compiled->re_nsub;
    compiled->__padding2 = flags & REG_NOSUB;
    return result;
}

int regexec(const regex_t *restrict compiled, const char *restrict text, size_t count,
            regmatch_t *restrict results, int flags) {
    struct glibc_match *matches = (struct glibc_match *)results;
    if (compiled->__padding2) count = 0;
    size_t groups = count <= compiled->re_nsub ? count : compiled->re_nsub + 1;
    regmatch_t found[groups + 1];
    int offset = 0;
    char *part = NULL;
    if (flags & GLIBC_STARTEND) {
        offset = matches->start;
        if (!(text = part = strndup(text + offset, matches->end - offset))) return REG_ESPACE;
        if (offset) flags |= REG_NOTBOL;
    }
    int result = __musl_regexec(compiled, text, groups, found, flags & ~GLIBC_STARTEND);
    free(part);
    for (size_t index = 0; result == 0 && index < count; index++) {
        if (index >= groups || found[index].rm_so < 0)
            matches[index] = (struct glibc_match){-1, -1};
        else
            matches[index] = (struct glibc_match){found[index].rm_so + offset, found[index].rm_eo + offset};
    }
    return result;
}
