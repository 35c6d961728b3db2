// getopt permutes its arguments and complains as glibc's does; so does error().
#define _GNU_SOURCE
#include <errno.h>
#include <error.h>
#include <getopt.h>

#include "parts/digest.h"

int main(void) {
    stderr = stdout;
    program_invocation_name = "tool";
    error(0, ENOENT, "cannot open %s", "x");
    error_at_line(0, 0, "input", 3, "bad");
    printf("%u\n", error_message_count);

    int flag;
    const struct option table[] = {{"verbose", no_argument, &flag, 7},
                                   {"version", no_argument, NULL, 'V'},
                                   {"output", required_argument, NULL, 'o'},
                                   {"color", optional_argument, NULL, 'c'},
                                   {0}};
    char *words[] = {"-a",         "-ab",        "-o",          "-ofile", "-c",        "-cx",   "-z",
                     "one",        "two",        "-",           "--",     "--verbose", "--ver", "--out",
                     "--output=x", "--color=no", "--version=1", "--nope", "-verb",     "-ba"};
    const char *options[] = {"abo:c::", ":abo:c::", "+abo:c::", "-abo:c::"};
    char log[2000];
    for (int round = 0; round < 4000; round++) {
        char *line[8] = {"tool"};
        int count = 1 + next_random() % 7, index = -1, option;
        for (int at = 1; at < count; at++) line[at] = words[next_random() % (sizeof words / sizeof *words)];
        stderr = fmemopen(log, sizeof log, "w");
        optind = 0;
        do {
            option = round % 3 == 0   ? getopt(count, line, options[round % 4])
                     : round % 3 == 1 ? getopt_long(count, line, options[round % 4], table, &index)
                                      : getopt_long_only(count, line, options[round % 4], table, &index);
            fprintf(stderr, "%d %d %s %d %d;", option, optind, optarg ? optarg : "none", index,
                    option == '?' ? optopt : 0);
        } while (option != -1);
        for (int at = 0; at < count; at++) fprintf(stderr, " %s", line[at]);
        fclose(stderr);
        absorb_text(log);
    }
    stderr = stdout;
    report("parsed");
}
