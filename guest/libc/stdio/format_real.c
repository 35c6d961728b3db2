// printf's floating-point conversions: exact, in the current rounding mode, with integers only.
#include <fenv.h>

#include "format.h"

// The number 0.DIGITS times ten to the `point`. Digits before the first and after the last are zeros.
struct decimal {
    char *digits;
    long count, point;
};

// Least significant limb first.
struct big {
    uint32_t *limbs;
    int count;
};

// Whether to round away from zero. `half` is the first bit dropped, and `rest` tells of any beyond.
static bool rounds_up(bool negative, bool odd, bool half, bool rest) {
    switch (fegetround()) {
    case FE_TONEAREST: return half && (rest || odd);
    case FE_UPWARD: return !negative && (half || rest);
    case FE_DOWNWARD: return negative && (half || rest);
    default: return false;
    }
}

static void multiply(struct big *number, uint32_t factor) {
    uint64_t carry = 0;
    for (int index = 0; index < number->count; index++, carry >>= 32)
        number->limbs[index] = carry += (uint64_t)number->limbs[index] * factor;
    if (carry) number->limbs[number->count++] = carry;
}

static uint32_t divide_by_billion(struct big *number) {
    uint64_t rest = 0;
    for (int index = number->count; index-- > 0; rest %= 1000000000)
        number->limbs[index] = (rest = rest << 32 | number->limbs[index]) / 1000000000;
    number->count -= !number->limbs[number->count - 1];
    return rest;
}

// Writes the digits of value times ten to the `places`, cut to an integer, backwards from `end`.
static char *scaled_digits(char *end, uint32_t *limbs, struct real value, int places) {
    static const uint32_t powers_of_five[] = {
        1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125};
    struct big number = {limbs, 2};
    limbs[0] = value.mantissa;
    limbs[1] = value.mantissa >> 32;
    for (int left = places; left > 0; left -= 13) multiply(&number, powers_of_five[left < 13 ? left : 13]);
    int shift = value.exponent + places;
    for (; shift >= 31; shift -= 31) multiply(&number, 1u << 31);
    // To shift right, shift left up to a whole number of limbs and drop those.
    multiply(&number, 1u << (shift & 31));
    int dropped = -(shift >> 5) < number.count ? -(shift >> 5) : number.count;
    number = (struct big){limbs + dropped, number.count - dropped};

    while (number.count > 2) {
        char *digits = __format_decimal(end, divide_by_billion(&number));
        for (end -= 9; digits > end;) *--digits = '0';
    }
    uint64_t rest = 0;
    while (number.count > 0) rest = rest << 32 | number.limbs[--number.count];
    return __format_decimal(end, rest);
}

// Keeps the first `kept` digits. `inexact` says that nonzero ones follow those given.
static void round_to(struct decimal *number, long kept, bool inexact, bool negative) {
    if (kept >= number->count) return;
    char *digits = number->digits, next = digits[kept];
    bool rest = inexact || (next != '0' && next != '5');
    for (long index = kept + 1; index < number->count; index++) rest |= digits[index] != '0';
    number->count = kept;
    if (!rounds_up(negative, kept > 0 && digits[kept - 1] & 1, next >= '5', rest)) return;
    while (number->count > 0 && digits[number->count - 1] == '9') number->count--;
    if (number->count > 0)
        digits[number->count - 1]++;
    else
        *digits = '1', number->count = 1, number->point++;
}

static void put_digits(struct sink *sink, struct decimal number, long from, long to) {
    long first = from < 0 ? 0 : from, last = to < number.count ? to : number.count;
    if (first >= last) return repeat(sink, '0', to - from);
    repeat(sink, '0', first - from);
    put(sink, number.digits + first, last - first);
    repeat(sink, '0', to - last);
}

static char *exponent_text(char *end, char letter, int exponent, int least_digits) {
    char *text = __format_decimal(end, exponent < 0 ? -exponent : exponent);
    while (end - text < least_digits) *--text = '0';
    *--text = exponent < 0 ? '-' : '+';
    *--text = letter;
    return text;
}

