// The host's objects, under the names of Sulong's polyglot API. A polyglot value is a handle, or null. The guest
// reaches only what the host lists, and anything else traps. docs/host-objects.md says what differs from Sulong.
#ifndef GRAALVM_LLVM_POLYGLOT_H
#define GRAALVM_LLVM_POLYGLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <graalvm/llvm/polyglot-arguments.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef POLYGLOT_STRICT_MODE
typedef struct __polyglot_value *polyglot_value;
#else
typedef void *polyglot_value;
#endif

// Null if neither the host nor polyglot_export() has given the name a value.
polyglot_value polyglot_import(const char *name);
#define polyglot_export(name, value) __polyglot_export(name, __polyglot_box(value))

// These call what the host offers polyglot_import() under their own names.
polyglot_value polyglot_eval(const char *language, const char *code);
polyglot_value polyglot_eval_file(const char *language, const char *path);
polyglot_value polyglot_java_type(const char *name);

__attribute__((unavailable("use <stdarg.h>, or a packed function"))) polyglot_value polyglot_get_arg(int index);
__attribute__((unavailable("use <stdarg.h>, or a packed function"))) int polyglot_get_arg_count(void);

// These take any pointer, and never trap.
bool polyglot_is_value(const void *value);
bool polyglot_is_null(const void *value);
bool polyglot_is_number(const void *value);
bool polyglot_is_boolean(const void *value);
bool polyglot_is_string(const void *value);
bool polyglot_has_members(const void *value);
bool polyglot_has_member(const void *value, const char *name);
bool polyglot_has_array_elements(const void *value);
bool polyglot_can_execute(const void *value);
bool polyglot_can_instantiate(const void *value);

// Each polyglot_as_NAME() traps unless polyglot_fits_in_NAME().
#define __POLYGLOT_NUMBERS(each)                                                                             \
    each(int8_t, i8, 7) each(int16_t, i16, 8) each(int32_t, i32, 9) each(int64_t, i64, 10)                   \
    each(float, float, 11) each(double, double, 12)
#define __POLYGLOT_DECLARE_NUMBER(type, name, trait)                                                         \
    bool polyglot_fits_in_##name(const void *value);                                                         \
    type polyglot_as_##name(const void *value);                                                              \
    polyglot_value polyglot_from_##name(type number);
__POLYGLOT_NUMBERS(__POLYGLOT_DECLARE_NUMBER)
bool polyglot_as_boolean(const void *value);
polyglot_value polyglot_from_boolean(bool truth);

polyglot_value polyglot_get_member(const void *object, const char *name);
#define polyglot_put_member(object, name, value) __polyglot_put_member(object, name, __polyglot_box(value))
bool polyglot_remove_member(const void *object, const char *name);

// Each takes up to twelve arguments.
#define polyglot_invoke(object, name, ...)                                                                   \
    __polyglot_invoke(object, name, __POLYGLOT_ARGUMENTS(__VA_ARGS__))
// Invokes the method `new`.
#define polyglot_new_instance(object, ...) __polyglot_invoke(object, "new", __POLYGLOT_ARGUMENTS(__VA_ARGS__))
// Not in Sulong: calls a function whose prototype the host has not stated.
#define polyglot_execute(function, ...) __polyglot_execute(function, __POLYGLOT_ARGUMENTS(__VA_ARGS__))

uint64_t polyglot_get_array_size(const void *array);
polyglot_value polyglot_get_array_element(const void *array, int index);
#define polyglot_set_array_element(array, index, value) __polyglot_set_element(array, index, __polyglot_box(value))
bool polyglot_remove_array_element(const void *array, int index);

#define POLYGLOT_WCHAR_ENCODING "utf-32le"

// In characters.
uint64_t polyglot_get_string_size(const void *string);
// Writes the whole characters that fit, then a terminator if that fits. Returns the bytes before the terminator.
uint64_t polyglot_as_string(const void *string, char *buffer, uint64_t size, const char *charset);
polyglot_value polyglot_from_string(const char *text, const char *charset);
polyglot_value polyglot_from_string_n(const char *text, uint64_t size, const char *charset);

typedef const struct __polyglot_type {
    const char *name; // As the guest's debug information has it.
    size_t size;
} *polyglot_typeid;

// A length of zero stands for that of the value.
polyglot_typeid polyglot_array_typeid(polyglot_typeid element, uint64_t length);
// Gives the host a typed pointer.
polyglot_value polyglot_from_typed(void *pointer, polyglot_typeid type);
// Undoes polyglot_from_typed(). Of any other value it makes a read-only copy, and the last 256 copies stay.
void *polyglot_as_typed(const void *value, polyglot_typeid type);

polyglot_value __polyglot_from_array(void *pointer, polyglot_typeid element, uint64_t length);

#define __POLYGLOT_DECLARE_ARRAY(type, name, spelling)                                                       \
    __attribute__((unused)) static inline polyglot_typeid polyglot_##name##_typeid(void) {                   \
        static const struct __polyglot_type description = {spelling, sizeof(type)};                          \
        return &description;                                                                                 \
    }                                                                                                        \
    __attribute__((unused)) static inline type *polyglot_as_##name##_array(const void *value) {              \
        return (type *)polyglot_as_typed(value, polyglot_array_typeid(polyglot_##name##_typeid(), 0));       \
    }                                                                                                        \
    __attribute__((unused)) static inline polyglot_value polyglot_from_##name##_array(type *array, uint64_t length) { \
        return __polyglot_from_array(array, polyglot_##name##_typeid(), length);                             \
    }

__POLYGLOT_DECLARE_ARRAY(bool, boolean, "bool")
__POLYGLOT_DECLARE_ARRAY(int8_t, i8, "signed char")
__POLYGLOT_DECLARE_ARRAY(int16_t, i16, "short")
__POLYGLOT_DECLARE_ARRAY(int32_t, i32, "int")
__POLYGLOT_DECLARE_ARRAY(int64_t, i64, "long")
__POLYGLOT_DECLARE_ARRAY(float, float, "float")
__POLYGLOT_DECLARE_ARRAY(double, double, "double")

#define __POLYGLOT_DECLARE_RECORD(type, name)                                                                \
    __POLYGLOT_DECLARE_ARRAY(type, name, #type)                                                              \
    __attribute__((unused)) static inline type *polyglot_as_##name(const void *value) {                      \
        return (type *)polyglot_as_typed(value, polyglot_##name##_typeid());                                 \
    }                                                                                                        \
    __attribute__((unused)) static inline polyglot_value polyglot_from_##name(type *pointer) {               \
        return polyglot_from_typed(pointer, polyglot_##name##_typeid());                                     \
    }

// These define polyglot_NAME_typeid(), polyglot_as_NAME(), polyglot_from_NAME(), and the last two with `_array`.
#define POLYGLOT_DECLARE_STRUCT(name) __POLYGLOT_DECLARE_RECORD(struct name, name)
#define POLYGLOT_DECLARE_TYPE(name) __POLYGLOT_DECLARE_RECORD(name, name)

void __polyglot_export(const char *name, __polyglot_argument value);
void __polyglot_put_member(const void *object, const char *name, __polyglot_argument value);
void __polyglot_set_element(const void *array, int index, __polyglot_argument value);
polyglot_value __polyglot_invoke(const void *object, const char *name, __polyglot_list arguments);
polyglot_value __polyglot_execute(const void *function, __polyglot_list arguments);

#ifdef __cplusplus
}
#endif

#endif
