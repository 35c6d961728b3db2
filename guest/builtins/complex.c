// Complex multiplication and division, with the infinities of C's Annex G. Zig's versions return
// `long double` results in the wrong place.

#define IS_NAN __builtin_isnan
#define IS_INFINITE __builtin_isinf
#define IS_FINITE __builtin_isfinite
#define MAGNITUDE(x) ((x) < 0 ? -(x) : (x))
#define WITH_SIGN(value, x) (__builtin_signbit(x) ? -(value) : (value))
// An infinite part becomes a signed one, and any other part a signed zero.
#define DIRECTION(x) (x = WITH_SIGN((__typeof(x))!!IS_INFINITE(x), x))
#define CLEAR_NAN(x) (x = IS_NAN(x) ? WITH_SIGN((__typeof(x))0, x) : x)

#define MULTIPLY(name, type)                                                                                 \
    type _Complex name(type a, type b, type c, type d) {                                                     \
        type real = a * c - b * d, imaginary = a * d + b * c, infinity = __builtin_inf();                    \
        if (!IS_NAN(real) || !IS_NAN(imaginary)) return __builtin_complex(real, imaginary);                  \
        int left = IS_INFINITE(a) || IS_INFINITE(b), right = IS_INFINITE(c) || IS_INFINITE(d);               \
        int overflow = IS_INFINITE(a * c) || IS_INFINITE(b * d) || IS_INFINITE(a * d) || IS_INFINITE(b * c); \
        if (!left && !right && !overflow) return __builtin_complex(real, imaginary);                         \
        if (left) DIRECTION(a), DIRECTION(b);                                                                \
        if (right) DIRECTION(c), DIRECTION(d);                                                               \
        CLEAR_NAN(a), CLEAR_NAN(b), CLEAR_NAN(c), CLEAR_NAN(d);                                              \
        return __builtin_complex(infinity * (a * c - b * d), infinity * (a * d + b * c));                    \
    }

// Smith's method, which rounds like libgcc. `scale` keeps operands near the ends of the range from
// overflowing or losing digits on the way.
#define DIVIDE(name, type, smallest, largest, epsilon)                                                       \
    type _Complex name(type a, type b, type c, type d) {                                                     \
        type divisor = MAGNITUDE(c) < MAGNITUDE(d) ? MAGNITUDE(d) : MAGNITUDE(c);                            \
        type dividend = MAGNITUDE(a) < MAGNITUDE(b) ? MAGNITUDE(b) : MAGNITUDE(a), scale = 1;                \
        if (divisor >= largest / 2)                                                                          \
            scale = 0.5;                                                                                     \
        else if (divisor < epsilon && dividend < largest * epsilon)                                          \
            scale = 1 / epsilon;                                                                             \
        else if ((MAGNITUDE(a) < smallest || MAGNITUDE(b) < smallest) &&                                     \
                 dividend < largest / 2 * epsilon && divisor < largest / 2 * epsilon)                        \
            scale = 1 / epsilon;                                                                             \
        a *= scale, b *= scale, c *= scale, d *= scale;                                                      \
        type real, imaginary, infinity = __builtin_inf();                                                    \
        if (MAGNITUDE(c) < MAGNITUDE(d)) {                                                                   \
            type ratio = c / d, sum = c * ratio + d;                                                         \
            int normal = MAGNITUDE(ratio) > smallest;                                                        \
            real = ((normal ? a * ratio : c * (a / d)) + b) / sum;                                           \
            imaginary = ((normal ? b * ratio : c * (b / d)) - a) / sum;                                      \
        } else {                                                                                             \
            type ratio = d / c, sum = d * ratio + c;                                                         \
            int normal = MAGNITUDE(ratio) > smallest;                                                        \
            real = ((normal ? b * ratio : d * (b / c)) + a) / sum;                                           \
            imaginary = (b - (normal ? a * ratio : d * (a / c))) / sum;                                      \
        }                                                                                                    \
        if (!IS_NAN(real) || !IS_NAN(imaginary)) return __builtin_complex(real, imaginary);                  \
        if (c == 0 && d == 0 && (!IS_NAN(a) || !IS_NAN(b)))                                                  \
            return __builtin_complex(WITH_SIGN(infinity, c) * a, WITH_SIGN(infinity, c) * b);                \
        if ((IS_INFINITE(a) || IS_INFINITE(b)) && IS_FINITE(c) && IS_FINITE(d))                              \
            DIRECTION(a), DIRECTION(b), scale = infinity;                                                    \
        else if ((IS_INFINITE(c) || IS_INFINITE(d)) && IS_FINITE(a) && IS_FINITE(b))                         \
            DIRECTION(c), DIRECTION(d), scale = 0;                                                           \
        else                                                                                                 \
            return __builtin_complex(real, imaginary);                                                       \
        return __builtin_complex(scale * (a * c + b * d), scale * (b * c - a * d));                          \
    }

MULTIPLY(__mulsc3, float)
MULTIPLY(__muldc3, double)
MULTIPLY(__mulxc3, long double)
MULTIPLY(__multc3, __float128)
DIVIDE(__divdc3, double, __DBL_MIN__, __DBL_MAX__, __DBL_EPSILON__)
DIVIDE(__divxc3, long double, __LDBL_MIN__, __LDBL_MAX__, __LDBL_EPSILON__)
DIVIDE(__divtc3, __float128, 0x1p-16382Q, 0x1.ffffffffffffffffffffffffffffp16383Q, 0x1p-112Q)

float _Complex __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }

_Float16 _Complex __mulhc3(_Float16 a, _Float16 b, _Float16 c, _Float16 d) { return __mulsc3(a, b, c, d); }

_Float16 _Complex __divhc3(_Float16 a, _Float16 b, _Float16 c, _Float16 d) { return __divsc3(a, b, c, d); }
