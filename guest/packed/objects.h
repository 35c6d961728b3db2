// The objects behind packed values. crates/stockade/src/packed/abi.rs has the same layouts.
#pragma once
#include <stockade/packed.h>

struct string {
    stockade_object header;
    stockade_span span;
    char contents[];
};

struct error {
    stockade_object header;
    stockade_span kind, message, backtrace;
    void (*update_backtrace)(void *error, const stockade_span *backtrace, int32_t mode);
    stockade_object *cause, *context;
    char contents[];
};

struct function {
    stockade_object header;
    stockade_packed *call; // Takes the object itself as its environment.
    void *cxx_call;
    void *environment;
    stockade_packed *inner;
    void (*release)(void *environment);
};

struct tensor {
    stockade_object header;
    stockade_tensor tensor;
    int64_t shape_and_strides[];
};

static inline stockade_value value_of(void *object) {
    return stockade_tagged_pointer(object ? ((stockade_object *)object)->tag : 0, object);
}

// These two return null if there is no memory.
void *__stockade_new_string(int32_t tag, const char *data, size_t size);
void *__stockade_new_function(stockade_packed *call, void *environment, void (*release)(void *));
// Takes over `context`, and aborts if there is no memory.
void *__stockade_new_error(stockade_span kind, stockade_span message, stockade_object *context);
// Copies what `*value` is a view of. Returns false if there is no memory.
bool __stockade_own(stockade_value *value);
// Takes over `error`.
void __stockade_set_error(void *error);
