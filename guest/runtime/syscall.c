// The one path from libc to the host's system calls.
#include <stddef.h>

#include "services.h"

long __stockade_syscall(long number, long a, long b, long c, long d, long e, long f) {
    long result;
    do result = call_host(number, NULL, a, b, c, d, e, f);
    while (result == RESTART_CALL);
    return result;
}
