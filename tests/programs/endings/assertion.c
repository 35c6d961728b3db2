//@ status: 134
//@ stderr: count == 2
//@ bitcode

#include <assert.h>

int main(int count, char **arguments) { assert(count == 2); }
