// AVX-512 scatters, gathers, compression and mask registers, by intrinsics and by the vectoriser.
//@ requires: avx512bw
//@ flags: -mavx512f -mavx512bw
//@ levels: 0 2
//@ bitcode

#include <immintrin.h>
#include <stdio.h>
static volatile int step = 3;

static void show(const char *name, const int *lanes) {
    printf("%s", name);
    for (int lane = 0; lane < 16; lane++) printf(" %d", lanes[lane]);
    puts("");
}

__attribute__((noinline)) __m512i tenth(__m512i a, __m512i b, __m512i c, __m512i d, __m512i e, __m512i f,
                                        __m512i g, __m512i h, __m512i i, __m512i j) {
    return a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ _mm512_sub_epi32(j, i);
}

__attribute__((noinline)) void permute(int *restrict to, int *const *restrict from, const int *restrict order,
                                       int count) {
#pragma clang loop vectorize(enable)
    for (int at = 0; at < count; at++)
        if (order[at] >= 0) to[order[at]] = *from[at];
}

int main(void) {
    int source[16], result[16] = {0}, order[16], *pointers[16];
    for (int at = 0; at < 16; at++)
        source[at] = 100 + at, order[at] = at * step % 16, pointers[at] = &source[15 - at];
    __m512i values = _mm512_loadu_si512(source), indices = _mm512_loadu_si512(order);
    __mmask16 low = _mm512_cmplt_epi32_mask(indices, _mm512_set1_epi32(9));
    _mm512_mask_i32scatter_epi32(result, low, indices, values, 4);
    show("scatter", result);
    _mm512_mask_compressstoreu_epi32(result, low, _mm512_i32gather_epi32(indices, source, 4));
    show("compress", result);
    _mm512_storeu_si512(result, _mm512_maskz_expandloadu_epi32(_knot_mask16(low), source));
    show("expand", result);
    _mm512_mask_cvtepi32_storeu_epi8(result, low, values);
    _mm512_mask_storeu_epi8(result + 8, 0x11 * step, indices);
    show("narrow", result);
    _mm512_storeu_si512(
        result, tenth(values, values, values, values, values, values, values, values, indices, values));
    show("arguments", result);
    permute(result, pointers, order, 13 + step);
    show("loop", result);
}
