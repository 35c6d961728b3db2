// Byte vectors as wide as the processor's. The sources here are compiled once for each level.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512BW__)
#define WIDTH 64
#elif defined(__AVX2__)
#define WIDTH 32
#else
#define WIDTH 16
#endif

#define PAGE 4096
// Without this, clang splits the widest vectors in two.
#define VECTORIZED __attribute__((min_vector_width(WIDTH * 8)))
#define INLINE static inline __attribute__((always_inline)) VECTORIZED
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

// A type of `size` bytes with any alignment.
#define BYTES(size) unsigned char __attribute__((vector_size(size), aligned(1)))

typedef BYTES(WIDTH) vector;
// One bit for each byte of a vector.
typedef uint64_t mask;

INLINE vector load(const void *address) { return *(const vector *)address; }

INLINE vector splat(int byte) { return (vector){0} + (unsigned char)byte; }

INLINE vector least(vector left, vector right) { return __builtin_elementwise_min(left, right); }

#define BITS(comparison)                                                                                     \
    (mask) __builtin_bit_cast(                                                                               \
        unsigned _BitInt(WIDTH),                                                                             \
        __builtin_convertvector(comparison, bool __attribute__((ext_vector_type(WIDTH)))))

INLINE mask equal(vector left, vector right) { return BITS(left == right); }

INLINE mask different(vector left, vector right) { return BITS(left != right); }

INLINE mask zeros(vector bytes) { return equal(bytes, splat(0)); }

// Most strings are short, and a wide load would wait for a cache line that they do not reach.
#define NARROW 16
typedef BYTES(NARROW) narrow_vector;

INLINE narrow_vector load_narrow(const void *address) { return *(const narrow_vector *)address; }

INLINE mask narrow_bits(narrow_vector comparison) {
    return __builtin_ia32_pmovmskb128((char __attribute__((vector_size(NARROW))))comparison);
}

INLINE size_t first(mask bits) { return __builtin_ctzll(bits); }

INLINE size_t last(mask bits) { return 63 - __builtin_clzll(bits); }

// The lowest `count` bits, for a count from 1 to 64.
INLINE mask lowest(size_t count) { return (mask)-1 >> (64 - count); }

// How many bytes from `address` on are readable if the first is.
INLINE size_t room_in_page(const void *address) { return PAGE - (uintptr_t)address % PAGE; }

INLINE const char *align_down(const char *address, size_t alignment) {
    return (const char *)((uintptr_t)address & -alignment);
}
