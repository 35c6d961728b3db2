// Numbers, duplicates, flags, pipes and the limit.
//@ bitcode
#define _GNU_SOURCE
#include "show.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

int main(void) {
    int ends[2], waiting, on = 1;
    char text[16] = "";
    syscall(SYS_close_range, 3, ~0u, 0);
    SHOW(pipe2(ends, O_CLOEXEC));
    SHOW(ends[0] * 10 + ends[1]);
    SHOW(dup(4));
    SHOW(fcntl(4, F_DUPFD, 20));
    SHOW(close(5));
    SHOW(close(5));
    SHOW(dup(4));
    SHOW(dup2(4, 4));
    SHOW(dup3(4, 4, 0));
    SHOW(dup2(99, 7));
    SHOW(dup2(4, -1));
    SHOW(fcntl(4, F_GETFD) * 10 + fcntl(5, F_GETFD));
    SHOW(ioctl(3, FIONBIO, &on));
    SHOW(fcntl(3, F_GETFL) == (O_RDONLY | O_NONBLOCK));
    SHOW(read(3, text, 1));
    SHOW(read(4, text, 1));
    SHOW(writev(20, (struct iovec[]){{"ab", 2}, {0, 0}, {"cde", 3}}, 3));
    SHOW(ioctl(3, FIONREAD, &waiting) + waiting);
    SHOW(lseek(3, 0, SEEK_CUR));
    SHOW(syscall(SYS_read, 3, 8, 1));
    SHOW(readv(3, (struct iovec[]){{text, 1}, {text + 1, 10}}, 2));
    puts(text);
    SHOW(isatty(3));
    SHOW(syscall(SYS_close_range, 4, 20, 0));
    SHOW(read(3, text, 1));

    signal(SIGPIPE, SIG_IGN);
    SHOW(pipe(ends) + close(ends[0]));
    SHOW(write(ends[1], "x", 1));

    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){7, 7}));
    SHOW(dup(0));
    SHOW(pipe(ends));
    SHOW(dup(0));
    SHOW(dup(0));
}
