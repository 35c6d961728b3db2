// SSE and MMX intrinsics that touch memory or control state in ways of their own.
//@ requires: sse4.2
//@ flags: -msse4.2
//@ levels: 0 2
//@ bitcode

#include <immintrin.h>
#include <stdio.h>
static volatile float half = 2.5f;

int main(void) {
    _Alignas(16) char text[32] = "................";
    __m128i letters = _mm_lddqu_si128((const __m128i *)"-abcdefghijklmnop");
    _mm_maskmoveu_si128(letters, _mm_set1_epi16((short)0x8000), text);
    puts(text);
    _mm_stream_si128((__m128i *)text, letters);
    _mm_stream_si32((int *)text, 0x21212121);
    _mm_sfence(), _mm_clflush(text), _mm_mfence(), _mm_lfence(), _mm_pause();
    printf("%s %d\n", text,
           _mm_cmpistri(letters, _mm_stream_load_si128((__m128i *)text), _SIDD_CMP_EQUAL_ANY));
    printf("%x\n", _mm_crc32_u32(0, *(volatile unsigned *)text));
    unsigned control = _mm_getcsr();
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    printf("%d ", _mm_cvtss_si32(_mm_set_ss(half)));
    _mm_setcsr(control);
    printf("%d\n", _mm_cvtss_si32(_mm_set_ss(half)));
    int sum = _mm_cvtsi64_si32(_mm_adds_pu8(_mm_set1_pi8(100), _mm_cvtsi32_si64(*(volatile int *)text)));
    _mm_empty();
    printf("%x\n", sum);
}
