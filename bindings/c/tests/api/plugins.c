// Packed functions, and objects with members.

#include "check.h"

#define HOST_FUNCTION(NAME)                                                                                  \
    static stockade_error *NAME(stockade_isolate *isolate, void *data, const stockade_value *arguments,      \
                                size_t count, stockade_value *result)

HOST_FUNCTION(count_arguments) {
    *result = stockade_integer(count);
    return count ? NULL : stockade_error_raise("ValueError", "nothing to count");
}

static void note_id(void *data, uint32_t id, const char *name) {
    if (!strcmp(name, "ask_host")) *(uint32_t *)data = id;
}

TEST(packed_functions_are_called_both_ways) {
    uint32_t id = 99;
    stockade_function *function = stockade_function_new(count_arguments, NULL);
    stockade_builder *builder = builder_of("plugin.c");
    stockade_builder_packed(builder, "host.count", function);
    stockade_builder_on_registration(builder, note_id, &id);
    stockade_function_free(function);
    isolate = build(builder);

    stockade_value result;
    OK(stockade_packed_names(isolate, &result));
    SHOWS(result, "[\"scale\", \"ask_host\"]");
    OK(stockade_packed_find(isolate, "unknown", &function));
    CHECK(!function);
    OK(stockade_packed_by_id(isolate, id, &function));
    FAILS(stockade_function_call(isolate, function, NULL, 0, NULL), RAISED, "ValueError: nothing to count");
    OK(stockade_function_call(isolate, function, VALUES(stockade_text("one"), stockade_real(2)), &result));
    CHECK(result.integer == 2);
    stockade_function_free(function);

    float numbers[] = {1, 2, 3, 4, 5, 6};
    stockade_value data = stockade_writable(stockade_array(numbers, 6, STOCKADE_FLOAT32));
    stockade_tensor matrix = {STOCKADE_FLOAT32, 2, (uint64_t[]){2, 3}, NULL, data};
    OK(stockade_packed_find(isolate, "scale", &function));
    OK(stockade_function_call(isolate, function, VALUES(stockade_tensor_value(&matrix), stockade_real(10)),
                              &result));
    CHECK(numbers[5] == 60 && result.kind == STOCKADE_TENSOR);
    CHECK(result.tensor->element == STOCKADE_FLOAT32 && result.tensor->rank == 2 &&
          result.tensor->shape[1] == 3);
    stockade_value_free(&result);
    stockade_function_free(function);
    stockade_isolate_free(isolate);
}

HOST_FUNCTION(get_first) { return *result = stockade_integer(((int *)data)[0]), NULL; }

HOST_FUNCTION(set_first) { return ((int *)data)[0] = arguments[0].integer, NULL; }

HOST_FUNCTION(total) { return *result = stockade_integer(((int *)data)[0] + ((int *)data)[1]), NULL; }

HOST_FUNCTION(get_element) { return *result = stockade_integer(((int *)data)[arguments[0].integer]), NULL; }

HOST_FUNCTION(set_element) { return ((int *)data)[arguments[0].integer] = arguments[1].integer, NULL; }

static size_t two(void *data) { return 2; }

static const stockade_class_member members[] = {{"first", get_first, set_first, NULL},
                                                {.name = "total", .call = total}};
static const stockade_class pair_class = {NULL, members, 2, two, get_element, set_element}, opaque_class;

TEST(the_guest_reaches_only_what_a_class_lists) {
    int pair[] = {1, 0};
    stockade_value value = stockade_integer(5);
    stockade_builder *builder = builder_of("plugin.c");
    stockade_builder_polyglot_value(builder, "step", &value);
    isolate = build(builder);
    stockade_object *open = stockade_object_new(&pair_class, pair),
                    *opaque = stockade_object_new(&opaque_class, pair);
    OK(stockade_call(isolate, "advance", VALUES(stockade_object_value(open)), NULL));
    OK(stockade_polyglot_value(isolate, "total", &value));
    CHECK(pair[0] == 6 && pair[1] == 12 && value.integer == 18);
    stockade_error *error = stockade_call(isolate, "advance", VALUES(stockade_object_value(opaque)), NULL);
    CHECK(error && pair[0] == 6);
    stockade_error_free(error);
    stockade_object_free(open);
    stockade_object_free(opaque);
    stockade_isolate_free(isolate);
}
