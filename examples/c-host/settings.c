// The guest of host.c: a careless parser of `name=value` lines.

#include <stdlib.h>
#include <string.h>

struct summary {
    int lines;
    long total;
};

void on_setting(const char *name, long value);

struct summary parse(char *text) {
    struct summary summary = {0, 0};
    for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
        char *equals = strchr(line, '=');
        *equals = 0; // A line without `=` makes this null.
        long value = atol(equals + 1);
        on_setting(line, value);
        summary.lines++;
        summary.total += value;
    }
    return summary;
}
