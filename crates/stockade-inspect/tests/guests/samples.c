// Types, functions, macros and values of C.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define ANSWER 42
#define NEGATIVE (-ANSWER - 1)
#define MASK (~0u >> 4)
#define WIDE UINT64_C(0xffffffffffffffff)
#define FLAG(bit) (1 << (bit))
#define FLAGS (FLAG(0) | FLAG(GREEN))
#define RATIO (1 / 4.0f + 0x1p-1)
#define SPELL(word) #word
#define SPELL_VALUE(word) SPELL(word)
#define VERSION "v\x31\n" SPELL_VALUE(ANSWER)
#define LETTER '\377'
#define NARROW ((uint8_t)300)
#define CHOICE (sizeof(struct point) > 8 ? -1 : 0u)
#define TRANSIENT ((void *)-1)
#define CALLS rand()
#define ITSELF (ITSELF + 1)
#define UNDEFINED (1 / 0)
#define GONE 1
#undef GONE

enum colour { RED, GREEN = 5, BLUE = -2 };
enum rights { READ = 1, WRITE = 2, RUN = 4 };
struct point {
    int x;
    double y;
};
struct __attribute__((packed)) packed {
    char tag;
    int count : 5;
    unsigned wide : 30;
    long after;
};
struct node {
    struct node *next;
    union {
        short number;
        unsigned char bytes[2];
    };
};
typedef int (*comparison)(const void *, const void *);
typedef float vector __attribute__((vector_size(16)));

int tick(const char *text, unsigned count);

struct point origin = {-1, 2.5};
struct packed packed = {'p', -3, 1u << 29, 7};
struct node ring = {&ring, {258}};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
enum colour colour = BLUE;
enum rights rights = READ | RUN;
long double tenth = 0.1L;
_Complex double turn = 1.0 - 2.0i;
unsigned __int128 huge = -1;
vector lanes = {1, 2, 3, 4.5f};
char word[8] = "a\033\377\"";
const char *const greeting = "héllo";
int *inside = &grid[1][1];
int *wild = (int *)0x7ff00000;
int (*table[2])(const char *, unsigned) = {tick};
int *on_heap;
FILE *stream;
_Thread_local short depth = 3;

struct point scale(struct point point, int factor) { return (struct point){point.x * factor, point.y}; }
int resize(struct point point, int factor) __attribute__((alias("forward")));
int forward(struct point point, int factor) { return tick("", point.x + factor) + depth; }
void (*choose(comparison compare, int (*rows)[3], ...))(int) { return compare(rows, rows) ? exit : NULL; }
void prepare(void) { on_heap = malloc(sizeof *on_heap); }
