// Thousands of timer signals land in integer, vector and x87 code, in indirect calls, and in crossings.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static volatile int ticks;
static volatile long double noise = 1;
static volatile unsigned seed = 1;

static unsigned twice(unsigned value) { return value * 2 + 1; }
static unsigned turn(unsigned value) { return value << 7 | value >> 25; }
static unsigned (*volatile steps[])(unsigned) = {twice, turn};

__attribute__((noinline)) static unsigned long work(unsigned value) {
    float lanes[64];
    long double wide = 0;
    for (int lane = 0; lane < 64; lane++) lanes[lane] = lane + value;
    for (int round = 0; round < 200; round++) {
        for (int lane = 0; lane < 64; lane++) lanes[lane] = lanes[lane] * 0.5f + round;
        for (int term = 1; term < 8; term++) wide += 1.0L / (round + term);
    }
    for (int round = 0; round < 500; round++) value = steps[value >> 3 & 1](value) ^ round;
    for (int round = 0; round < 50; round++) value += getppid() < 0;
    for (int lane = 0; lane < 64; lane++) value = value * 31 + (unsigned)(lanes[lane] * 1000);
    return value + (unsigned long)(wide * 1e15L);
}

static void tick(int signal) {
    noise = noise * 1.0001L + work(ticks) % 2;
    ticks++;
}

int main(void) {
    unsigned long expected = work(seed), wrong = 0;
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (ticks < 1500) wrong += work(seed) != expected;
    signal(SIGALRM, SIG_IGN);
    printf("%lu wrong results\n", wrong);
}
