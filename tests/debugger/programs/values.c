#include <stdbool.h>
#include <stdint.h>

typedef struct {
    short x, y;
} point;

struct packet {
    unsigned kind : 3;
    int delta : 5;
    union {
        uint32_t word;
        float real;
    };
    point corners[2];
    enum { IDLE, BUSY = 7 } state;
};

struct large {
    long a, b, c;
};

long counter = -9000000000;

static int show(struct large big, long double precise, int length, int d, int e, int f, int g, int h, int spilled) {
    static int calls = 11;
    int squares[length];
    for (int i = 0; i < length; i++) squares[i] = i * i;
    struct packet packet = {5, -7, {.real = 1.5f}, {{1, -2}, {3, 4}}, BUSY}, *pointer = &packet;
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    uint64_t huge = UINT64_MAX;
    __int128 wide = (__int128)1 << 100;
    bool flag = true;
    char letter = 'q', word[] = "word";
    int shadowed = 1;
    {
        int shadowed = 2;
        return big.a + precise + d + e + f + g + h + spilled + calls++ + squares[0] + pointer->kind + // [stop]
               grid[0][0] + huge + wide + flag + letter + word[0] + shadowed;
    }
    return shadowed;
}

int main(void) {
    show((struct large){7, 8, counter}, 2.25L, 4, 1, 2, 3, 4, 5, 66);
}
