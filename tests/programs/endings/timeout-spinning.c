// Blocking every signal does not keep the deadline away.
//@ options: --timeout 200ms
//@ status: 124
//@ stderr: time
//@ sandbox-only

#include <signal.h>
#include <stddef.h>

int main(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (;;) continue;
}
