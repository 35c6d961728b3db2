// Builtins that become LLVM intrinsics or calls into the compiler's support library.
//@ levels: 0 2
//@ bitcode

#include <limits.h>
#include <stdio.h>
#include <string.h>
static volatile unsigned long bits = 0x00f0123456789a00;
static volatile int count = 37;
static volatile double real = 2.5;
typedef short shorts __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(32)));

__attribute__((noinline)) static void jump_back(void **buffer) { __builtin_longjmp(buffer, 1); }

__attribute__((noinline)) static int has_caller(void) { return __builtin_return_address(0) != NULL; }

static void announce(int *value) { printf("cleanup %d\n", *value); }

int main(void) {
    printf("%d %d %d %d %d\n", __builtin_clzl(bits), __builtin_ctzl(bits), __builtin_popcountl(bits),
           __builtin_parityl(bits), __builtin_clrsbl(bits));
    printf("%lx %lx %lx\n", __builtin_bswap64(bits), __builtin_bitreverse64(bits),
           __builtin_rotateleft64(bits, count));
    int sum;
    unsigned long carry, total = __builtin_addcl(bits, -1, 1, &carry);
    printf("%d %lx %lu\n", __builtin_add_overflow(INT_MAX, count, &sum), total, carry);
    printf("%g %g %g\n", __builtin_powi(real, count % 5), (double)__builtin_powil(real, -count % 5),
           __builtin_roundeven(real));
    printf("%d %d %.0Lf\n", __builtin_isnormal(real), __builtin_fpclassify(0, 1, 2, 3, 4, real * 1e-310),
           (long double)(bits << 8));
    shorts near_limit = {32760, -32760, 5}, step = {count, -count, count};
    shorts saturated = __builtin_elementwise_add_sat(near_limit, step);
    printf("%d %d %d\n", saturated[0], saturated[1], __builtin_reduce_xor(saturated));
    doubles waves = __builtin_elementwise_sin((doubles){real, 1, 2, real * 2});
    printf("%.10f %.10f %g\n", waves[0], waves[3], __builtin_elementwise_maximum(real, -real));
    char text[200] = "overlapping moves keep every byte";
    __builtin_prefetch(text + bits);
    memmove(text + 3, text, count);
    __builtin_memcpy_inline(text + 100, text, 64);
    __builtin_memset_inline(text + 100, '-', 3);
    printf("%s %d %d\n", text + 100, memcmp(text + 3, text + 103, 24), has_caller());
    printf("%d\n", __builtin_readcyclecounter() != 0);
    __attribute__((cleanup(announce))) int guarded = count;
    void *buffer[5];
    if (__builtin_setjmp(buffer) == 0) jump_back(buffer);
    puts("back");
}
