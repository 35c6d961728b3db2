// Variable-length arrays, alloca, over-aligned locals and the frame's address.
//@ levels: 0 2
//@ bitcode

#include <alloca.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define APART __attribute__((noinline))
static volatile int size = 1000;

APART static uintptr_t address(void *volatile pointer) { return (uintptr_t)pointer; }

APART static long trace(int count, int matrix[count][count]) {
    long sum = 0;
    for (int at = 0; at < count; at++) sum += matrix[at][at];
    return sum;
}

APART static long eight(long a, long b, long c, long d, long e, long f, long g, long h) {
    return a + b + c + d + e + f + g * h;
}

APART static int frames_descend(int depth, uintptr_t above) {
    char local;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0), near = address(&local);
    int is_sound = frame < above && (frame > near ? frame - near : near - frame) < 4096;
    return (depth == 0 || frames_descend(depth - 1, frame)) & is_sound & (address(&local) == near);
}

int main(void) {
    long sum = 0;
    // Together these arrays are far larger than the stack, so each must be freed in its turn.
    for (int round = 0; round < 3000; round++) {
        int count = size / 20 + round % 3, matrix[count][count];
        for (int at = 0; at < count; at++) matrix[at][at] = round;
        sum += trace(count, matrix) + sizeof matrix;
    }
    printf("%ld\n", sum);
    char *blocks[4];
    for (int at = 0; at < 4; at++) {
        blocks[at] = memset(alloca(size + at), 'a' + at, size + at);
        sum = eight(1, 2, 3, 4, 5, 6, size, sum % 1000);
    }
    printf("%c%c%c%c %ld\n", blocks[0][999], blocks[1][0], blocks[2][1001], blocks[3][0], sum);
    _Alignas(4096) char page[10];
    void *line = __builtin_alloca_with_align(size, 512 * 8);
    printf("%lu %lu %lu\n", address(page) % 4096, address(line) % 512, address(blocks[1]) % 16);
    printf("%d\n", frames_descend(50, UINTPTR_MAX));
}
