// What was flushed before a fault arrives.
//@ status: 139
//@ stderr: null
//@ levels: 0 2

#include <stdio.h>

struct record {
    long padding[100];
    int field;
};
static struct record *volatile nothing;

int main(void) {
    puts("before");
    fflush(stdout);
    return nothing->field;
}
