// Copies the files that it is given, or else its input, to its output. Its status is $STATUS.

#include <stdio.h>
#include <stdlib.h>

static void copy(FILE *file) {
    for (int byte; (byte = getc(file)) != EOF;) putchar(byte);
}

int main(int argc, char **argv) {
    if (argc < 2) copy(stdin);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");
        if (!file) return perror(argv[i]), 1;
        copy(file);
    }
    return getenv("STATUS") ? atoi(getenv("STATUS")) : 0;
}
