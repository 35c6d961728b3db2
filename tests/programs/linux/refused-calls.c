// What a guest may not do fails with an error code, and what it learns of the machine is its own.
//@ sandbox-only
//@ options: --max-memory 64M
#define _GNU_SOURCE
#include "show.h"
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(void) {
    SHOW(syscall(SYS_fork));
    SHOW(execl("program", "program", NULL));
    SHOW(wait(0));
    SHOW(syscall(SYS_io_uring_setup, 0, 0));
    SHOW(syscall(9999));
    SHOW(syscall(SYS_setuid, getuid() + 1));
    SHOW(clock_gettime(~1u << 3 | 2, &(struct timespec){0}));
    SHOW(prlimit(1, RLIMIT_NOFILE, 0, &(struct rlimit){0}));
    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){2000, 2000}));

    SHOW(fcntl(1, F_SETOWN, 0));
    SHOW(flock(1, LOCK_EX));
    SHOW(fchmod(1, 0666));
    SHOW(listen(1, 1));

    int pair[2], tcp = socket(AF_INET, SOCK_STREAM, 0);
    char control[CMSG_SPACE(sizeof(int))] = {0};
    SHOW(socket(AF_UNIX, SOCK_STREAM, 0));
    SHOW(socket(AF_NETLINK, SOCK_RAW, 0));
    SHOW(socket(AF_INET, SOCK_RAW, IPPROTO_ICMP));
    SHOW(setsockopt(tcp, IPPROTO_IP, IP_OPTIONS, "\1\1\1\1", 4));
    SHOW(listen(tcp, 1));
    SHOW(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    SHOW(connect(pair[0], (void *)&(struct sockaddr_un){AF_UNIX, "socket"}, sizeof(struct sockaddr_un)));
    SHOW(sendmsg(pair[0], &(struct msghdr){.msg_control = control, .msg_controllen = sizeof control}, 0));

    // Files in memory share one limit.
    int first = memfd_create("first", 0), second = memfd_create("second", 0);
    SHOW(ftruncate(first, 40 << 20));
    SHOW(pwrite(second, "x", 1, 40 << 20));
    SHOW(close(first));
    SHOW(pwrite(second, "x", 1, 40 << 20));

    struct utsname names;
    struct sysinfo machine;
    cpu_set_t processors;
    SHOW(uname(&names));
    printf("%s %s %s\n", names.sysname, names.nodename, names.machine);
    SHOW(sysinfo(&machine) + (machine.totalram * machine.mem_unit >> 20));
    SHOW(sched_getaffinity(0, sizeof processors, &processors) + CPU_ISSET(0, &processors));
}
