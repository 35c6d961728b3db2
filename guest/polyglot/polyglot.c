// Headers: glibc
// The guest's half of crates/stockade/src/objects, which names the same numbers.
#include <graalvm/llvm/handles.h>
#include <graalvm/llvm/polyglot.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum trait { VALUE, NUMBER, BOOLEAN, STRING, MEMBERS, ELEMENTS, CALLABLE, TRUTH = 13, CHARACTERS };
enum operation { HAS, GET, SET, REMOVE, INVOKE };

// In place of a length: one value, or a string as far as its terminator.
#define NO_LENGTH -1
#define KEPT_COPIES 256

#define has_trait __stockade_service_polyglot_traits
uint64_t __stockade_service_polyglot_unbox(const void *value, uint64_t trait);
void *__stockade_service_polyglot_box(const __polyglot_argument *value);
void *__stockade_service_polyglot_import(const char *name);
void __stockade_service_polyglot_export(const char *name, const __polyglot_argument *value);
void *__stockade_service_polyglot_member(uint64_t operation, const void *object, const char *name,
                                         const __polyglot_argument *arguments, uint64_t count);
void *__stockade_service_polyglot_element(uint64_t operation, const void *array, int64_t index,
                                          const __polyglot_argument *value);
void *__stockade_service_polyglot_execute(const void *function, const __polyglot_argument *arguments, uint64_t count);
void *__stockade_service_polyglot_from_typed(void *pointer, const char *type, int64_t length);
void *__stockade_service_polyglot_as_typed(const void *value, void *room, const char *type, int64_t length);
uint64_t __stockade_service_polyglot_as_string(const void *value, char *buffer, uint64_t size, const char *charset);
void *__stockade_service_polyglot_from_string(const char *text, int64_t size, const char *charset);

static _Noreturn void fail(const char *what, const char *problem) {
    fprintf(stderr, "%s: %s\n", what, problem);
    abort();
}

void *polyglot_import(const char *name) { return __stockade_service_polyglot_import(name); }
void __polyglot_export(const char *name, __polyglot_argument value) { __stockade_service_polyglot_export(name, &value); }

static void *granted(const char *name) {
    return polyglot_import(name) ?: (fail(name, "the host offers no function of this name"), NULL);
}

void *polyglot_eval(const char *language, const char *code) { return polyglot_execute(granted(__func__), language, code); }
void *polyglot_eval_file(const char *language, const char *path) { return polyglot_execute(granted(__func__), language, path); }
void *polyglot_java_type(const char *name) { return polyglot_execute(granted(__func__), name); }

bool polyglot_is_value(const void *value) { return has_trait(value, VALUE); }
bool polyglot_is_null(const void *value) { return !value; }
bool polyglot_is_number(const void *value) { return has_trait(value, NUMBER); }
bool polyglot_is_boolean(const void *value) { return has_trait(value, BOOLEAN); }
bool polyglot_is_string(const void *value) { return has_trait(value, STRING); }
bool polyglot_has_members(const void *value) { return has_trait(value, MEMBERS); }
bool polyglot_has_array_elements(const void *value) { return has_trait(value, ELEMENTS); }
bool polyglot_can_execute(const void *value) { return has_trait(value, CALLABLE); }
bool polyglot_can_instantiate(const void *value) { return polyglot_has_member(value, "new"); }

static void *box(__polyglot_argument value) { return __stockade_service_polyglot_box(&value); }

static double real_of(uint64_t bits) {
    double real;
    return memcpy(&real, &bits, sizeof real), real;
}

#define DEFINE_NUMBER(type, name, trait)                                                                     \
    bool polyglot_fits_in_##name(const void *value) { return has_trait(value, trait); }                      \
    void *polyglot_from_##name(type number) { return box(__polyglot_box(number)); }                          \
    type polyglot_as_##name(const void *value) {                                                             \
        uint64_t bits = __stockade_service_polyglot_unbox(value, trait);                                     \
        return _Generic((type)0, float: real_of(bits), double: real_of(bits), default: (int64_t)bits);       \
    }
__POLYGLOT_NUMBERS(DEFINE_NUMBER)

bool polyglot_as_boolean(const void *value) { return __stockade_service_polyglot_unbox(value, TRUTH); }
void *polyglot_from_boolean(bool truth) { return box(__polyglot_bool(truth)); }

bool polyglot_has_member(const void *object, const char *name) {
    return polyglot_has_members(object) && __stockade_service_polyglot_member(HAS, object, name, NULL, 0);
}

