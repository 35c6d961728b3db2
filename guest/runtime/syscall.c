// What a `syscall` instruction in inline assembly becomes.
#include "syscall_arch.h"

long __stockade_syscall(long number, long a, long b, long c, long d, long e, long f) {
    return __stockade_inline_syscall(number, a, b, c, d, e, f);
}
