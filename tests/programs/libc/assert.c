// A failed assertion speaks as on glibc.
//@ status: 134
//@ stderr: assert.c:6: int main(int, char **): Assertion `argc == 2' failed.
#include <assert.h>

int main(int argc, char **argv) { assert(argc == 2); }
