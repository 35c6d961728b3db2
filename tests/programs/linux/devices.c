// The devices, files in memory, clocks and randomness, none of which needs a grant.
//@ stdin: typed
#define _GNU_SOURCE
#include "show.h"
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static char bytes[100000], zeroes[sizeof bytes];

static long nanoseconds(clockid_t clock) {
    struct timespec now;
    return clock_gettime(clock, &now) ? -1 : now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(void) {
    struct stat status;
    SHOW(read(open("/dev/null", O_RDONLY), bytes, 1));
    SHOW(write(open("/dev/null", O_WRONLY | O_CREAT | O_TRUNC, 0666), bytes, 9));
    SHOW(write(open("/dev/null", O_RDONLY), bytes, 1));
    SHOW(write(open("/dev/full", O_WRONLY), bytes, 1));
    SHOW(stat("/dev/null", &status) + S_ISCHR(status.st_mode));
    SHOW(access("/dev/../dev/null", R_OK | W_OK));
    SHOW(read(open("/dev/urandom", O_RDONLY), bytes, sizeof bytes));
    SHOW(memcmp(bytes + sizeof bytes - 32, zeroes, 32) != 0);
    SHOW(read(open("/dev/zero", O_RDONLY), bytes, sizeof bytes));
    SHOW(memcmp(bytes, zeroes, sizeof bytes));
    SHOW(read(open("/dev/stdin", O_RDONLY), bytes, 5));
    puts(bytes);
    SHOW(getrandom(bytes, 64, 0));
    SHOW(memcmp(bytes + 32, zeroes, 32) != 0);

    int memory = memfd_create("memory", MFD_ALLOW_SEALING);
    SHOW(ftruncate(memory, 4096));
    strcpy(mmap(0, 4096, PROT_WRITE, MAP_SHARED, memory, 0), "mapped");
    SHOW(read(memory, bytes, 7));
    puts(bytes);
    SHOW(fcntl(memory, F_ADD_SEALS, F_SEAL_GROW));
    SHOW(ftruncate(memory, 8192));

    struct timeval day;
    long start = nanoseconds(CLOCK_MONOTONIC);
    SHOW(nanosleep(&(struct timespec){0, 3000000}, 0));
    SHOW(nanoseconds(CLOCK_MONOTONIC) - start >= 3000000);
    SHOW(nanosleep(&(struct timespec){0, 1000000000}, 0));
    SHOW(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){1, 0}, 0));
    SHOW(gettimeofday(&day, 0) + (day.tv_sec > 1700000000 && time(0) >= day.tv_sec - 1));
    SHOW(nanoseconds(CLOCK_THREAD_CPUTIME_ID) > 0 && clock() > 0);
    SHOW(nanoseconds(99));
}
