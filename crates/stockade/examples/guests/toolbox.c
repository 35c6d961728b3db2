// A library with one small function for each thing that a host can do.
#include <ctype.h>
#include <string.h>

int add(int a, int b) { return a + b; }

int count(void) {
    static int calls;
    return ++calls;
}

int count_on_this_thread(void) {
    static _Thread_local int calls;
    return ++calls;
}

size_t length(const char *text) { return strlen(text); }

void shout(unsigned char *text, size_t size) {
    for (size_t i = 0; i < size; i++) text[i] = toupper(text[i]);
}

void *same(void *pointer) { return pointer; }

int twice(int (*function)(int), int x) { return function(function(x)); }

static int negate(int x) { return -x; }

int (*get_negation(void))(int) { return negate; }

void spin(void) {
    for (;;) {}
}
