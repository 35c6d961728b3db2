// Interpreter dispatch by guaranteed tail calls, computed goto and label differences, for millions of steps
// in constant stack.
//@ levels: 0 2
//@ bitcode

#include <stdint.h>
#include <stdio.h>

enum { MIX, SPIN, LOOP, HALT };

static volatile unsigned char source[] = {MIX, SPIN, MIX, LOOP, HALT};
static unsigned char code[5];
#define DO_MIX acc = acc * 6364136223846793005u + left
#define DO_SPIN                                                                                              \
    acc = acc << 7 | acc >> 57;                                                                              \
    f += 0.25
typedef uint64_t Op(const unsigned char *pc, uint64_t acc, uint64_t left, double f, long a, long b, long c,
                    long on_stack);
static Op mix, spin, loop, halt;
static Op *const ops[] = {mix, spin, loop, halt};
#define OP(name)                                                                                             \
    static uint64_t name(const unsigned char *pc, uint64_t acc, uint64_t left, double f, long a, long b,     \
                         long c, long on_stack)
#define NEXT(to) __attribute__((musttail)) return ops[*(to)]((to), acc, left, f, b, c, on_stack, a)

OP(mix) {
    DO_MIX;
    NEXT(pc + 1);
}

OP(spin) {
    DO_SPIN;
    NEXT(pc + 1);
}

OP(loop) {
    pc = --left ? code : pc + 1;
    NEXT(pc);
}

OP(halt) {
    (void)pc;
    printf("rotated arguments %ld %ld %ld %ld\n", a, b, c, on_stack);
    return acc + left + (uint64_t)f;
}

static uint64_t by_address(uint64_t left) {
    static void *const labels[] = {&&m, &&s, &&l, &&h};
    void *threaded[5], **pc = threaded;
    uint64_t acc = 1;
    double f = 0;
    for (int i = 0; i < 5; i++) threaded[i] = labels[code[i]];
    goto **pc;
m:
    DO_MIX;
    goto * * ++pc;
s:
    DO_SPIN;
    goto * * ++pc;
l:
    pc = --left ? threaded : pc + 1;
    goto **pc;
h:
    return acc + (uint64_t)f;
}

static uint64_t by_offset(uint64_t left) {
    static const int offsets[] = {&&m - &&m, &&s - &&m, &&l - &&m, &&h - &&m};
    const unsigned char *pc = code;
    uint64_t acc = 1;
    double f = 0;
    goto *(&&m + offsets[*pc]);
m:
    DO_MIX;
    goto *(&&m + offsets[*++pc]);
s:
    DO_SPIN;
    goto *(&&m + offsets[*++pc]);
l:
    pc = --left ? code : pc + 1;
    goto *(&&m + offsets[*pc]);
h:
    return acc + (uint64_t)f;
}

int main(void) {
    for (int i = 0; i < 5; i++) code[i] = source[i];
    printf("tail calls %016llx\n", (unsigned long long)ops[code[0]](code, 1, 1000000, 0, 1, 2, 3, 4));
    printf("addresses  %016llx\n", (unsigned long long)by_address(1000000));
    printf("offsets    %016llx\n", (unsigned long long)by_offset(1000000));
    return 0;
}
