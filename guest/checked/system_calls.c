// Checks the buffers of a system call on its way to the host.
// Headers: glibc
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>

#include "checked.h"

long UNCHECKED(__stockade_service_syscall)(long a, long b, long c, long d, long e, long f, double selector);

enum shape { NONE, FIXED, COUNTED, COUNTED_BY_POINTER, STRING, VECTORS, MESSAGE };

// `pointer` and `count` are positions among the arguments.
struct buffer {
    uint8_t shape, action, pointer, count;
    uint16_t size;
};

#define PATH(pointer) {STRING, READ, pointer}
#define ONE(action, pointer, type) {FIXED, action, pointer, 0, sizeof(type)}
#define ARRAY(action, pointer, count, type) {COUNTED, action, pointer, count, sizeof(type)}
#define BYTES(action, pointer) ARRAY(action, pointer, pointer + 1, char)
#define RESULT(pointer) {COUNTED_BY_POINTER, WRITE, pointer, pointer + 1}
#define TIME(action, pointer) ONE(action, pointer, struct timespec)

static const struct buffer CALLS[][2] = {
    [SYS_read] = {BYTES(WRITE, 1)},
    [SYS_pread64] = {BYTES(WRITE, 1)},
    [SYS_getdents64] = {BYTES(WRITE, 1)},
    [SYS_write] = {BYTES(READ, 1)},
    [SYS_pwrite64] = {BYTES(READ, 1)},
    [SYS_readv] = {{VECTORS, WRITE, 1, 2}},
    [SYS_preadv] = {{VECTORS, WRITE, 1, 2}},
    [SYS_preadv2] = {{VECTORS, WRITE, 1, 2}},
    [SYS_writev] = {{VECTORS, READ, 1, 2}},
    [SYS_pwritev] = {{VECTORS, READ, 1, 2}},
    [SYS_pwritev2] = {{VECTORS, READ, 1, 2}},
    [SYS_getrandom] = {BYTES(WRITE, 0)},
    [SYS_getcwd] = {BYTES(WRITE, 0)},
    [SYS_pipe] = {ONE(WRITE, 0, int[2])},
    [SYS_pipe2] = {ONE(WRITE, 0, int[2])},

    [SYS_open] = {PATH(0)},
    [SYS_creat] = {PATH(0)},
    [SYS_access] = {PATH(0)},
    [SYS_chdir] = {PATH(0)},
    [SYS_chmod] = {PATH(0)},
    [SYS_chown] = {PATH(0)},
    [SYS_lchown] = {PATH(0)},
    [SYS_mkdir] = {PATH(0)},
    [SYS_rmdir] = {PATH(0)},
    [SYS_unlink] = {PATH(0)},
    [SYS_truncate] = {PATH(0)},
    [SYS_memfd_create] = {PATH(0)},
    [SYS_openat] = {PATH(1)},
    [SYS_faccessat] = {PATH(1)},
    [SYS_faccessat2] = {PATH(1)},
    [SYS_fchmodat] = {PATH(1)},
    [SYS_fchownat] = {PATH(1)},
    [SYS_mkdirat] = {PATH(1)},
    [SYS_unlinkat] = {PATH(1)},
    [SYS_link] = {PATH(0), PATH(1)},
    [SYS_rename] = {PATH(0), PATH(1)},
    [SYS_symlink] = {PATH(0), PATH(1)},
    [SYS_symlinkat] = {PATH(0), PATH(2)},
    [SYS_linkat] = {PATH(1), PATH(3)},
    [SYS_renameat] = {PATH(1), PATH(3)},
    [SYS_renameat2] = {PATH(1), PATH(3)},
    [SYS_readlink] = {PATH(0), BYTES(WRITE, 1)},
    [SYS_readlinkat] = {PATH(1), BYTES(WRITE, 2)},
    [SYS_utimensat] = {PATH(1), ONE(READ, 2, struct timespec[2])},
    [SYS_stat] = {PATH(0), ONE(WRITE, 1, struct stat)},
    [SYS_lstat] = {PATH(0), ONE(WRITE, 1, struct stat)},
    [SYS_fstat] = {ONE(WRITE, 1, struct stat)},
    [SYS_newfstatat] = {PATH(1), ONE(WRITE, 2, struct stat)},
    [SYS_statx] = {PATH(1), ONE(WRITE, 4, struct statx)},
    [SYS_statfs] = {PATH(0), ONE(WRITE, 1, struct statfs)},
    [SYS_fstatfs] = {ONE(WRITE, 1, struct statfs)},

    [SYS_poll] = {ARRAY(WRITE, 0, 1, struct pollfd)},
    [SYS_ppoll] = {ARRAY(WRITE, 0, 1, struct pollfd), TIME(READ, 2)},
    [SYS_epoll_wait] = {ARRAY(WRITE, 1, 2, struct epoll_event)},
    [SYS_epoll_pwait] = {ARRAY(WRITE, 1, 2, struct epoll_event)},
    [SYS_bind] = {BYTES(READ, 1)},
    [SYS_connect] = {BYTES(READ, 1)},
    [SYS_accept] = {RESULT(1)},
    [SYS_accept4] = {RESULT(1)},
    [SYS_getsockname] = {RESULT(1)},
    [SYS_getpeername] = {RESULT(1)},
    [SYS_getsockopt] = {RESULT(3)},
    [SYS_setsockopt] = {BYTES(READ, 3)},
    [SYS_socketpair] = {ONE(WRITE, 3, int[2])},
    [SYS_sendto] = {BYTES(READ, 1), BYTES(READ, 4)},
    [SYS_recvfrom] = {BYTES(WRITE, 1), RESULT(4)},
    [SYS_sendmsg] = {{MESSAGE, READ, 1}},
    [SYS_recvmsg] = {{MESSAGE, WRITE, 1}},

    [SYS_clock_gettime] = {TIME(WRITE, 1)},
    [SYS_clock_getres] = {TIME(WRITE, 1)},
    [SYS_gettimeofday] = {TIME(WRITE, 0)},
    [SYS_nanosleep] = {TIME(READ, 0)},
    [SYS_clock_nanosleep] = {TIME(READ, 2)},
    [SYS_getrlimit] = {ONE(WRITE, 1, struct rlimit)},
    [SYS_prlimit64] = {ONE(READ, 2, struct rlimit), ONE(WRITE, 3, struct rlimit)},
    [SYS_getrusage] = {ONE(WRITE, 1, struct rusage)},
    [SYS_sysinfo] = {ONE(WRITE, 0, struct sysinfo)},
    [SYS_times] = {ONE(WRITE, 0, struct tms)},
    [SYS_uname] = {ONE(WRITE, 0, struct utsname)},
    [SYS_sched_getaffinity] = {ARRAY(WRITE, 2, 1, char)},
};

