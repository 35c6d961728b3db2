//@ status: 134
//@ stderr: abort

#include <stdlib.h>

int main(void) { abort(); }
