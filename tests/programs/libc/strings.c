// The vector string functions agree with glibc at every size and alignment, next to unmapped pages.
// The tests of the other processor levels include this file.
//@ flags: -fno-builtin
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/mman.h>

#include "parts/digest.h"

enum { SIZE = 8192 };

static char *fenced(void) {
    char *start = mmap(NULL, SIZE + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + 4096, SIZE, PROT_READ | PROT_WRITE);
    return start + 4096;
}

// At either fence, across the seam between the pages, or anywhere.
static char *place(char *area, size_t size) {
    size_t room = SIZE - size, slack = next_random() % 70;
    switch (next_random() % 5) {
    case 0: return area + room;
    case 1: return area + room - slack;
    case 2: return area + slack % 2 * slack;
    case 3: return area + 4096 - slack;
    default: return area + next_random() % room;
    }
}

static void absorb_place(const void *found, const char *start) {
    absorb(found ? (const char *)found - start : -1);
}

static void absorb_area(const char *area) {
    for (int index = 0; index < SIZE / 8; index++) absorb(((const uint64_t *)area)[index]);
}

int main(void) {
    char *left = fenced(), *right = fenced();
    for (int round = 0; round < 30000; round++) {
        size_t length = next_random() % (round % 3 ? 140 : 1500), limit = next_random() % (length + 80);
        char *a = place(left, length + 1), *b = place(right, length + 1);
        int alphabet = round % 2 ? 3 : 255, byte = next_random() % 256;
        for (size_t index = 0; index < length; index++) a[index] = b[index] = 1 + next_random() % alphabet;
        a[length] = b[length] = 0;
        if (length && round % 4) b[next_random() % length] = byte;
        absorb(strlen(a) + 7 * strnlen(a, limit) + strnlen(b, SIZE_MAX));
        absorb_place(strchr(a, byte), a);
        absorb_place(strchrnul(a, byte + 256), a);
        absorb_place(strrchr(a, byte), a);
        absorb_place(memchr(a, byte, length), a);
        absorb_place(memchr(a, 0, SIZE_MAX), a);
        absorb_place(memrchr(a, byte, length), a);
        absorb_place(rawmemchr(b, 0), b);
        absorb(strcmp(a, b));
        absorb(strncmp(b, a, limit));
        absorb(strncmp(a, b, SIZE_MAX));
        absorb(memcmp(a, b, length + 1));
        absorb(strcasecmp(a, b) + 1000 * strncasecmp(a, b, limit));
        absorb(strspn(a, b + length - length % 9) +
               2000 * strcspn(a, b + length - length % 80 / (round % 8 + 1)));
        absorb(!bcmp(a, b, length));
        size_t tail = next_random() % (length + 1) % (round % 5 ? 12 : 400);
        absorb_place(strstr(a, b + length - tail), a);
        absorb_place(memmem(a, length, b + (length - tail) / 2, tail), a);
    }
    report("reading");

    for (int index = 0; index < SIZE; index++) left[index] = right[index] = index * 7 % 251 + 1;
    for (int round = 0; round < 6000; round++) {
        size_t size = round % 3 ? round / 3 % 600 : next_random() % 3000;
        char *to = place(left, size + 1), *from = place(right, size + 1),
             *near = to + next_random() % 600 - 300;
        if (near < left || near + size > left + SIZE) near = to;
        absorb_place(memcpy(to, from, size), left);
        absorb_place(memmove(near, to, size), left);
        absorb_area(left);
        from[size] = 0;
        absorb_place(round % 2 ? stpcpy(to, from) : stpncpy(to, from + size / 2, size), left);
        from[size] = round % 255 + 1;
        absorb_place(memset(place(left, size), round, size), left);
        absorb_area(left);
    }
    report("writing");

    size_t huge = 30 << 20;
    char *source = malloc(huge), *target = malloc(huge);
    for (size_t index = 0; index < huge; index += 61) source[index] = index;
    memcpy(target + 3, source + 1, huge - 5);
    memmove(source, source + 1, huge - 5);
    printf("huge copies agree: %d\n", memcmp(target + 3, source, huge - 5) == 0);
    memset(source, 'a', 4 << 20);
    source[4 << 20] = 0;
    char *needle = strndup(source, 1 << 20);
    needle[1 << 19] = 'b';
    printf("a hostile needle is not found: %d\n", strstr(source, needle) == NULL);
}
