// Trusts a length that it was given, and writes far beyond its buffer.
#include <stdlib.h>

__attribute__((noinline)) static void fill_record(volatile char *record, size_t length) {
    for (size_t i = 0; i < length; i++) record[i] = 'x';
}

int main(int argc, char **argv) {
    fill_record(malloc(16), argc > 1 ? strtoul(argv[1], NULL, 10) : 16);
}
