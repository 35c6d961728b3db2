// Ends in the way that its argument names, on a second thread. Tests find lines by their comments.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

_Thread_local int visits;
int *volatile null;
const int constant = 1;
volatile int zero;

static int dive(int depth) {
    volatile int kept = depth;
    return zero ? 0 : dive(depth + 1) + kept;
}

static inline int inner(const char *how) {
    void (*volatile wild)(void) = (void (*)(void))0x123456;
    int *volatile fixed = (int *)&constant;
    if (!strcmp(how, "null")) *null = 1; // null
    if (!strcmp(how, "unmapped")) return null[1 << 28]; // unmapped
    if (!strcmp(how, "constant")) *fixed = 2; // constant
    if (!strcmp(how, "overflow")) return dive(0) + zero; // overflow
    if (!strcmp(how, "pointer")) wild(); // pointer
    if (!strcmp(how, "division")) return 7 / zero; // division
    if (!strcmp(how, "trap")) __builtin_trap(); // trap
    if (!strcmp(how, "breakpoint")) __builtin_debugtrap(); // breakpoint
    if (!strcmp(how, "abort")) abort(); // abort
    while (!zero) {} // timeout
    return 0;
}

static void *outer(void *how) {
    visits = 42;
    zero = inner(how); // outer
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t thread;
    // One line, because the other thread may crash during either call.
    zero = pthread_create(&thread, NULL, outer, arguments[count - 1]) || pthread_join(thread, NULL); // main
    return 0;
}
