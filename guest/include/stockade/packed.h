// Packed functions: any number of tagged values in, one out. The layouts are those of Apache TVM's FFI.
//
//     static int add(void *environment, const stockade_value *arguments, int32_t count, stockade_value *result) {
//         if (count != 2 || arguments[0].tag != STOCKADE_INTEGER || arguments[1].tag != STOCKADE_INTEGER)
//             return stockade_raise("TypeError", "add takes two integers");
//         *result = stockade_integer(arguments[0].integer + arguments[1].integer);
//         return 0;
//     }
//     STOCKADE_REGISTER("add", add);
//
// Arguments are borrowed, and a result belongs to the caller. A function here that says "owned" gives a value
// for stockade_release(), and aborts if there is no memory for it.
#ifndef STOCKADE_PACKED_H
#define STOCKADE_PACKED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum stockade_tag {
    STOCKADE_NONE = 0,
    STOCKADE_INTEGER = 1,
    STOCKADE_BOOL = 2,
    STOCKADE_REAL = 3,
    STOCKADE_POINTER = 4, // Also a handle.
    STOCKADE_TENSOR_VIEW = 7,
    STOCKADE_C_STRING = 8,
    STOCKADE_BYTES_VIEW = 9,
    STOCKADE_SHORT_STRING = 11,
    STOCKADE_SHORT_BYTES = 12,
    STOCKADE_OBJECT = 64, // From here on, a value is a counted reference.
    STOCKADE_STRING = 65,
    STOCKADE_BYTES = 66,
    STOCKADE_ERROR = 67,
    STOCKADE_FUNCTION = 68,
    STOCKADE_TENSOR = 70,
};

typedef struct stockade_object {
    uint64_t references; // Strong ones in the lower half, weak ones in the upper.
    int32_t tag;
    uint32_t padding;
    void (*destroy)(void *object, int parts); // 1: its contents; 2: its memory.
} stockade_object;

typedef struct stockade_value {
    int32_t tag;
    uint32_t short_length;
    union {
        int64_t integer; // Also a truth value.
        double real;
        void *pointer;
        const char *c_string;
        stockade_object *object;
        char short_bytes[8];
    };
} stockade_value;

typedef struct stockade_span {
    const char *data;
    size_t size;
} stockade_span;

// DLPack's DLDataType.
typedef struct stockade_element {
    uint8_t code, bits;
    uint16_t lanes;
} stockade_element;

enum { STOCKADE_SIGNED = 0, STOCKADE_UNSIGNED = 1, STOCKADE_FLOAT = 2 };

// DLPack's DLTensor.
typedef struct stockade_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t dimensions;
    stockade_element element;
    int64_t *shape;
    int64_t *strides; // In elements. Null means row-major with no gaps.
    uint64_t byte_offset;
} stockade_tensor;

// Returns 0, or -1 once an error has been raised. `result` starts as none.
typedef int stockade_packed(void *environment, const stockade_value *arguments, int32_t count,
                            stockade_value *result);

static inline stockade_value stockade_tagged(int32_t tag, int64_t bits) {
    stockade_value value = {tag, 0, {bits}};
    return value;
}

static inline stockade_value stockade_tagged_pointer(int32_t tag, const void *pointer) {
    stockade_value value = stockade_tagged(pointer ? tag : STOCKADE_NONE, 0);
    value.c_string = (const char *)pointer;
    return value;
}

static inline stockade_value stockade_none(void) { return stockade_tagged(STOCKADE_NONE, 0); }
static inline stockade_value stockade_integer(int64_t integer) { return stockade_tagged(STOCKADE_INTEGER, integer); }
static inline stockade_value stockade_bool(bool truth) { return stockade_tagged(STOCKADE_BOOL, truth); }

static inline stockade_value stockade_real(double real) {
    stockade_value value = stockade_tagged(STOCKADE_REAL, 0);
    value.real = real;
    return value;
}

// These three copy nothing. Null gives none.
static inline stockade_value stockade_pointer(const void *pointer) {
    return stockade_tagged_pointer(STOCKADE_POINTER, pointer);
}
static inline stockade_value stockade_c_string(const char *text) {
    return stockade_tagged_pointer(STOCKADE_C_STRING, text);
}
static inline stockade_value stockade_tensor_view(const stockade_tensor *tensor) {
    return stockade_tagged_pointer(STOCKADE_TENSOR_VIEW, tensor);
}

// Owned copies.
stockade_value stockade_string(const char *data, size_t size);
stockade_value stockade_bytes(const void *data, size_t size);
// An owned tensor of zeros, with no gaps.
stockade_value stockade_new_tensor(stockade_element element, int32_t dimensions, const int64_t *shape);
// An owned function. `release`, unless it is null, gets `environment` when the last reference goes.
stockade_value stockade_function(stockade_packed *call, void *environment, void (*release)(void *));

// An owned value that equals `value`, to keep or to return. What was a view is copied.
stockade_value stockade_retain(stockade_value value);
void stockade_release(stockade_value value);

// The contents of a string or of bytes in any form, for as long as `*value` lives. `data` is null for another
// kind of value. A string ends with NUL.
stockade_span stockade_as_string(const stockade_value *value);
stockade_span stockade_as_bytes(const stockade_value *value);
// Null for another kind of value.
stockade_tensor *stockade_as_tensor(const stockade_value *value);

// Sets this thread's error, and returns -1. `kind` is a name such as "TypeError".
__attribute__((format(printf, 2, 3))) int stockade_raise(const char *kind, const char *format, ...);
// Moves this thread's error out, as an owned value. It is none if there is no error.
stockade_value stockade_take_error(void);
// Makes `error` this thread's error again, and returns -1.
int stockade_raise_again(stockade_value error);
const char *stockade_error_kind(stockade_value error);
const char *stockade_error_message(stockade_value error);

// Adds `function` to the table, tells the host, and returns its id. Ids count from zero. A name that is taken
// raises an error and gives -1, unless `override` is set; then it keeps its id.
int32_t stockade_register(const char *name, stockade_value function, bool override);
// Always raises an error, so that ids stay dense and stable.
int stockade_remove(const char *name);
// An owned function, or none. By name, the guest's own come before the host's.
stockade_value stockade_find(const char *name);
stockade_value stockade_find_id(int32_t id);

int stockade_call(stockade_value function, const stockade_value *arguments, int32_t count, stockade_value *result);
int stockade_call_named(const char *name, const stockade_value *arguments, int32_t count, stockade_value *result);

// For STOCKADE_REGISTER. It takes over `function`, and aborts on an error.
void stockade_register_at_start(const char *name, stockade_value function);

#define STOCKADE_JOINED(first, second) first##second
#define STOCKADE_JOIN(first, second) STOCKADE_JOINED(first, second)

#ifdef __cplusplus
}

#include <stockade/packed_cxx.h>

// At file scope: registers a function or a lambda at start-up, overriding any earlier one of that name.
#define STOCKADE_REGISTER(name, ...)                                                                         \
    [[maybe_unused]] static const bool STOCKADE_JOIN(stockade_registration_, __COUNTER__) =                  \
        (stockade_register_at_start(name, ::stockade::Function(__VA_ARGS__).take()), true)
#else
// At file scope: registers a function at start-up, overriding any earlier one of that name.
#define STOCKADE_REGISTER(name, function)                                                                    \
    __attribute__((constructor)) static void STOCKADE_JOIN(stockade_registration_, __COUNTER__)(void) {      \
        stockade_register_at_start(name, stockade_function(function, NULL, NULL));                           \
    }                                                                                                        \
    struct stockade_value
#endif

#endif
