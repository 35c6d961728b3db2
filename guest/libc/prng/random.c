// rand, random and their reentrant forms, with glibc's sequences: an additive feedback generator whose
// table is seeded by Lehmer's.
// Headers: glibc
// Replaces: prng/rand.c prng/rand_r.c
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

// musl's lock, which costs nothing until there is a second thread.
void __lock(volatile int *lock), __unlock(volatile int *lock);

enum { KINDS = 5 };

static const struct {
    unsigned short bytes, degree, separation;
} kinds[KINDS] = {{8, 0, 0}, {32, 7, 3}, {64, 15, 1}, {128, 31, 3}, {256, 63, 1}};

static int32_t default_table[32];
static struct random_data shared;
static volatile int lock;

int random_r(struct random_data *restrict data, int32_t *restrict result) {
    if (data->rand_deg == 0) {
        *result = *data->state = (*data->state * 1103515245u + 12345) & INT32_MAX;
        return 0;
    }
    uint32_t sum = *data->fptr = (uint32_t)*data->fptr + *data->rptr;
    if (++data->fptr == data->end_ptr) data->fptr = data->state;
    if (++data->rptr == data->end_ptr) data->rptr = data->state;
    *result = sum >> 1;
    return 0;
}

static void set_position(struct random_data *data, int rear) {
    data->rptr = data->state + rear;
    data->fptr = data->state + (data->rand_deg ? (rear + data->rand_sep) % data->rand_deg : 0);
}

int srandom_r(unsigned seed, struct random_data *data) {
    int32_t word = *data->state = seed ? seed : 1;
    for (int index = 1; index < data->rand_deg; index++) {
        long next = 16807L * (word % 127773) - 2836L * (word / 127773);
        data->state[index] = word = next < 0 ? next + INT32_MAX : next;
    }
    set_position(data, 0);
    for (int round = 0; round < 10 * data->rand_deg; round++) random_r(data, &word);
    return 0;
}

// The word before the table lets setstate go on where it was left.
static void remember(struct random_data *data) {
    if (data->state) data->state[-1] = KINDS * (data->rptr - data->state) + data->rand_type;
}

static void adopt(struct random_data *data, char *buffer, int kind) {
    remember(data);
    int32_t *table = (int32_t *)buffer + 1;
    *data = (struct random_data){.state = table,
                                 .end_ptr = table + kinds[kind].degree,
                                 .rand_type = kind,
                                 .rand_deg = kinds[kind].degree,
                                 .rand_sep = kinds[kind].separation};
}

int initstate_r(unsigned seed, char *restrict buffer, size_t size, struct random_data *restrict data) {
    int kind = KINDS - 1;
    while (kind >= 0 && size < kinds[kind].bytes) kind--;
    if (kind < 0) return errno = EINVAL, -1;
    adopt(data, buffer, kind);
    srandom_r(seed, data);
    remember(data);
    return 0;
}

int setstate_r(char *restrict buffer, struct random_data *restrict data) {
    remember(data);
    int32_t saved = *(int32_t *)buffer;
    if (saved < 0) return errno = EINVAL, -1;
    adopt(data, buffer, saved % KINDS);
    set_position(data, saved / KINDS);
    return 0;
}

// Locks the shared generator, and returns its buffer.
static char *enter(void) {
    __lock(&lock);
    if (!shared.state) initstate_r(1, (char *)default_table, sizeof default_table, &shared);
    return (char *)(shared.state - 1);
}

long random(void) {
    int32_t result;
    enter();
    random_r(&shared, &result);
    __unlock(&lock);
    return result;
}

void srandom(unsigned seed) {
    enter();
    srandom_r(seed, &shared);
    __unlock(&lock);
}

char *initstate(unsigned seed, char *buffer, size_t size) {
    char *before = enter();
    if (initstate_r(seed, buffer, size, &shared)) before = NULL;
    __unlock(&lock);
    return before;
}

char *setstate(char *buffer) {
    char *before = enter();
    if (setstate_r(buffer, &shared)) before = NULL;
    __unlock(&lock);
    return before;
}

int rand(void) { return random(); }

void srand(unsigned seed) { srandom(seed); }

int rand_r(unsigned *seed) {
    unsigned result = 0;
    for (int step = 0; step < 3; step++) {
        *seed = *seed * 1103515245 + 12345;
        result = result << 10 ^ (*seed >> 16) % (step ? 1024 : 2048);
    }
    return result;
}
