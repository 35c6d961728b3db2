// Headers: glibc
// The functions of Apache TVM's <tvm/ffi/c_api.h> that C kernels use, over the same objects.
#include "objects.h"

// An owned copy that ends with NUL.
static stockade_value terminated(const stockade_span *name) { return stockade_string(name->data, name->size); }

int TVMFFIObjectIncRef(void *object) { return stockade_retain(value_of(object)), 0; }
int TVMFFIObjectDecRef(void *object) { return stockade_release(value_of(object)), 0; }

int TVMFFIAnyViewToOwnedAny(const stockade_value *view, stockade_value *owned) {
    return *owned = view->tag == STOCKADE_TENSOR_VIEW ? *view : stockade_retain(*view), 0;
}

int TVMFFIStringFromByteArray(const stockade_span *text, stockade_value *result) {
    return *result = stockade_string(text->data, text->size), 0;
}

int TVMFFIBytesFromByteArray(const stockade_span *bytes, stockade_value *result) {
    return *result = stockade_bytes(bytes->data, bytes->size), 0;
}

int TVMFFIFunctionCreate(void *environment, stockade_packed *call, void (*release)(void *), void **result) {
    return *result = stockade_function(call, environment, release).object, 0;
}

int TVMFFIFunctionCall(void *function, stockade_value *arguments, int32_t count, stockade_value *result) {
    return stockade_call(value_of(function), arguments, count, result);
}

int TVMFFIFunctionGetGlobal(const stockade_span *name, void **result) {
    stockade_value copy = terminated(name);
    *result = stockade_find(stockade_as_string(&copy).data).object;
    stockade_release(copy);
    return 0;
}

int TVMFFIFunctionSetGlobal(const stockade_span *name, void *function, int override) {
    stockade_value copy = terminated(name);
    int32_t id = stockade_register(stockade_as_string(&copy).data, value_of(function), override);
    stockade_release(copy);
    return id < 0 ? -1 : 0;
}

int TVMFFIErrorCreate(const stockade_span *kind, const stockade_span *message, const void *backtrace, void **result) {
    return *result = __stockade_new_error(*kind, *message, NULL), 0;
}

void TVMFFIErrorMoveFromRaised(void **result) { *result = stockade_take_error().object; }
void TVMFFIErrorSetRaised(void *error) { stockade_raise_again(value_of(error)); }
void TVMFFIErrorSetRaisedFromCStr(const char *kind, const char *message) { stockade_raise(kind, "%s", message); }

void TVMFFIErrorSetRaisedFromCStrParts(const char *kind, const char **parts, int32_t count) {
    stockade_raise(kind, "%s", "");
    for (int32_t index = 0; index < count; index++) {
        stockade_value start = stockade_take_error();
        stockade_raise(kind, "%s%s", stockade_error_message(start), parts[index] ?: "");
        stockade_release(start);
    }
}
