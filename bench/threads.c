// Two threads build and free trees, and add to a shared table under locks.

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { JOBS = 8000, BUCKETS = 64 };

struct tree {
    struct tree *left, *right;
    unsigned value;
};

static struct {
    _Alignas(64) pthread_mutex_t lock;
    unsigned long total;
} buckets[BUCKETS];

static atomic_int next_job;
static _Thread_local unsigned state;

static struct tree *grow(int depth) {
    if (depth == 0) return NULL;
    struct tree *tree = malloc(sizeof *tree);
    for (int round = 0; round < 16; round++) state = (state ^ state >> 15) * 1664525 + 1013904223;
    tree->value = state;
    tree->left = grow(depth - 1);
    tree->right = grow(depth - 1);
    return tree;
}

static unsigned long fell(struct tree *tree) {
    if (!tree) return 0;
    unsigned long sum = tree->value + fell(tree->left) + fell(tree->right);
    if (tree->value % 32 == 0) {
        unsigned bucket = tree->value / 32 % BUCKETS;
        pthread_mutex_lock(&buckets[bucket].lock);
        buckets[bucket].total += sum;
        pthread_mutex_unlock(&buckets[bucket].lock);
    }
    free(tree);
    return sum;
}

static void *work(void *unused) {
    for (int job; (job = next_job++) < JOBS;) {
        state = job;
        fell(grow(12));
    }
    return unused;
}

int main(void) {
    for (int at = 0; at < BUCKETS; at++) pthread_mutex_init(&buckets[at].lock, NULL);
    pthread_t threads[2];
    for (int at = 0; at < 2; at++)
        if (pthread_create(&threads[at], NULL, work, NULL)) return 1;
    for (int at = 0; at < 2; at++) pthread_join(threads[at], NULL);
    unsigned long checksum = 0;
    for (int at = 0; at < BUCKETS; at++) checksum = checksum * 31 + buckets[at].total;
    printf("%lu\n", checksum);
}
