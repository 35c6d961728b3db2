// Pointers that travel as integers: tags, NaN-boxing, XOR links, byte copies, sentinels and function
// addresses.
//@ levels: 0 2
//@ bitcode

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node {
    uintptr_t link;
    long value;
};
static struct node global = {0, 1};
static _Thread_local struct node per_thread = {0, 2};
static volatile uintptr_t address_in_data = (uintptr_t)&global + sizeof(uintptr_t);

static long negate(long x) { return -x; }

__attribute__((noinline)) void *pass(void *p) {
    void *volatile v = p;
    return v;
}

__attribute__((noinline)) double box(void *p) {
    uint64_t b = 0x7ffc000000000000u | (uintptr_t)p;
    double d;
    memcpy(&d, &b, 8);
    return d;
}

__attribute__((noinline)) void *unbox(double d) {
    uint64_t b;
    memcpy(&b, &d, 8);
    return (void *)(uintptr_t)(b & 0xffffffffffffu);
}

int main(void) {
    struct node local = {0, 3}, *heap = malloc(sizeof *heap);
    if (!heap) return 1;
    heap->value = 4;
    struct node *nodes[] = {&global, &per_thread, &local, heap};
    for (int i = 0; i < 4; i++) {
        volatile uintptr_t tagged = (uintptr_t)nodes[i] | 5 | (uintptr_t)0xab << 56;
        struct node *plain = (struct node *)(tagged & 0x00fffffffffffff8u), *boxed = unbox(box(nodes[i])),
                    *copied, *parsed;
        for (size_t k = 0; k < sizeof copied; k++)
            ((volatile unsigned char *)&copied)[k] = ((unsigned char *)&nodes[i])[k];
        char text[40];
        void *scanned = NULL;
        snprintf(text, sizeof text, "%p", (void *)nodes[i]);
        if (sscanf(text, "%p", &scanned) != 1) return 1;
        parsed = scanned;
        printf("tag %x/%x values %ld %ld %ld %ld equal %d\n", (unsigned)(tagged >> 56),
               (unsigned)(tagged & 7), plain->value, boxed->value, copied->value, parsed->value,
               plain == nodes[i] && boxed == plain && copied == plain && parsed == plain);
        nodes[i]->link = (i ? (uintptr_t)nodes[i - 1] : 0) ^ (i < 3 ? (uintptr_t)nodes[i + 1] : 0);
    }
    printf("xor list backwards:");
    for (uintptr_t at = (uintptr_t)heap, from = 0, next; at; from = at, at = next) {
        printf(" %ld", ((struct node *)at)->value);
        next = ((struct node *)at)->link ^ from;
    }
    printf("\naddress in static data %ld, same as run time %d\n", *(long *)address_in_data,
           (long *)address_in_data == pass(&global.value));
    intptr_t cookies[] = {4, -1, (intptr_t)1 << 32, INTPTR_MIN, 0x123456789abcdef0};
    for (int i = 0; i < 5; i++) {
        void *p = pass((void *)cookies[i]);
        printf("cookie %jx null %d\n", (uintmax_t)(uintptr_t)p, p == NULL);
    }
    volatile uintptr_t scrambled = ~(uintptr_t)negate;
    long (*f)(long) = (long (*)(long))~scrambled;
    void (*volatile erased)(void) = (void (*)(void))labs;
    printf("functions %ld %ld same %d\n", f(9), ((long (*)(long))erased)(-8), f == negate);
    free(heap);
    return 0;
}
