// Masks, flags, queued signals, waiting for signals, and the alternate stack.
//@ levels: 0 2
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int calls, depth, deepest, values[4], was_blocked, was_on_stack, change_error, rounding;
static char alternate[1 << 16];

static int is_blocked(int signal) {
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, signal);
}

static void change_mask(int how, int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(how, &set, NULL);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGHUP);
    sigaction(signal, &action, NULL);
    calls = deepest = 0;
}

static void record(int signal, siginfo_t *information, void *context) {
    values[calls++] = information->si_value.sival_int;
    was_blocked = is_blocked(signal) && is_blocked(SIGHUP);
}

static void raise_again(int signal, siginfo_t *information, void *context) {
    if (++depth > deepest) deepest = depth;
    if (++calls < 3) raise(signal);
    depth--;
}

static void keep_blocked(int signal, siginfo_t *information, void *context) {
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGUSR2);
    rounding = fegetround();
    fesetround(FE_DOWNWARD);
}

static void look_at_stack(int signal, siginfo_t *information, void *context) {
    stack_t stack;
    sigaltstack(NULL, &stack);
    was_on_stack = stack.ss_flags == SS_ONSTACK && (unsigned long)((char *)&stack - alternate) < sizeof alternate;
    change_error = sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) ? errno : 0;
}

int main(void) {
    handle(SIGUSR1, record, 0);
    change_mask(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    raise(SIGUSR1);
    sigset_t set;
    sigpending(&set);
    printf("blocked: %d calls, pending %d\n", calls, sigismember(&set, SIGUSR1));
    change_mask(SIG_UNBLOCK, SIGUSR1);
    printf("unblocked: %d call, masked inside %d, after %d\n", calls, was_blocked, is_blocked(SIGUSR1));

    handle(SIGRTMIN, record, 0);
    change_mask(SIG_BLOCK, SIGRTMIN);
    for (int value = 7; value < 10; value++) sigqueue(getpid(), SIGRTMIN, (union sigval){value});
    change_mask(SIG_UNBLOCK, SIGRTMIN);
    printf("queued: %d %d %d\n", values[0], values[1], values[2]);

    handle(SIGUSR1, raise_again, 0);
    raise(SIGUSR1);
    printf("deferred: %d calls, %d deep\n", calls, deepest);
    handle(SIGUSR1, raise_again, SA_NODEFER);
    kill(getpid(), SIGUSR1);
    printf("not deferred: %d calls, %d deep\n", calls, deepest);

    handle(SIGWINCH, record, SA_RESETHAND);
    raise(SIGWINCH);
    raise(SIGWINCH);
    printf("reset: %d call\n", calls);

    handle(SIGUSR1, keep_blocked, 0);
    fesetround(FE_UPWARD);
    raise(SIGUSR1);
    printf("mask from the context %d, rounding inside %d, after %d\n", is_blocked(SIGUSR2), rounding == FE_TONEAREST,
           fegetround() == FE_UPWARD);

    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    siginfo_t information;
    int result = sigtimedwait(&set, &information, &(struct timespec){0, 1000000});
    printf("nothing to wait for: %d %d\n", result, errno == EAGAIN);
    kill(getpid(), SIGUSR2);
    result = sigwaitinfo(&set, &information);
    printf("waited: %d, from self %d\n", result == SIGUSR2, information.si_pid == getpid());

    handle(SIGUSR2, record, SA_RESTART);
    sigemptyset(&set);
    raise(SIGUSR2);
    result = sigsuspend(&set);
    printf("suspended: %d %d, %d call, blocked again %d\n", result, errno == EINTR, calls, is_blocked(SIGUSR2));
    raise(SIGUSR2);
    result = ppoll(NULL, 0, NULL, &set);
    printf("polled: %d %d, %d calls, blocked again %d\n", result, errno == EINTR, calls, is_blocked(SIGUSR2));
    raise(SIGUSR2);
    signal(SIGUSR2, SIG_IGN);
    sigpending(&set);
    printf("ignoring discards: %d\n", !sigismember(&set, SIGUSR2));

    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    handle(SIGUSR1, look_at_stack, SA_ONSTACK);
    raise(SIGUSR1);
    printf("alternate stack: %d, fixed while in use %d\n", was_on_stack, change_error == EPERM);
    printf("SIGKILL has no handler: %d\n", signal(SIGKILL, SIG_IGN) == SIG_ERR && errno == EINVAL);
}
