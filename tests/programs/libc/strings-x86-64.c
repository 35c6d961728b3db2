// The string functions as they are built for x86-64.
//@ flags: -fno-builtin
//@ options: --cpu x86-64
#include "strings.c"
