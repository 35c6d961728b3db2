// ucontext: many at once, abandoned ones, a shared stack, longjmp between stacks, and pre-emption.
//@ levels: 0 2
//@ bitcode
#undef _FORTIFY_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

enum { COUNT = 2000, SIZE = 32 << 10 };

static ucontext_t outside, inside[COUNT];
static char stacks[COUNT][SIZE];
static jmp_buf there, here;
static volatile long total, current, laps[2], switches;

static void make(int index, char *stack, void (*function)(int)) {
    getcontext(&inside[index]);
    inside[index].uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    inside[index].uc_link = &outside;
    makecontext(&inside[index], (void (*)(void))function, 1, index);
}

static void add_thrice(int index) {
    volatile long own = index;
    for (int round = 0; round < 3; round++) {
        total += own++;
        swapcontext(&inside[index], &outside);
    }
}

static void many(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
    printf("arguments %d %d %d %d %d %d %d %d %d\n", a, b, c, d, e, f, g, h, i);
}

static void jump_about(int index) {
    if (!setjmp(there)) swapcontext(&inside[index], &outside);
    puts("jumped in");
    longjmp(here, 1);
}

static void *resume(void *index) { return (void *)(long)swapcontext(&outside, &inside[(long)index]); }

static void pre_empt(int signal) {
    if (++switches == 20) setcontext(&outside);
    current = !current;
    swapcontext(&inside[!current], &inside[current]);
}

static void spin(int index) {
    sigset_t none;
    sigemptyset(&none);
    laps[index]++;
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (;;) laps[index]++;
}

int main(void) {
    for (int index = 0; index < COUNT; index++) make(index, stacks[index], add_thrice);
    for (int round = 0; round < 4; round++)
        for (int index = 0; index < COUNT; index++) swapcontext(&outside, &inside[index]);
    printf("together %ld\n", total);

    total = 0;
    for (int round = 0; round < 30000; round++) {
        make(1, stacks[0], add_thrice);
        swapcontext(&outside, &inside[1]);
    }
    printf("abandoned %ld\n", total);

    total = 0;
    for (int round = 0; round < 4; round++) {
        for (int index = 1; index < 10; index++) {
            if (round) memcpy(stacks[0], stacks[index], SIZE);
            else make(index, stacks[0], add_thrice);
            swapcontext(&outside, &inside[index]);
            memcpy(stacks[index], stacks[0], SIZE);
        }
    }
    printf("on one stack %ld\n", total);

    make(0, stacks[0], NULL);
    makecontext(&inside[0], (void (*)(void))many, 9, 1, 2, 3, 4, 5, 6, 7, 8, -9);
    swapcontext(&outside, &inside[0]);

    make(0, stacks[0], jump_about);
    swapcontext(&outside, &inside[0]);
    if (!setjmp(here)) longjmp(there, 1);
    puts("jumped out");

    total = 0;
    make(5, stacks[5], add_thrice);
    for (int round = 0; round < 4; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, resume, (void *)5);
        pthread_join(thread, NULL);
    }
    printf("between threads %ld\n", total);

    total = 0;
    getcontext(&outside);
    if (++total < 3) setcontext(&outside);
    printf("again %ld\n", total);

    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    make(0, stacks[0], spin);
    make(1, stacks[1], spin);
    signal(SIGALRM, pre_empt);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    swapcontext(&outside, &inside[0]);
    printf("pre-empted %d %d\n", laps[0] > 0, laps[1] > 0);
}
