// musl's system calls take the one path to the host. There is no vDSO.
#define __SYSCALL_LL_E(x) (x)
#define __SYSCALL_LL_O(x) (x)
#define IPC_64 0

long __stockade_syscall(long number, long a, long b, long c, long d, long e, long f);

static inline long __syscall6(long number, long a, long b, long c, long d, long e, long f) {
    return __stockade_syscall(number, a, b, c, d, e, f);
}

static inline long __syscall5(long number, long a, long b, long c, long d, long e) {
    return __syscall6(number, a, b, c, d, e, 0);
}

static inline long __syscall4(long number, long a, long b, long c, long d) {
    return __syscall5(number, a, b, c, d, 0);
}

static inline long __syscall3(long number, long a, long b, long c) { return __syscall4(number, a, b, c, 0); }

static inline long __syscall2(long number, long a, long b) { return __syscall3(number, a, b, 0); }

static inline long __syscall1(long number, long a) { return __syscall2(number, a, 0); }

static inline long __syscall0(long number) { return __syscall1(number, 0); }
