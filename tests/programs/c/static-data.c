// Initialisers with addresses, large and over-aligned variables, and indices that start outside an array.
//@ levels: 0 2
//@ bitcode

#include <stdint.h>
#include <stdio.h>
#include <wchar.h>

struct node {
    const struct node *next;
    const char *name;
};
extern const struct node ring[3];
const struct node ring[3] = {{&ring[1], "zero"}, {&ring[2], &"someone"[4]}, {ring, "two"}};

static struct __attribute__((packed)) {
    char tag;
    const struct node *node;
} volatile unaligned = {1, &ring[2]};

static struct {
    int count;
    short items[];
} flexible = {3, {7, 8, 9}};

static volatile char zeroed[300 << 20];
static volatile int sparse[100000] = {[99999] = 5};
static _Alignas(65536) char aligned[3] = "ab";
static const wchar_t wide[] = L"wide \u00e9";
int small[4] = {10, 20, 30, 40};
static volatile long far = 2000000000, negative = -2;

int main(void) {
    const struct node *node = unaligned.node;
    for (int step = 0; step < 4; step++, node = node->next) printf("%s ", node->name);
    zeroed[sizeof zeroed - 1]++;
    printf("%d %d %d %d\n", flexible.items[flexible.count - 1], zeroed[sizeof zeroed - 1], zeroed[12345],
           sparse[99999]);
    char *volatile place = aligned;
    printf("%lu %zu %x\n", (uintptr_t)place % 65536, wcslen(wide), wide[5]);
    int *volatile end = small + 4;
    printf("%d %d\n", small[far - 1999999999], end[negative]);
}
