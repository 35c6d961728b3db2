// Part of <graalvm/llvm/polyglot.h>. Sulong knows the types of variadic arguments at run time, and machine code
// does not, so macros tag each argument where it is written.
#ifndef GRAALVM_LLVM_POLYGLOT_ARGUMENTS_H
#define GRAALVM_LLVM_POLYGLOT_ARGUMENTS_H

#include <stdbool.h>
#include <stdint.h>

// Laid out as stockade_value of <stockade/packed.h>, with its tags.
typedef struct {
    int64_t tag, bits;
} __polyglot_argument;

typedef struct {
    const __polyglot_argument *values;
    uint64_t count;
} __polyglot_list;

static inline __polyglot_argument __polyglot_tagged(int64_t tag, int64_t bits) {
    __polyglot_argument argument = {tag, bits};
    return argument;
}

static inline __polyglot_argument __polyglot_integer(int64_t integer) { return __polyglot_tagged(1, integer); }
static inline __polyglot_argument __polyglot_bool(bool truth) { return __polyglot_tagged(2, truth); }

static inline __polyglot_argument __polyglot_real(double real) {
    int64_t bits;
    __builtin_memcpy(&bits, &real, sizeof bits);
    return __polyglot_tagged(3, bits);
}

static inline __polyglot_argument __polyglot_pointer(const void *pointer) {
    return __polyglot_tagged(4, (intptr_t)pointer);
}

// A `char *` can also be null, or a handle.
static inline __polyglot_argument __polyglot_text(const char *text) {
    return __polyglot_tagged((uint32_t)(uintptr_t)text <= 0x1000 ? 4 : 8, (intptr_t)text);
}

#ifdef __cplusplus
extern "C++" {
template <class T> inline __polyglot_argument __polyglot_box(T value) {
    if constexpr (__is_same(T, bool)) return __polyglot_bool(value);
    else if constexpr (__is_floating_point(T)) return __polyglot_real((double)value);
    else if constexpr (__is_integral(T) || __is_enum(T)) return __polyglot_integer((int64_t)value);
    else if constexpr (__is_same(T, char *) || __is_same(T, const char *)) return __polyglot_text(value);
    else return __polyglot_pointer((const void *)value);
}

template <uint64_t count> struct __polyglot_array {
    __polyglot_argument values[count + 1];
    operator __polyglot_list() const { return {values, count}; }
};

template <class... T> inline __polyglot_array<sizeof...(T)> __polyglot_box_all(T... values) {
    return {{__polyglot_box(values)...}};
}
}

#define __POLYGLOT_ARGUMENTS(...) __polyglot_box_all(__VA_ARGS__)
#else
#define __POLYGLOT_INTEGERS(type) signed type: __polyglot_integer, unsigned type: __polyglot_integer
#define __polyglot_box(value)                                                                                \
    _Generic((value), bool: __polyglot_bool, char: __polyglot_integer, __POLYGLOT_INTEGERS(char),            \
             __POLYGLOT_INTEGERS(short), __POLYGLOT_INTEGERS(int), __POLYGLOT_INTEGERS(long),                \
             __POLYGLOT_INTEGERS(long long), float: __polyglot_real, double: __polyglot_real,                \
             long double: __polyglot_real, char *: __polyglot_text, const char *: __polyglot_text,           \
             default: __polyglot_pointer)(value)

#define __POLYGLOT_EACH12(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH11(__VA_ARGS__))
#define __POLYGLOT_EACH11(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH10(__VA_ARGS__))
#define __POLYGLOT_EACH10(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH9(__VA_ARGS__))
#define __POLYGLOT_EACH9(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH8(__VA_ARGS__))
#define __POLYGLOT_EACH8(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH7(__VA_ARGS__))
#define __POLYGLOT_EACH7(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH6(__VA_ARGS__))
#define __POLYGLOT_EACH6(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH5(__VA_ARGS__))
#define __POLYGLOT_EACH5(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH4(__VA_ARGS__))
#define __POLYGLOT_EACH4(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH3(__VA_ARGS__))
#define __POLYGLOT_EACH3(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH2(__VA_ARGS__))
#define __POLYGLOT_EACH2(first, ...) __polyglot_box(first), __VA_OPT__(__POLYGLOT_EACH1(__VA_ARGS__))
#define __POLYGLOT_EACH1(last) __polyglot_box(last),

#define __POLYGLOT_ARRAY(...) ((const __polyglot_argument[]){__VA_OPT__(__POLYGLOT_EACH12(__VA_ARGS__)){0, 0}})
#define __POLYGLOT_ARGUMENTS(...)                                                                            \
    ((__polyglot_list){__POLYGLOT_ARRAY(__VA_ARGS__), sizeof __POLYGLOT_ARRAY(__VA_ARGS__) / sizeof(__polyglot_argument) - 1})
#endif

#endif
