// The string functions as they are built for x86-64-v3.
//@ flags: -fno-builtin
//@ options: --cpu x86-64-v3
//@ requires: avx2
#include "strings.c"