// The host answers a bad pointer without a tag, or a count that is negative, with an error.
INLINE bool is_tagged(const void *pointer) { return tag_of((uint64_t)pointer) && (intptr_t)pointer > 0; }

INLINE void check_array(const void *pointer, long count, size_t size, enum action action) {
    if (is_tagged(pointer) && (int)count > 0) check(pointer, (uint32_t)count * size, action);
}

static void check_vectors(const struct iovec *vectors, int count, enum action action) {
    if (count > UIO_MAXIOV) return;
    check_array(vectors, count, sizeof *vectors, READ);
    // libc's own lists have no tag, and are never null.
    for (int index = 0; (uint32_t)(uintptr_t)vectors >= 16 << 20 && index < count; index++)
        check_array(vectors[index].iov_base, vectors[index].iov_len, 1, action);
}

INLINE void check_buffer(struct buffer buffer, const long *arguments) {
    const void *pointer = (const void *)arguments[buffer.pointer];
    long count = arguments[buffer.count];
    if (buffer.shape == VECTORS) return check_vectors(pointer, count, buffer.action);
    if (!is_tagged(pointer)) return;
    switch (buffer.shape) {
    case FIXED: return check(pointer, buffer.size, buffer.action);
    case COUNTED: return check_array(pointer, count, buffer.size, buffer.action);
    case STRING: return check(pointer, strlen(pointer) + 1, READ);
    case COUNTED_BY_POINTER:
        if (!is_tagged((void *)count)) return;
        check((void *)count, sizeof(socklen_t), WRITE);
        return check_array(pointer, *(socklen_t *)count, 1, WRITE);
    case MESSAGE: {
        const struct msghdr *message = pointer;
        check(message, sizeof *message, buffer.action);
        check_array(message->msg_name, message->msg_namelen, 1, buffer.action);
        check_array(message->msg_control, message->msg_controllen, 1, buffer.action);
        return check_vectors(message->msg_iov, message->msg_iovlen, buffer.action);
    }
    }
}

// The low half of the selector's bits is the number of the call.
long __stockade_service_syscall(long a, long b, long c, long d, long e, long f, double selector) {
    uint64_t bits;
    __builtin_memcpy(&bits, &selector, sizeof bits);
    uint32_t number = bits;
    for (int index = 0; number < sizeof CALLS / sizeof *CALLS && index < 2 && CALLS[number][index].shape;
         index++)
        check_buffer(CALLS[number][index], (long[]){a, b, c, d, e, f});
    // Without a frame here, the return from the host is predicted as well as in other programs.
    __attribute__((musttail)) return UNCHECKED(__stockade_service_syscall)(a, b, c, d, e, f, selector);
}
