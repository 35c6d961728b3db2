// x86 SIMD intrinsics in target-attributed functions chosen by run-time CPU detection, against scalar
// results.
//@ levels: 0 2
//@ bitcode

#include <cpuid.h>
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
static const char digits[] = "0123456789abcdef";

static void hex_plain(const uint8_t *p, char *o) {
    for (int i = 0; i < 16; i++) o[i] = digits[p[i] & 15];
}

__attribute__((target("ssse3"))) static void hex_fast(const uint8_t *p, char *o) {
    __m128i low = _mm_and_si128(_mm_loadu_si128((const __m128i *)p), _mm_set1_epi8(15));
    _mm_storeu_si128((__m128i *)o, _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)digits), low));
}

static uint32_t crc_plain(const uint8_t *p, int n) {
    uint32_t c = ~0u;
    while (n--) {
        c ^= *p++;
        for (int k = 0; k < 8; k++) c = c >> 1 ^ (c & 1 ? 0x82f63b78u : 0);
    }
    return ~c;
}

__attribute__((target("sse4.2"))) static uint32_t crc_fast(const uint8_t *p, int n) {
    uint64_t c = ~0u, w;
    for (; n >= 8; n -= 8, p += 8) {
        memcpy(&w, p, 8);
        c = _mm_crc32_u64(c, w);
    }
    while (n--) c = _mm_crc32_u8((uint32_t)c, *p++);
    return ~(uint32_t)c;
}

static void pick_plain(const int *t, const int *at, int *o) {
    for (int i = 0; i < 8; i++)
        if (at[i] < 0) o[i] = t[at[i]];
}

__attribute__((target("avx2"))) static void pick_fast(const int *t, const int *at, int *o) {
    __m256i index = _mm256_loadu_si256((const __m256i *)at);
    _mm256_maskstore_epi32(o, index, _mm256_i32gather_epi32(t, index, 4));
}

int main(void) {
    uint8_t data[77];
    int table[64], at[8] = {-32, 5, -1, 31, -17, 0, -9, -2}, x[8] = {0}, y[8] = {0};
    volatile int seed = 37;
    for (int i = 0; i < 77; i++) data[i] = (uint8_t)(i * seed + 11);
    for (int i = 0; i < 64; i++) table[i] = i * i - seed;
    unsigned a, b, c = 0, d;
    __get_cpuid(1, &a, &b, &c, &d);
    char h1[17] = {0}, h2[17] = {0};
    hex_plain(data + 3, h1);
    (c & bit_SSSE3 ? hex_fast : hex_plain)(data + 3, h2);
    printf("shuffle %s %s\n", h1, h2);
    printf("crc32c %08x %08x\n", crc_plain(data, 77), (c & bit_SSE4_2 ? crc_fast : crc_plain)(data, 77));
    pick_plain(table + 32, at, x);
    (__builtin_cpu_supports("avx2") ? pick_fast : pick_plain)(table + 32, at, y);
    for (int i = 0; i < 8; i++) printf("%d/%d%c", x[i], y[i], i == 7 ? '\n' : ' ');
    __m128i v = _mm_loadu_si128((const __m128i *)(data + 1)),
            w = _mm_loadu_si128((const __m128i *)(data + 40));
    printf("sse2 mask %04x sad %d madd %d pack %08x\n", _mm_movemask_epi8(v),
           _mm_cvtsi128_si32(_mm_sad_epu8(v, w)), _mm_cvtsi128_si32(_mm_madd_epi16(v, w)),
           (unsigned)_mm_cvtsi128_si32(_mm_packus_epi16(v, w)));
    _mm_maskmoveu_si128(_mm_set1_epi8('#'), v, h2);
    _mm_sfence();
    printf("masked store %s\n", h2);
    return 0;
}
