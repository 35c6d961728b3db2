// Headers: glibc
// Counted objects: strings, tensors, functions and errors.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "objects.h"

#define ONE_WEAK (UINT64_C(1) << 32)
#define CONTENTS 1
#define MEMORY 2
#define TENSOR_ALIGNMENT 64

static _Thread_local stockade_object *raised;

static void destroy(void *object, int parts) {
    int32_t tag = parts & CONTENTS ? ((stockade_object *)object)->tag : STOCKADE_NONE;
    struct function *function = object;
    struct error *error = object;
    if (tag == STOCKADE_FUNCTION && function->release) function->release(function->environment);
    if (tag == STOCKADE_TENSOR) free(((struct tensor *)object)->tensor.data);
    if (tag == STOCKADE_ERROR) {
        stockade_release(value_of(error->cause));
        stockade_release(value_of(error->context));
    }
    if (parts & MEMORY) free(object);
}

static void *new_object(int32_t tag, size_t fixed_size, size_t more) {
    stockade_object *object = more < UINT32_MAX ? calloc(1, fixed_size + more) : NULL;
    if (object) *object = (stockade_object){.references = ONE_WEAK + 1, .tag = tag, .destroy = destroy};
    return object;
}

static stockade_value or_abort(void *object) {
    if (object) return value_of(object);
    fputs("no memory for a packed value\n", stderr);
    abort();
}

static stockade_span copy_span(char *room, stockade_span span) {
    if (span.size) memcpy(room, span.data, span.size);
    return (stockade_span){room, span.size};
}

void *__stockade_new_string(int32_t tag, const char *data, size_t size) {
    struct string *string = new_object(tag, sizeof *string + 1, size);
    if (string) string->span = copy_span(string->contents, (stockade_span){data, size});
    return string;
}

stockade_value stockade_string(const char *data, size_t size) {
    return or_abort(__stockade_new_string(STOCKADE_STRING, data, size));
}

stockade_value stockade_bytes(const void *data, size_t size) {
    return or_abort(__stockade_new_string(STOCKADE_BYTES, data, size));
}

static size_t size_of_element(stockade_element element) { return (element.bits * element.lanes + 7) / 8; }

static struct tensor *new_tensor(stockade_element element, int32_t dimensions, const int64_t *shape) {
    struct tensor *object = new_object(STOCKADE_TENSOR, sizeof *object, 2 * sizeof *shape * dimensions);
    if (!object) return NULL;
    stockade_tensor *tensor = &object->tensor;
    int64_t *room = object->shape_and_strides;
    *tensor = (stockade_tensor){NULL, 1, 0, dimensions, element, room, room + dimensions, 0};
    uint32_t count = 1, size;
    bool is_too_large = false;
    for (int32_t dimension = dimensions; dimension--;) {
        tensor->shape[dimension] = shape[dimension];
        tensor->strides[dimension] = count;
        is_too_large |= __builtin_mul_overflow(count, shape[dimension], &count);
    }
    is_too_large |= __builtin_mul_overflow(count, size_of_element(element), &size);
    if (is_too_large || posix_memalign(&tensor->data, TENSOR_ALIGNMENT, size + (size_t)1)) return free(object), NULL;
    memset(tensor->data, 0, size);
    return object;
}

stockade_value stockade_new_tensor(stockade_element element, int32_t dimensions, const int64_t *shape) {
    return or_abort(new_tensor(element, dimensions, shape));
}

static struct tensor *copy_tensor(const stockade_tensor *from) {
    struct tensor *copy = new_tensor(from->element, from->dimensions, from->shape);
    if (!copy) return NULL;
    const int64_t size = size_of_element(from->element), *strides = from->strides ?: copy->tensor.strides;
    const int64_t count = from->dimensions ? from->shape[0] * copy->tensor.strides[0] : 1;
    const char *start = (const char *)from->data + from->byte_offset;
    if (memcmp(strides, copy->tensor.strides, from->dimensions * sizeof *strides) == 0)
        return memcpy(copy->tensor.data, start, count * size), copy;
    for (int64_t position = 0; position < count; position++) {
        int64_t index = 0, rest = position;
        for (int32_t dimension = from->dimensions; dimension--; rest /= from->shape[dimension])
            index += rest % from->shape[dimension] * strides[dimension];
        memcpy((char *)copy->tensor.data + position * size, start + index * size, size);
    }
    return copy;
}

static int call_inner(void *object, const stockade_value *arguments, int32_t count, stockade_value *result) {
    struct function *function = object;
    return function->inner(function->environment, arguments, count, result);
}

