// Atomics of every size and operation, alone and under contention.
//@ flags: -Wno-atomic-alignment
//@ levels: 0 2
//@ bitcode

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#define ORDER __ATOMIC_SEQ_CST
#define CHECK(type)                                                                                          \
    do {                                                                                                     \
        static type cell = 5;                                                                                \
        type expected = 1;                                                                                   \
        unsigned long sum = __atomic_fetch_add(&cell, 3, ORDER);                                             \
        sum = sum * 3 + __atomic_sub_fetch(&cell, 1, ORDER);                                                 \
        sum = sum * 3 + __atomic_fetch_or(&cell, 0x30, ORDER);                                               \
        sum = sum * 3 + __atomic_fetch_xor(&cell, 0x11, ORDER);                                              \
        sum = sum * 3 + __atomic_fetch_nand(&cell, 0x7e, ORDER);                                             \
        sum = sum * 3 + __atomic_exchange_n(&cell, 2, ORDER);                                                \
        sum = sum * 3 + __atomic_compare_exchange_n(&cell, &expected, 9, 0, ORDER, ORDER);                   \
        sum = sum * 3 + __atomic_compare_exchange_n(&cell, &expected, 1, 0, ORDER, ORDER);                   \
        /* These three have instructions of their own: lock dec, lock bts and lock btr. */                   \
        sum = sum * 3 + (__atomic_fetch_sub(&cell, 1, ORDER) == 1);                                          \
        sum = sum * 3 + !!(__atomic_fetch_or(&cell, 4, ORDER) & 4);                                          \
        sum = sum * 3 + !!(__atomic_fetch_and(&cell, ~((type)1 << bit), ORDER) & (type)1 << bit);            \
        printf("%zu: %lu %lu\n", sizeof(type), sum, (unsigned long)__atomic_load_n(&cell, ORDER));           \
    } while (0)

struct three {
    char bytes[3];
};

struct wide {
    long a, b, c;
};

static volatile int bit = 2;
static atomic_uchar small;
static _Atomic unsigned __int128 large;
static _Atomic double fraction;
static _Atomic struct wide record;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static long guarded;

static void *contend(void *unused) {
    for (int round = 0; round < 20000; round++) {
        small++, large += ((unsigned __int128)1 << 64) + 1, fraction += 0.5;
        struct wide old = record;
        while (!atomic_compare_exchange_weak(&record, &old, ((struct wide){old.a + 1, old.b + 2, old.c + 3})))
            continue;
        while (atomic_flag_test_and_set(&lock)) sched_yield();
        guarded++;
        atomic_flag_clear(&lock);
        atomic_thread_fence(memory_order_seq_cst);
    }
    return unused;
}

int main(void) {
    CHECK(unsigned char);
    CHECK(unsigned short);
    CHECK(unsigned);
    CHECK(unsigned long);
    CHECK(unsigned __int128);
    struct three odd = {"ab"}, next = {"cd"}, previous;
    __atomic_exchange(&odd, &next, &previous, ORDER);
    int highest = 3;
    __atomic_fetch_max(&highest, bit * 4, ORDER);
    printf("%s %s %d\n", previous.bytes, odd.bytes, highest);
    pthread_t other;
    pthread_create(&other, NULL, contend, NULL);
    contend(NULL);
    pthread_join(other, NULL);
    struct wide last = record;
    printf("%d %lu %g %ld %ld\n", small, (unsigned long)(large >> 64), fraction, last.c, guarded);
}
