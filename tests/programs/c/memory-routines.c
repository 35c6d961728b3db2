// The copying, filling, comparing and searching routines, at each small size and alignment and at a page's
// end.
//@ flags: -fno-builtin

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { ROOM = 16384 };

static unsigned char model[ROOM];
static int faults;

static void expect(int holds, const char *name, int size, int gap) {
    if (!holds && faults++ < 10) printf("%s is wrong for size %d, gap %d\n", name, size, gap);
}

static int matches(const volatile unsigned char *memory, int from) {
    while (from < ROOM && memory[from] == model[from]) from++;
    return from == ROOM;
}

static void check(unsigned char *memory, int size, int gap) {
    int last = ROOM - size, before = last - gap, from = before - 70;
    volatile unsigned char *expected = model;
    for (int at = from; at < ROOM; at++) memory[at] = expected[at] = 1 + at * 7 % 250;
    memmove(memory + before, memory + last, size);
    for (int at = 0; at < size; at++) expected[before + at] = expected[last + at];
    expect(matches(memory, from), "memmove down", size, gap);
    memmove(memory + last, memory + before, size);
    for (int at = size; at-- > 0;) expected[last + at] = expected[before + at];
    expect(matches(memory, from), "memmove up", size, gap);
    memset(memory + before, 'x', size);
    for (int at = 0; at < size; at++) expected[before + at] = 'x';
    expect(matches(memory, from), "memset", size, gap);
    char *text = (char *)memory + last - 1, *copy = (char *)memory + gap;
    memset(text, 'a', size), text[size] = 0;
    memcpy(copy, text, size + 1);
    expect(strlen(text) == size && strnlen(text, size / 2) == size / 2, "strlen", size, gap);
    expect(!strcmp(text, copy) && !memcmp(text, copy, size + 1), "equal comparison", size, gap);
    expect(!strchr(text, 'b') && !memchr(text, 'b', size + 1), "failing search", size, gap);
    if (size == 0) return;
    text[size - 1] = (char)200;
    expect(strcmp(text, copy) > 0 && memcmp(copy, text, size) < 0 && !strncmp(text, copy, size - 1),
           "comparison", size, gap);
    expect(strchr(text, 200) == text + size - 1 && memchr(text, 200, size) == strrchr(text, 200), "search",
           size, gap);
}

int main(void) {
    unsigned char *memory =
        mmap(NULL, ROOM + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory + ROOM, 4096, PROT_NONE)) return 1;
    for (int size = 0; size < 7000; size += size < 530 ? 1 : 397)
        for (int gap = 0; gap < 140; gap += gap < 3 ? 1 : 13) check(memory, size, gap);
    printf("%d faults\n", faults);
}