void *__stockade_new_function(stockade_packed *call, void *environment, void (*release)(void *)) {
    struct function *function = new_object(STOCKADE_FUNCTION, sizeof *function, 0);
    if (function) *function = (struct function){function->header, call_inner, NULL, environment, call, release};
    return function;
}

stockade_value stockade_function(stockade_packed *call, void *environment, void (*release)(void *)) {
    return or_abort(__stockade_new_function(call, environment, release));
}

bool __stockade_own(stockade_value *value) {
    stockade_span span = value->tag == STOCKADE_C_STRING ? stockade_as_string(value) : stockade_as_bytes(value);
    void *copy;
    switch (value->tag) {
    case STOCKADE_C_STRING: copy = __stockade_new_string(STOCKADE_STRING, span.data, span.size); break;
    case STOCKADE_BYTES_VIEW: copy = __stockade_new_string(STOCKADE_BYTES, span.data, span.size); break;
    case STOCKADE_TENSOR_VIEW: copy = copy_tensor(value->pointer); break;
    default: return true;
    }
    *value = value_of(copy);
    return copy;
}

stockade_value stockade_retain(stockade_value value) {
    if (value.tag >= STOCKADE_OBJECT) __atomic_fetch_add(&value.object->references, 1, __ATOMIC_RELAXED);
    return __stockade_own(&value) ? value : or_abort(NULL);
}

void stockade_release(stockade_value value) {
    if (value.tag < STOCKADE_OBJECT) return;
    stockade_object *object = value.object;
    uint64_t before = __atomic_fetch_sub(&object->references, 1, __ATOMIC_ACQ_REL);
    if ((uint32_t)before != 1 || !object->destroy) return;
    // The strong references together count as one weak one.
    if (before == ONE_WEAK + 1) return object->destroy(object, CONTENTS | MEMORY);
    object->destroy(object, CONTENTS);
    if (__atomic_fetch_sub(&object->references, ONE_WEAK, __ATOMIC_ACQ_REL) == ONE_WEAK) object->destroy(object, MEMORY);
}

stockade_span stockade_as_string(const stockade_value *value) {
    switch (value->tag) {
    case STOCKADE_C_STRING: return (stockade_span){value->c_string, strlen(value->c_string)};
    case STOCKADE_SHORT_STRING: return (stockade_span){value->short_bytes, value->short_length};
    case STOCKADE_STRING: return ((struct string *)value->object)->span;
    default: return (stockade_span){NULL, 0};
    }
}

stockade_span stockade_as_bytes(const stockade_value *value) {
    switch (value->tag) {
    case STOCKADE_BYTES_VIEW: return *(stockade_span *)value->pointer;
    case STOCKADE_SHORT_BYTES: return (stockade_span){value->short_bytes, value->short_length};
    case STOCKADE_BYTES: return ((struct string *)value->object)->span;
    default: return (stockade_span){NULL, 0};
    }
}

stockade_tensor *stockade_as_tensor(const stockade_value *value) {
    if (value->tag == STOCKADE_TENSOR) return &((struct tensor *)value->object)->tensor;
    return value->tag == STOCKADE_TENSOR_VIEW ? value->pointer : NULL;
}

// The host is given only an error's kind and message, so there is no backtrace to keep.
static void ignore_backtrace(void *error, const stockade_span *backtrace, int32_t mode) {}

void *__stockade_new_error(stockade_span kind, stockade_span message, stockade_object *context) {
    struct error *error = or_abort(new_object(STOCKADE_ERROR, sizeof *error + 2, kind.size + message.size)).pointer;
    error->kind = copy_span(error->contents, kind);
    error->message = copy_span(error->contents + kind.size + 1, message);
    error->backtrace = (stockade_span){"", 0};
    error->update_backtrace = ignore_backtrace;
    error->context = context;
    return error;
}

void __stockade_set_error(void *error) {
    stockade_release(stockade_take_error());
    raised = error;
}

int stockade_raise(const char *kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message;
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0) or_abort(NULL);
    __stockade_set_error(__stockade_new_error((stockade_span){kind, strlen(kind)}, (stockade_span){message, length}, NULL));
    free(message);
    return -1;
}

stockade_value stockade_take_error(void) {
    stockade_value error = value_of(raised);
    raised = NULL;
    return error;
}

int stockade_raise_again(stockade_value error) {
    __stockade_set_error(error.tag == STOCKADE_ERROR ? stockade_retain(error).object : NULL);
    return -1;
}

const char *stockade_error_kind(stockade_value error) {
    return error.tag == STOCKADE_ERROR ? ((struct error *)error.object)->kind.data : "";
}

const char *stockade_error_message(stockade_value error) {
    return error.tag == STOCKADE_ERROR ? ((struct error *)error.object)->message.data : "";
}
