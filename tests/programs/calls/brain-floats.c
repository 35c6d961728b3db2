// Brain floats keep eight bits of precision. Debian 12's libgcc cannot link this natively.
//@ levels: 0 2
//@ sandbox-only

#include <stdio.h>
static volatile float three = 3;

__attribute__((noinline)) __bf16 sum(__bf16 a, __bf16 b, __bf16 c, __bf16 d, __bf16 e, __bf16 f, __bf16 g,
                                     __bf16 h, __bf16 i, __bf16 j) {
    return a + b + c + d + e + f + g + h + i * j;
}

int main(void) {
    printf("%g\n", (double)sum(1, 2, 3, 4, 5, 6, 7, 8, 0.5, three));
    printf("%a %a\n", (double)(__bf16)(1 / three), (double)(__bf16)(-1.0 / three));
}
