// POSIX locks merge within a process, and go with any descriptor of their file. The other two kinds do not.
//@ options: --dir .
#define _GNU_SOURCE
#include "show.h"
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static int lock(int file, int command, int kind, int whence, long start) {
    return fcntl(file, command,
                 &(struct flock){.l_type = kind, .l_whence = whence, .l_start = start, .l_len = 1});
}

static int is_locked(int file, int command, long start) {
    struct flock query = {.l_type = F_WRLCK, .l_start = start, .l_len = 1};
    return fcntl(file, command, &query) ? -1 : query.l_type != F_UNLCK;
}

int main(void) {
    int reader = open("file", O_RDONLY | O_CREAT, 0666), writer = open("file", O_RDWR);
    int observer = open("file", O_RDWR);
    SHOW(lock(reader, F_SETLK, F_RDLCK, SEEK_SET, 0));
    SHOW(lock(reader, F_SETLK, F_WRLCK, SEEK_SET, 0));
    SHOW(lock(writer, F_SETLKW, F_WRLCK, SEEK_SET, 0));
    SHOW(is_locked(reader, F_GETLK, 0));
    SHOW(is_locked(observer, F_OFD_GETLK, 0));
    lseek(writer, 10, SEEK_SET);
    SHOW(lock(writer, F_SETLK, F_WRLCK, SEEK_CUR, 5));
    SHOW(is_locked(observer, F_OFD_GETLK, 15));
    SHOW(lock(observer, F_OFD_SETLK, F_RDLCK, SEEK_SET, 15));
    SHOW(close(open("file", O_RDONLY)));
    SHOW(is_locked(observer, F_OFD_GETLK, 0) + is_locked(observer, F_OFD_GETLK, 15));

    SHOW(flock(reader, LOCK_EX));
    SHOW(flock(writer, LOCK_SH | LOCK_NB));
    SHOW(close(reader));
    SHOW(flock(writer, LOCK_SH | LOCK_NB));
}
