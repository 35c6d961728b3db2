// GNU getopt: options may follow operands, which move to the end.
// Headers: glibc
// Replaces: misc/getopt_long.c
#include <getopt.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *optarg;
int optind = 1, opterr = 1, optopt = '?';

// What is left of a word such as -abc.
static char *letters;
// The operands skipped so far lie between these two indices.
static int first_skipped, after_skipped;

struct call {
    int count;
    char **words;
    const char *options;
    const struct option *long_options;
    int *long_index;
    bool long_only;
};

static bool may_complain(const struct call *call) { return opterr && *call->options != ':'; }

static bool is_operand(const char *word) { return word[0] != '-' || !word[1]; }

static int missing_argument(const struct call *call) { return *call->options == ':' ? ':' : '?'; }

__attribute__((format(printf, 3, 4))) static int complain(const struct call *call, int option,
                                                          const char *format, ...) {
    optopt = option;
    if (!may_complain(call)) return '?';
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", call->words[0]);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    return '?';
}

static void reverse(char **first, char **after) {
    for (char *word; first < --after; first++) word = *first, *first = *after, *after = word;
}

// Moves the options that were read since the last skip in front of the skipped operands.
static void gather_skipped(char **words) {
    if (first_skipped != after_skipped) {
        reverse(words + first_skipped, words + after_skipped);
        reverse(words + after_skipped, words + optind);
        reverse(words + first_skipped, words + optind);
    }
    first_skipped += optind - after_skipped;
    after_skipped = optind;
}

static bool act_alike(const struct option *left, const struct option *right) {
    return left->has_arg == right->has_arg && left->flag == right->flag && left->val == right->val;
}

// Returns -1 if the word should be read as short options after all.
static int long_option(const struct call *call, const char *dashes, char *name) {
    size_t length = strcspn(name, "=");
    const struct option *found = NULL;
    bool ambiguous = false;
    for (const struct option *option = call->long_options; option->name; option++) {
        if (strncmp(option->name, name, length)) continue;
        if (!option->name[length]) {
            found = option, ambiguous = false;
            break;
        }
        if (!found)
            found = option;
        else
            ambiguous |= call->long_only || !act_alike(found, option);
    }
    if (!found && !dashes[1] && strchr(call->options, *name)) return -1;
    optind++;
    if (!found) return complain(call, 0, "unrecognized option '%s%s'\n", dashes, name);
    if (ambiguous) {
        complain(call, 0, "option '%s%s' is ambiguous; possibilities:", dashes, name);
        if (!may_complain(call)) return '?';
        for (; found->name; found++)
            if (!strncmp(found->name, name, length)) fprintf(stderr, " '%s%s'", dashes, found->name);
        fputc('\n', stderr);
        return '?';
    }
    if (name[length]) {
        if (found->has_arg == no_argument)
            return complain(call, found->val, "option '%s%s' doesn't allow an argument\n", dashes,
                            found->name);
        optarg = name + length + 1;
    } else if (found->has_arg == required_argument) {
        if (optind >= call->count)
            return complain(call, found->val, "option '%s%s' requires an argument\n", dashes, found->name),
                   missing_argument(call);
        optarg = call->words[optind++];
    }
    if (call->long_index) *call->long_index = found - call->long_options;
    if (found->flag) *found->flag = found->val;
    return found->flag ? 0 : found->val;
}

static int short_option(const struct call *call) {
    char letter = *letters++;
    const char *entry = letter == ':' || letter == ';' ? NULL : strchr(call->options, letter);
    bool takes_argument = entry && entry[1] == ':';
    if (takes_argument && *letters) optarg = letters;
    if (takes_argument || !*letters) letters = NULL, optind++;
    if (!entry) return complain(call, letter, "invalid option -- '%c'\n", letter);
    if (!takes_argument || optarg || entry[2] == ':') return letter;
    if (optind >= call->count)
        return complain(call, letter, "option requires an argument -- '%c'\n", letter),
               missing_argument(call);
    optarg = call->words[optind++];
    return letter;
}

static int next(struct call call, bool posix) {
    char order = *call.options == '+' || *call.options == '-' ? *call.options++ : 0;
    if (!order && (posix || getenv("POSIXLY_CORRECT"))) order = '+';
    optarg = NULL;
    if (call.count < 1) return -1;
    if (optind == 0) optind = 1, letters = NULL, first_skipped = after_skipped = 1;
    if (letters) return short_option(&call);

    // The program may have moved optind back.
    if (after_skipped > optind) after_skipped = optind;
    if (first_skipped > optind) first_skipped = optind;
    gather_skipped(call.words);
    while (!order && optind < call.count && is_operand(call.words[optind])) after_skipped = ++optind;
    if (optind < call.count && !strcmp(call.words[optind], "--")) {
        optind++;
        gather_skipped(call.words);
        optind = after_skipped = call.count;
    }
    if (optind >= call.count) return optind = first_skipped, -1;

    char *word = call.words[optind];
    if (is_operand(word)) return order == '+' ? -1 : (optarg = word, optind++, 1);
    if (call.long_options && word[1] == '-') return long_option(&call, "--", word + 2);
    if (call.long_options && call.long_only && (word[2] || !strchr(call.options, word[1]))) {
        int result = long_option(&call, "-", word + 1);
        if (result != -1) return result;
    }
    letters = word + 1;
    return short_option(&call);
}

int getopt(int count, char *const *words, const char *options) {
    return next((struct call){count, (char **)words, options}, false);
}

int __posix_getopt(int count, char *const *words, const char *options) {
    return next((struct call){count, (char **)words, options}, true);
}

int getopt_long(int count, char *const *words, const char *options, const struct option *table, int *index) {
    return next((struct call){count, (char **)words, options, table, index}, false);
}

int getopt_long_only(int count, char *const *words, const char *options, const struct option *table,
                     int *index) {
    return next((struct call){count, (char **)words, options, table, index, true}, false);
}
