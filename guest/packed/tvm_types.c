// Headers: glibc
// The table of types, by which TVM's C++ headers check a cast and name a type in a message.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "objects.h"

#define FIRST_DYNAMIC 128

// TVMFFITypeInfo, with nothing to reflect on, and then our own members.
struct type {
    int32_t index, depth;
    stockade_span key;
    const struct type **ancestors;
    uint64_t key_hash;
    int32_t field_count, method_count;
    const void *fields, *methods, *metadata;
    // The indices after its own that it keeps for its descendants.
    int32_t next_slot, end_of_slots;
    struct type *next;
};

static const char *const static_keys[FIRST_DYNAMIC] = {
    "None", "int", "bool", "float", "void*", "DataType", "Device", "DLTensor*", "const char*", "TVMFFIByteArray*",
    "ObjectRValueRef", "ffi.SmallStr", "ffi.SmallBytes", [STOCKADE_OBJECT] = "ffi.Object", "ffi.String", "ffi.Bytes",
    "ffi.Error", "ffi.Function", "ffi.Shape", "ffi.Tensor", "ffi.Array", "ffi.Map", "ffi.Module",
};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct type *types;
static int32_t next_index = FIRST_DYNAMIC;

static struct type *add(int32_t index, stockade_span key, const struct type *parent, int32_t slots) {
    const int32_t depth = parent ? parent->depth + 1 : 0;
    struct type *type = malloc(sizeof *type + depth * sizeof parent);
    char *name = strndup(key.data, key.size);
    if (!type || !name) fputs("no memory for a type\n", stderr), abort();
    *type = (struct type){index, depth, {name, key.size}, (const struct type **)(type + 1), .key_hash = index,
                          .next_slot = index + 1, .end_of_slots = index + 1 + slots, .next = types};
    for (int32_t level = 0; level < depth; level++)
        type->ancestors[level] = level == parent->depth ? parent : parent->ancestors[level];
    return types = type;
}

static struct type *find(int32_t index) {
    for (struct type *type = types; type; type = type->next)
        if (type->index == index) return type;
    const char *key = ((uint32_t)index < FIRST_DYNAMIC ? static_keys[index] : NULL) ?: "unknown";
    return add(index, (stockade_span){key, strlen(key)}, index > STOCKADE_OBJECT ? find(STOCKADE_OBJECT) : NULL, 0);
}

const struct type *TVMFFIGetTypeInfo(int32_t index) {
    pthread_mutex_lock(&lock);
    const struct type *type = find(index);
    pthread_mutex_unlock(&lock);
    return type;
}

int32_t TVMFFITypeGetOrAllocIndex(const stockade_span *key, int32_t static_index, int32_t depth, int32_t slots,
                                  int32_t slots_can_overflow, int32_t parent_index) {
    if (static_index >= 0) return static_index;
    pthread_mutex_lock(&lock);
    struct type *type = types;
    while (type && (type->key.size != key->size || memcmp(type->key.data, key->data, key->size))) type = type->next;
    if (!type) {
        struct type *parent = find(parent_index);
        int32_t *cursor = parent->next_slot + slots < parent->end_of_slots ? &parent->next_slot : &next_index;
        type = add(*cursor, *key, parent, slots);
        *cursor += 1 + slots;
    }
    pthread_mutex_unlock(&lock);
    return type->index;
}
