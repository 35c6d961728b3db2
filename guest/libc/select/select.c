// As on glibc, the timeout comes back as the time that is left. Loops that retry rely on it.
#include <sys/select.h>

#include "syscall.h"

int select(int count, fd_set *restrict reading, fd_set *restrict writing, fd_set *restrict exceptional,
           struct timeval *restrict timeout) {
    return syscall_cp(SYS_select, count, reading, writing, exceptional, timeout);
}
