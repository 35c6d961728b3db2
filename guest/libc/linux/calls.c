// The system calls that glibc wraps and musl does not, or not alike.
// Headers: glibc
// Replaces: sched/sched_getscheduler.c sched/sched_getparam.c linux/sbrk.c linux/brk.c
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The program break moves within addresses that are set aside on first use.
enum { BREAK_ROOM = 1 << 30, PAGE = 4096 };

static char *break_start;
static size_t break_size;

static size_t whole_pages(size_t size) { return (size + PAGE - 1) / PAGE * PAGE; }

static void *reserve(void *address, size_t size) {
    return mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

void *sbrk(intptr_t increment) {
    if (!break_start) {
        void *start = reserve(NULL, BREAK_ROOM);
        if (start == MAP_FAILED) return MAP_FAILED;
        break_start = start;
    }
    size_t size = break_size + increment, mapped = whole_pages(break_size), needed = whole_pages(size);
    if (size > BREAK_ROOM) return errno = ENOMEM, MAP_FAILED;
    if (needed > mapped && mprotect(break_start + mapped, needed - mapped, PROT_READ | PROT_WRITE))
        return MAP_FAILED;
    if (needed < mapped && reserve(break_start + needed, mapped - needed) == MAP_FAILED) return MAP_FAILED;
    break_size = size;
    return break_start + size - increment;
}

int brk(void *end) { return sbrk((char *)end - (char *)sbrk(0)) == MAP_FAILED ? -1 : 0; }

int close_range(unsigned first, unsigned last, int flags) {
    return syscall(SYS_close_range, first, last, flags);
}

void closefrom(int first) { close_range(first < 0 ? 0 : first, -1, 0); }

int getcpu(unsigned *processor, unsigned *node) { return syscall(SYS_getcpu, processor, node, NULL); }

ssize_t getdents64(int folder, void *buffer, size_t size) {
    return syscall(SYS_getdents64, folder, buffer, size);
}

int sched_getscheduler(pid_t process) { return syscall(SYS_sched_getscheduler, process); }

int sched_getparam(pid_t process, struct sched_param *result) {
    return syscall(SYS_sched_getparam, process, result);
}

int tgkill(pid_t process, pid_t thread, int signal) { return syscall(SYS_tgkill, process, thread, signal); }

int renameat2(int old_folder, const char *old, int new_folder, const char *new, unsigned flags) {
    return syscall(SYS_renameat2, old_folder, old, new_folder, new, flags);
}

int epoll_pwait2(int epoll, struct epoll_event *events, int count, const struct timespec *timeout,
                 const sigset_t *mask) {
    return syscall(SYS_epoll_pwait2, epoll, events, count, timeout, mask, _NSIG / 8);
}

int execveat(int folder, const char *path, char *const arguments[], char *const environment[], int flags) {
    return syscall(SYS_execveat, folder, path, arguments, environment, flags);
}