void *polyglot_get_member(const void *object, const char *name) {
    return __stockade_service_polyglot_member(GET, object, name, NULL, 0);
}

void __polyglot_put_member(const void *object, const char *name, __polyglot_argument value) {
    __stockade_service_polyglot_member(SET, object, name, &value, 1);
}

bool polyglot_remove_member(const void *object, const char *name) {
    return __stockade_service_polyglot_member(REMOVE, object, name, NULL, 0);
}

void *__polyglot_invoke(const void *object, const char *name, __polyglot_list arguments) {
    return __stockade_service_polyglot_member(INVOKE, object, name, arguments.values, arguments.count);
}

void *__polyglot_execute(const void *function, __polyglot_list arguments) {
    return __stockade_service_polyglot_execute(function, arguments.values, arguments.count);
}

uint64_t polyglot_get_array_size(const void *array) {
    return (uintptr_t)__stockade_service_polyglot_element(HAS, array, 0, NULL);
}

void *polyglot_get_array_element(const void *array, int index) {
    return __stockade_service_polyglot_element(GET, array, index, NULL);
}

void __polyglot_set_element(const void *array, int index, __polyglot_argument value) {
    __stockade_service_polyglot_element(SET, array, index, &value);
}

bool polyglot_remove_array_element(const void *array, int index) {
    return __stockade_service_polyglot_element(REMOVE, array, index, NULL);
}

uint64_t polyglot_get_string_size(const void *string) { return __stockade_service_polyglot_unbox(string, CHARACTERS); }

uint64_t polyglot_as_string(const void *string, char *buffer, uint64_t size, const char *charset) {
    return __stockade_service_polyglot_as_string(string, buffer, size, charset);
}

void *polyglot_from_string(const char *text, const char *charset) {
    return __stockade_service_polyglot_from_string(text, NO_LENGTH, charset);
}

void *polyglot_from_string_n(const char *text, uint64_t size, const char *charset) {
    return __stockade_service_polyglot_from_string(text, size < INT64_MAX ? size : INT64_MAX, charset);
}

// The id of an array type needs no memory: the upper half of the pointer holds its length plus one.
polyglot_typeid polyglot_array_typeid(polyglot_typeid element, uint64_t length) {
    if (length >= UINT32_MAX) fail(__func__, "the array does not fit in a guest");
    return (polyglot_typeid)((length + 1) << 32 | (uint32_t)(uintptr_t)element);
}

static polyglot_typeid element_of(polyglot_typeid type) { return (polyglot_typeid)(uintptr_t)(uint32_t)(uintptr_t)type; }
static int64_t length_of(polyglot_typeid type) { return (int64_t)((uintptr_t)type >> 32) - 1; }

void *__polyglot_from_array(void *pointer, polyglot_typeid element, uint64_t length) {
    return pointer ? __stockade_service_polyglot_from_typed(pointer, element_of(element)->name, length) : NULL;
}

void *polyglot_from_typed(void *pointer, polyglot_typeid type) { return __polyglot_from_array(pointer, type, length_of(type)); }

// A write to the copy would be lost, so it traps.
void *polyglot_as_typed(const void *value, polyglot_typeid type) {
    static uint64_t copies[KEPT_COPIES]; // The size in the upper half.
    static unsigned next_copy;
    if (!points_to_handle_space((void *)value)) return (void *)value;
    const char *name = element_of(type)->name;
    void *own = __stockade_service_polyglot_as_typed(value, NULL, name, NO_LENGTH);
    if (own) return own;

    int64_t length = length_of(type) ?: (int64_t)polyglot_get_array_size(value);
    uint32_t size;
    bool is_too_large = __builtin_mul_overflow(element_of(type)->size, length > 0 ? length : 1, &size);
    void *copy = is_too_large ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) fail(__func__, "no memory for a copy of the value");
    __stockade_service_polyglot_as_typed(value, copy, name, length);
    mprotect(copy, size, PROT_READ);

    uint64_t *slot = &copies[__atomic_fetch_add(&next_copy, 1, __ATOMIC_RELAXED) % KEPT_COPIES];
    uint64_t old = __atomic_exchange_n(slot, (uint64_t)size << 32 | (uint32_t)(uintptr_t)copy, __ATOMIC_RELAXED);
    if (old) munmap((void *)(uintptr_t)(uint32_t)old, old >> 32);
    return copy;
}
