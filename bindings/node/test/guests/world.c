#include <stdio.h>
#include <stdlib.h>

#ifndef FACTOR
#define FACTOR 1
#endif

int tick(int);

static int first_tick;
__attribute__((constructor)) static void begin(void) { first_tick = tick(0); }
__attribute__((destructor)) static void end(void) { fputs("closed", stderr); }

int ticks(int x) { return FACTOR * tick(x) + first_tick; }
const char *variable(const char *name) { return getenv(name); }
int can_allocate(size_t size) { void *volatile block = malloc(size); free(block); return block != NULL; }
void echo(void) { for (int byte; (byte = getchar()) != EOF;) putchar(byte); }

int first_byte(const char *path) {
    FILE *file = fopen(path, "r");
    int byte = file ? fgetc(file) : -1;
    if (file) fclose(file);
    return byte;
}
