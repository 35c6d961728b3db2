// The routines that LLVM calls and Zig's compiler-rt lacks.
#include <fenv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

float __extendbfsf2(__bf16 value) {
    return __builtin_bit_cast(float, (uint32_t)__builtin_bit_cast(uint16_t, value) << 16);
}

__bf16 __truncsfbf2(float value) {
    uint32_t bits = __builtin_bit_cast(uint32_t, value);
    bits = value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
    return __builtin_bit_cast(__bf16, (uint16_t)(bits >> 16));
}

// Rounding twice is harmless if the first step picks the odd neighbour whenever it is inexact.
#define TRUNCATE(name, type)                                                                                 \
    __bf16 name(type value) {                                                                                \
        float near = value;                                                                                  \
        uint32_t bits = __builtin_bit_cast(uint32_t, near);                                                  \
        if (near != value && value == value) bits = (bits - (value < 0 ? near < value : near > value)) | 1;  \
        return __truncsfbf2(__builtin_bit_cast(float, bits));                                                \
    }

TRUNCATE(__truncdfbf2, double)
TRUNCATE(__truncxfbf2, long double)
TRUNCATE(__trunctfbf2, __float128)

bool is_lock_free(size_t size, const volatile void *object) __asm__("__atomic_is_lock_free");

bool is_lock_free(size_t size, const volatile void *object) {
    return size <= 8 && !(size & (size - 1)) && !((uintptr_t)object & (size - 1));
}

void __atomic_feraiseexcept(int exceptions) { feraiseexcept(exceptions); }