static void put_number(struct sink *sink, struct field field, bool negative, const char *base,
                       struct decimal number, long places, const char *exponent, long exponent_size) {
    long whole = number.point > 0 ? number.point : 1;
    bool has_point = places > 0 || field.flags & ALTERNATE;
    long padding =
        open_field(sink, field, sign_of(field, negative), base, whole + has_point + places + exponent_size);
    put_digits(sink, number, number.point - whole, number.point);
    if (has_point) put(sink, ".", 1);
    put_digits(sink, number, number.point, number.point + places);
    put(sink, exponent, exponent_size);
    repeat(sink, ' ', padding);
}

static void format_hexadecimal(struct sink *sink, struct field field, struct real value) {
    bool lower = field.conversion == 'a';
    int count = value.is_long ? 15 : 13, exponent = value.mantissa ? value.exponent + 4 * count : 0;
    uint64_t bits = value.mantissa;
    if (field.precision < 0) {
        for (; count > 0 && bits % 16 == 0; count--) bits /= 16;
    } else if (field.precision < count) {
        int dropped = 4 * (count - field.precision);
        uint64_t rest = bits << (64 - dropped);
        bits >>= dropped;
        bits += rounds_up(value.negative, bits & 1, rest >> 63, rest << 1);
        count = field.precision;
        if (bits >> 4 * count == 16) bits /= 16, exponent += 4;
    }
    char digits[16], buffer[8], *end = buffer + sizeof buffer;
    for (int index = count; index >= 0; index--, bits /= 16)
        digits[index] = (lower ? "0123456789abcdef" : "0123456789ABCDEF")[bits % 16];
    char *text = exponent_text(end, lower ? 'p' : 'P', exponent, 1);
    put_number(sink, field, value.negative, lower ? "0x" : "0X", (struct decimal){digits, count + 1, 1},
               field.precision > count ? field.precision : count, text, end - text);
}

static void format_decimal(struct sink *sink, struct field field, struct real value) {
    char style = field.conversion | 32;
    long places = field.precision < 0 ? 6 : field.precision;
    long significant = style == 'e' ? places + 1 : places ? places : 1;
    // With an odd mantissa, the exact value has -exponent places.
    int zeros = value.mantissa ? __builtin_ctzll(value.mantissa) : 0;
    value.mantissa >>= zeros;
    value.exponent = value.mantissa ? value.exponent + zeros : 0;
    long exact = value.exponent < 0 ? -value.exponent : 0;
    // At most the exponent of the first digit; the factor is log10(2) times 2^32.
    long magnitude = ((value.exponent + 63 - __builtin_clzll(value.mantissa | 1)) * 1292913986L >> 32) - 1;
    long computed = style == 'f' ? places + 1 : significant - magnitude;
    computed = computed < 0 ? 0 : computed < exact ? computed : exact;

    uint32_t limbs[(computed * 7 / 3 + (exact ? 0 : value.exponent)) / 32 + 5];
    char digits[10 * (sizeof limbs / sizeof *limbs)], *end = digits + sizeof digits;
    struct decimal number = {scaled_digits(end, limbs, value, computed)};
    if (number.digits == end) *--number.digits = '0';
    number.count = end - number.digits;
    number.point = number.count - computed;
    round_to(&number, style == 'f' ? number.point + places : significant, computed < exact, value.negative);

    int exponent = number.point - 1;
    bool scientific = style == 'e' || (style == 'g' && (exponent < -4 || exponent >= significant));
    if (scientific) number.point = 1;
    if (style == 'g') {
        while (number.count > 0 && number.digits[number.count - 1] == '0') number.count--;
        places = (field.flags & ALTERNATE ? significant : number.count) - number.point;
        if (places < 0) places = 0;
    }
    char buffer[8], *text = end = buffer + sizeof buffer;
    if (scientific) text = exponent_text(end, field.conversion & 32 ? 'e' : 'E', exponent, 2);
    put_number(sink, field, value.negative, "", number, places, text, end - text);
}

void __format_real(struct sink *sink, struct field field, struct real value) {
    if (value.kind != FINITE) {
        const char *names = value.kind == INFINITE ? "INFinf" : "NANnan";
        put_field(sink, field, sign_of(field, value.negative), field.conversion & 32 ? names + 3 : names, 3);
    } else if ((field.conversion | 32) == 'a') {
        format_hexadecimal(sink, field, value);
    } else {
        format_decimal(sink, field, value);
    }
}
