// Timer signals that interrupt a busy loop, a blocking read and a sleep, with and without restarting.
//@ levels: 0 2
//@ bitcode

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
static volatile sig_atomic_t ticks, feed = -1;

static void tick(int s) {
    int saved = errno;
    (void)s;
    if (++ticks == 3 && feed >= 0 && write(feed, "k", 1) != 1) _exit(3);
    errno = saved;
}

static void every(long usec, int flags) {
    struct sigaction sa = {.sa_handler = tick, .sa_flags = flags};
    struct itimerval t = {{0, usec}, {0, usec}};
    sigemptyset(&sa.sa_mask);
    if (usec) {
        ticks = 0;
        sigaction(SIGALRM, &sa, NULL);
    }
    setitimer(ITIMER_REAL, &t, NULL);
}

int main(void) {
    unsigned before = alarm(1000), left = alarm(0);
    printf("alarm: none before %d, time left %d\n", before == 0, left > 900 && left <= 1000);
    unsigned long laps = 0, sum = 0;
    double half = 0;
    every(2000, 0);
    do {
        laps++;
        sum += 3;
        half += 0.5;
    } while (ticks < 3);
    every(0, 0);
    printf("busy loop stopped, registers intact %d\n", sum == 3 * laps && half * 2 == (double)laps);
    int p[2];
    char c = '?';
    if (pipe(p)) return 1;
    every(5000, 0);
    long n = read(p[0], &c, 1);
    int why = errno;
    every(0, 0);
    printf("read %ld interrupted %d\n", n, why == EINTR);
    feed = p[1];
    every(5000, SA_RESTART);
    n = read(p[0], &c, 1);
    every(0, 0);
    printf("restarted read %ld %c\n", n, c);
    feed = -1;
    struct timespec want = {100, 0}, rest = {0, 0};
    every(5000, SA_RESTART);
    n = nanosleep(&want, &rest);
    why = errno;
    every(0, 0);
    printf("sleep %ld interrupted %d remainder %d\n", n, why == EINTR, rest.tv_sec > 50);
    every(5000, 0);
    n = pause();
    why = errno;
    every(0, 0);
    printf("pause %ld %d\n", n, why == EINTR);
    return 0;
}
