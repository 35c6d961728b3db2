// A few megabytes of stack through deep recursion, huge and over-aligned frames, alloca, looped VLAs and a
// sized thread stack.
//@ levels: 0 2
//@ bitcode

#include <alloca.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
static volatile unsigned canary[64] = {[0] = 0xfeed, [63] = 0xbeef};

__attribute__((noinline)) static unsigned touch(volatile unsigned char *p, size_t n) {
    unsigned sum = 0;
    for (size_t i = 0; i < n; i += 509) p[i] = (unsigned char)(i / 509 + n);
    for (size_t i = 0; i < n; i += 509) sum += p[i];
    return sum;
}

static unsigned down(unsigned n);

__attribute__((noinline)) static unsigned across(unsigned n) {
    volatile unsigned keep = n;
    unsigned r = n ? down(n - 1) : 1;
    return r * 31 + keep;
}

__attribute__((noinline)) static unsigned down(unsigned n) {
    volatile unsigned keep = ~n;
    unsigned r = n ? across(n - 1) : 2;
    return r ^ keep;
}

__attribute__((noinline)) static unsigned huge_frame(void) {
    unsigned char block[3 << 20];
    return touch(block, sizeof block);
}

__attribute__((noinline)) static unsigned aligned_frame(size_t n) {
    _Alignas(4096) unsigned char block[5000];
    unsigned char *extra = alloca(n);
    volatile uintptr_t at = (uintptr_t)block;
    return (unsigned)(at % 4096) * 1000000 + touch(block, sizeof block) + touch(extra, n);
}

struct slab {
    unsigned char b[200000];
};

__attribute__((noinline)) struct slab by_value(struct slab s) {
    s.b[199999]++;
    return s;
}

static void *worker(void *out) {
    *(unsigned *)out = huge_frame() + down(20000);
    return NULL;
}

int main(void) {
    printf("recursion %u\n", down(50000));
    printf("huge frame %u\n", huge_frame());
    volatile size_t size = 1 << 20;
    printf("aligned frame %u\n", aligned_frame(size));
    unsigned total = 0;
    for (size_t i = 0; i < 400; i++) {
        unsigned char v[size / 4 + i];
        total += touch(v, sizeof v);
    }
    printf("arrays released each lap %u\n", total);
    static struct slab s;
    memset(&s, 5, sizeof s);
    struct slab t = by_value(by_value(s));
    printf("by value %d %d\n", s.b[199999], t.b[199999]);
    pthread_attr_t attr;
    pthread_t thread;
    unsigned result = 0;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 6 << 20);
    if (pthread_create(&thread, &attr, worker, &result) || pthread_join(thread, NULL)) return 1;
    printf("thread %u, globals intact %x %x\n", result, canary[0], canary[63]);
    return 0;
}
