// The older signal interfaces. glibc's headers pick System V's signal() under a strict -std=.
// Headers: glibc
#include <signal.h>
#include <stddef.h>

sighandler_t __sysv_signal(int signal, sighandler_t handler) {
    struct sigaction before, action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_NODEFER};
    return sigaction(signal, &action, &before) ? SIG_ERR : before.sa_handler;
}

static int change_mask(int how, int mask) {
    sigset_t before, set = {{(unsigned)mask}};
    return sigprocmask(how, &set, &before) ? -1 : (int)before.__val[0];
}

int sigblock(int mask) { return change_mask(SIG_BLOCK, mask); }

int sigsetmask(int mask) { return change_mask(SIG_SETMASK, mask); }

int siggetmask(void) { return change_mask(SIG_BLOCK, 0); }
