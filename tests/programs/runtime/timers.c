// POSIX timers with each kind of notice, overruns, and timers on processor time.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile int profiled;
static sem_t called;

static void on_profile(int signal) { profiled = 1; }
static void on_expiry(union sigval value) { sem_post(value.sival_ptr); }

static void *idle(void *unused) { return (void *)(long)pause(); }

static timer_t start(clockid_t clock, struct sigevent event, long first, long interval) {
    timer_t timer;
    if (timer_create(clock, &event, &timer)) perror("timer_create");
    timer_settime(timer, 0, &(struct itimerspec){{0, interval}, {first / 1000000000, first % 1000000000}}, NULL);
    return timer;
}

int main(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value = {42}};
    timer_t timer = start(CLOCK_MONOTONIC, event, 1000000, 1000000);
    siginfo_t information;
    do {
        usleep(20000);
        sigwaitinfo(&set, &information);
    } while (information.si_overrun < 5);
    printf("value %d, from a timer %d, overruns agree %d\n", information.si_value.sival_int,
           information.si_code == SI_TIMER, timer_getoverrun(timer) == information.si_overrun);
    timer_delete(timer);

    timer = start(CLOCK_REALTIME, (struct sigevent){.sigev_notify = SIGEV_NONE}, 500000000000, 7);
    struct itimerspec left;
    timer_gettime(timer, &left);
    printf("time left %d, interval %ld\n", left.it_value.tv_sec > 400 && left.it_value.tv_sec < 500, left.it_interval.tv_nsec);
    timer_delete(timer);

    sem_init(&called, 0, 0);
    event = (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_expiry, .sigev_value.sival_ptr = &called};
    timer = start(CLOCK_MONOTONIC, event, 1000000, 1000000);
    for (int round = 0; round < 3; round++) sem_wait(&called);
    timer_delete(timer);
    puts("called on a thread");

    signal(SIGPROF, on_profile);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 30000}}, NULL);
    usleep(60000);
    printf("asleep %d\n", profiled);
    while (!profiled) {}
    puts("busy");

    profiled = 0;
    start(CLOCK_THREAD_CPUTIME_ID, (struct sigevent){.sigev_signo = SIGPROF}, 5000000, 0);
    while (!profiled) {}
    pthread_t thread;
    clockid_t clock;
    pthread_create(&thread, NULL, idle, NULL);
    pthread_getcpuclockid(thread, &clock);
    printf("a new thread's clock %d\n", clock_gettime(clock, &left.it_value));
}
