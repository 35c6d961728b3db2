// Arguments, standard input and the exit status pass through, even those that look like Stockade's options.
//@ arguments: --dir -O0 naïve
//@ stdin: 12 apples
//@ stdin: 30 pears
//@ stderr: read 2 lines
//@ status: 42

#include <stdio.h>

int main(int count, char **arguments) {
    for (int at = 1; at < count; at++) puts(arguments[at]);
    int amount, total = 0, lines = 0;
    for (char name[16]; scanf("%d %15s", &amount, name) == 2; lines++) total += amount, puts(name);
    fprintf(stderr, "read %d lines\n", lines);
    return arguments[count] == NULL ? total : 1;
}
