// Sulong's handles, under its names. Here every polyglot value is a handle already, and fits in any memory, so
// these only say how long it lives. docs/host-objects.md has the details.
#ifndef GRAALVM_LLVM_HANDLES_H
#define GRAALVM_LLVM_HANDLES_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void *__stockade_service_handle_retain(void *handle);
void __stockade_service_handle_release(void *handle);
bool __stockade_service_polyglot_traits(const void *value, uint64_t trait);

// Keeps `value` until a matching release_handle(). Traps if it is no live handle.
static inline void *create_handle(void *value) { return __stockade_service_handle_retain(value); }
// The same. The result can be called if `value` can, but leads to no memory.
static inline void *create_deref_handle(void *value) { return create_handle(value); }
static inline void release_handle(void *handle) { __stockade_service_handle_release(handle); }

// True for all handles, live or not, and false for each pointer that can be dereferenced.
static inline bool points_to_handle_space(void *pointer) { return (uint32_t)(uintptr_t)pointer == 0x1000; }
static inline bool is_handle(void *pointer) { return __stockade_service_polyglot_traits(pointer, 0); }

// Traps if `handle` is not live.
static inline void *resolve_handle(void *handle) { return is_handle(handle) ? handle : create_handle(handle); }
// There is only one kind of function pointer.
static inline void *resolve_function(void *function) { return function; }

#ifdef __cplusplus
}
#endif

#endif
