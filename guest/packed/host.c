// Headers: glibc
// What the host calls to make and release the guest's objects. An object is a plain pointer here.
#include <string.h>

#include "objects.h"

stockade_packed __stockade_service_packed_call;
void __stockade_service_packed_forget(void *handle);
void __stockade_service_packed_attach(const void *runtime);

// A function can override itself, so it needs a reference of its own while it runs.
static int call(void *function, const stockade_value *arguments, int32_t count, stockade_value *result) {
    stockade_value running = stockade_retain(value_of(function));
    int status = stockade_call(running, arguments, count, result);
    stockade_release(running);
    return status;
}

static void *retain(void *object) { return stockade_retain(value_of(object)).object; }
static void release(void *object) { stockade_release(value_of(object)); }
static uint64_t own(stockade_value *value) { return __stockade_own(value); }
static void *string(const char *data, size_t size) { return __stockade_new_string(STOCKADE_STRING, data, size); }
static void *take_error(void) { return stockade_take_error().object; }

// A function that calls `handle`, and releases it in the end.
static void *wrap(void *handle) {
    void *function = __stockade_new_function(__stockade_service_packed_call, handle, __stockade_service_packed_forget);
    if (!function) __stockade_service_packed_forget(handle);
    return function;
}

static void raise_for_host(const char *kind, const char *message, stockade_object *original) {
    stockade_span spans[] = {{kind, strlen(kind)}, {message, strlen(message)}};
    __stockade_set_error(__stockade_new_error(spans[0], spans[1], original));
}

// Only a guest that uses packed functions links this, and so pays for it.
__attribute__((constructor(101))) static void attach(void) {
    static const void *const runtime[] = {call, retain, release, own, string, wrap, raise_for_host, take_error};
    __stockade_service_packed_attach(runtime);
}
