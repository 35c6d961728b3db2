// These take the place of routines in Zig's compiler-rt that get subnormal results wrong.
#include <stdbool.h>

typedef unsigned __int128 bits;

enum { FRACTION_BITS = 112, BIAS = 16383, INFINITE_EXPONENT = 0x7fff };

static const bits sign_bit = (bits)1 << 127, leading_bit = (bits)1 << FRACTION_BITS;
static const bits infinity = (bits)INFINITE_EXPONENT << FRACTION_BITS, quiet_bit = leading_bit / 2;

_Float16 __truncxfhf2(long double value) {
    // The optimiser would merge the two conversions into a call of this function.
    volatile __float128 exact = value;
    return exact;
}

// Leaves the mantissa with its leading bit set, and returns the biased exponent that goes with it.
static int normalize(bits *number) {
    int exponent = *number >> FRACTION_BITS;
    if (exponent)
        *number = (*number & (leading_bit - 1)) | leading_bit;
    else
        for (exponent = 1; *number < leading_bit; exponent--) *number *= 2;
    return exponent;
}

static bits divide_finite(bits rest, bits divisor) {
    int exponent = normalize(&rest) - normalize(&divisor) + BIAS;
    if (rest < divisor) rest *= 2, exponent--;
    if (exponent >= INFINITE_EXPONENT) return infinity;
    // A subnormal result has fewer bits. One more than is kept decides the rounding.
    int count = FRACTION_BITS + 2 + (exponent < 1 ? exponent - 1 : 0);
    bits quotient = 0;
    for (; count > 0; count--, rest *= 2) {
        bool fits = rest >= divisor;
        quotient = 2 * quotient + fits;
        rest -= fits ? divisor : 0;
    }
    quotient = quotient / 2 + (quotient & 1 && (rest || quotient & 2));
    // The leading bit, or a carry out of it, adds to the exponent.
    return quotient + (exponent > 1 ? (bits)(exponent - 1) << FRACTION_BITS : 0);
}

static bits divide(bits dividend, bits divisor) {
    bits sign = (dividend ^ divisor) & sign_bit, left = dividend & ~sign_bit, right = divisor & ~sign_bit;
    if (left > infinity || right > infinity) return (left > infinity ? dividend : divisor) | quiet_bit;
    if (left == right && (left == 0 || left == infinity)) return sign_bit | infinity | quiet_bit;
    if (left == infinity || right == 0) return sign | infinity;
    return left == 0 || right == infinity ? sign : sign | divide_finite(left, right);
}

__float128 __divtf3(__float128 dividend, __float128 divisor) {
    bits quotient = divide(__builtin_bit_cast(bits, dividend), __builtin_bit_cast(bits, divisor));
    return __builtin_bit_cast(__float128, quotient);
}
