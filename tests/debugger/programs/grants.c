// Prints a variable, a line of a file, and a line of its input.
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    char line[64] = "refused\n", typed[64] = "nothing\n";
    FILE *file = fopen(arguments[count - 1], "r");
    if (file) fgets(line, sizeof line, file);
    fgets(typed, sizeof typed, stdin);
    printf("%s %s%s", getenv("GREETING") ? getenv("GREETING") : "unset", line, typed);
}
