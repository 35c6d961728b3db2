//@ status: 136
//@ stderr: division

#include <limits.h>
static volatile long lowest = LONG_MIN, minus_one = -1;

int main(void) { return lowest % minus_one; }
