// musl reaches for /proc when there are flags. The host always has the system call that takes them.
#include <sys/stat.h>

#include "syscall.h"

int fchmodat(int folder, const char *path, mode_t mode, int flags) {
    return syscall(SYS_fchmodat2, folder, path, mode, flags);
}
