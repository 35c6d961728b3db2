// Headers: glibc
// The table of names, which the host keeps, and calls.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "objects.h"

// Returns the id, or a refusal below zero.
long __stockade_service_packed_register(const char *name, size_t length, void *function, long override, void **replaced);
// These return a new reference, or null.
void *__stockade_service_packed_find(const char *name, size_t length);
void *__stockade_service_packed_at(uint64_t id);

static const char *const refusals[] = {
    "the name is taken; ask to override it",
    "it is no function, and a packed function cannot be removed",
    "a name is 1 to 1024 bytes of printable UTF-8",
    "the table has its 65536 functions",
};

// Keeps a function from being released between a look-up and its new reference.
static pthread_rwlock_t overriding = PTHREAD_RWLOCK_INITIALIZER;

int32_t stockade_register(const char *name, stockade_value function, bool override) {
    void *object = function.tag == STOCKADE_FUNCTION ? stockade_retain(function).object : NULL, *replaced = NULL;
    long id = __stockade_service_packed_register(name, strlen(name), object, override, &replaced);
    if (replaced) {
        pthread_rwlock_wrlock(&overriding);
        pthread_rwlock_unlock(&overriding);
    }
    stockade_release(value_of(id < 0 ? object : replaced));
    return id < 0 ? stockade_raise("ValueError", "cannot register `%s`: %s", name, refusals[~id]) : id;
}

void stockade_register_at_start(const char *name, stockade_value function) {
    if (stockade_register(name, function, true) < 0) {
        fprintf(stderr, "%s\n", stockade_error_message(stockade_take_error()));
        abort();
    }
    stockade_release(function);
}

int stockade_remove(const char *name) {
    return stockade_raise("ValueError", "cannot remove `%s`: ids are stable; override it instead", name);
}

stockade_value stockade_find(const char *name) {
    pthread_rwlock_rdlock(&overriding);
    void *function = __stockade_service_packed_find(name, strlen(name));
    pthread_rwlock_unlock(&overriding);
    return value_of(function);
}

stockade_value stockade_find_id(int32_t id) {
    pthread_rwlock_rdlock(&overriding);
    void *function = __stockade_service_packed_at((uint32_t)id);
    pthread_rwlock_unlock(&overriding);
    return value_of(function);
}

int stockade_call(stockade_value function, const stockade_value *arguments, int32_t count, stockade_value *result) {
    *result = stockade_none();
    if (function.tag != STOCKADE_FUNCTION) return stockade_raise("TypeError", "the value that was called is no function");
    return ((struct function *)function.object)->call(function.object, arguments, count, result);
}

int stockade_call_named(const char *name, const stockade_value *arguments, int32_t count, stockade_value *result) {
    stockade_value function = stockade_find(name);
    *result = stockade_none();
    if (function.tag == STOCKADE_NONE) return stockade_raise("KeyError", "there is no packed function `%s`", name);
    int status = stockade_call(function, arguments, count, result);
    stockade_release(function);
    return status;
}
