// Headers: glibc
// What TVM's kernels ask of their surroundings, mostly by <tvm/ffi/extra/c_env_api.h>. A guest has only the CPU.
#include <stdio.h>
#include <stdlib.h>

#include "objects.h"

#define CPU 1

// The release whose ABI this follows.
void TVMFFIGetVersion(uint32_t version[3]) { version[0] = 0, version[1] = 1, version[2] = 16; }

void *TVMFFIEnvGetStream(int32_t device_type, int32_t device_id) { return NULL; }

// The host can stop a guest without its help.
int TVMFFIEnvCheckSignals(void) { return 0; }

int TVMFFIEnvTensorAlloc(const stockade_tensor *prototype, void **result) {
    if (prototype->device_type != CPU) return stockade_raise("RuntimeError", "a guest's tensors are on the CPU");
    return *result = stockade_new_tensor(prototype->element, prototype->dimensions, prototype->shape).object, 0;
}

int TVMFFIEnvModLookupFromImports(void *module, const char *name, void **result) {
    *result = stockade_find(name).object;
    return *result ? 0 : stockade_raise("RuntimeError", "the host has not granted the function %s", name);
}

const stockade_span *TVMFFIBacktrace(const char *file, int line, const char *function, int crosses_boundary) {
    static const stockade_span none = {"", 0};
    return &none;
}

int TVMFFIDataTypeToString(const stockade_element *element, stockade_value *result) {
    static const char *const names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
    const char *name = element->code < sizeof names / sizeof *names ? names[element->code] : "custom";
    const bool has_width = element->code != 3 && element->code != 6;
    char text[32];
    int size = snprintf(text, sizeof text, has_width ? "%s%d" : "%s", name, element->bits);
    if (element->lanes > 1) size += snprintf(text + size, sizeof text - size, "x%d", element->lanes);
    return *result = stockade_string(text, size), 0;
}
