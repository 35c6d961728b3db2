// AVX2 gathers and masked moves. Lanes that are masked off touch nothing.
//@ requires: avx2
//@ flags: -mavx2
//@ levels: 0 2
//@ bitcode

#include <immintrin.h>
#include <stdio.h>
static int table[64];
static volatile int step = 3;

static void show(const char *name, __m256i vector) {
    int lanes[8];
    _mm256_storeu_si256((__m256i *)lanes, vector);
    printf("%s", name);
    for (int lane = 0; lane < 8; lane++) printf(" %d", lanes[lane]);
    puts("");
}

int main(void) {
    int local[64];
    for (int at = 0; at < 64; at++) table[at] = at * step, local[at] = -at;
    __m256i indices =
        _mm256_mullo_epi32(_mm256_setr_epi32(-4, -3, -2, -1, 0, 1, 2, 3), _mm256_set1_epi32(step));
    __m256i negative = _mm256_cmpgt_epi32(_mm256_setzero_si256(), indices);
    show("global", _mm256_i32gather_epi32(table + 32, indices, 4));
    show("local", _mm256_i32gather_epi32(local + 32, indices, 8));
    __m256i wild = _mm256_blendv_epi8(_mm256_set1_epi32(0x1f000000), indices, negative);
    show("masked", _mm256_mask_i32gather_epi32(_mm256_set1_epi32(7), table + 32, wild, negative, 4));
    __m256i pointers = _mm256_setr_epi64x((long)&table[5], (long)&local[6], (long)&table[7], (long)&local[8]);
    show("pointers", _mm256_zextsi128_si256(_mm256_i64gather_epi32(NULL, pointers, 1)));
    _mm256_maskstore_epi32(local + 2, negative, indices);
    show("stored", _mm256_loadu_si256((__m256i *)local));
    show("loaded", _mm256_maskload_epi32(table + 60, negative));
}
