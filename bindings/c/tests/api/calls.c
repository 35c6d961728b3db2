// Typed calls, the host's functions, and handles.

#include "check.h"

static stockade_error *call(stockade_isolate *isolate, const char *prototype, const stockade_word *arguments,
                            size_t count, stockade_word *result) {
    stockade_export *function;
    stockade_error *error = stockade_export_find(isolate, prototype, &function);
    if (!error) error = stockade_export_call(isolate, function, arguments, count, result);
    stockade_export_free(function);
    return error;
}

TEST(typed_calls_are_checked_and_use_only_their_own_bits) {
    stockade_word result, dirty[3];
    memset(dirty, 0x5a, sizeof dirty);
    dirty[0].i8 = -1, dirty[1].u16 = 65535, dirty[2].boolean = true;
    OK(call(isolate, "int widen(int8_t, uint16_t, bool)", dirty, 3, &result));
    CHECK(result.i32 == 65535);
    OK(call(isolate, "float half(float x);", WORDS({.f32 = 3}), &result));
    CHECK(result.f32 == 1.5f);
    OK(call(isolate, "double many(int, long, int, int, int, int, short, double, int)",
            WORDS({1}, {1}, {1}, {1}, {1}, {1}, {.i16 = -2}, {.f64 = 0.5}, {3}), &result));
    CHECK(result.f64 == 2806.5);

    FAILS(call(isolate, "double add(int, int)", NULL, 0, NULL), SIGNATURE_ERROR, "int add(int a, int b)");
    FAILS(call(isolate, "int add(int, int)", WORDS({1}), NULL), SIGNATURE_ERROR, "number of arguments");
    FAILS(call(isolate, "int (int, int)", NULL, 0, NULL), SIGNATURE_ERROR, "must name");
    FAILS(call(isolate, "add", NULL, 0, NULL), SIGNATURE_ERROR, "prototype");
}

TEST(a_guests_function_pointer_can_be_called) {
    stockade_word pointer, word;
    stockade_export *add;
    OK(call(isolate, "void *get_addition(void)", NULL, 0, &pointer));
    OK(stockade_export_at(isolate, pointer.pointer, "int (int, int)", &add));
    OK(stockade_export_call(isolate, add, WORDS({1}, {2}), &word));
    CHECK(word.i32 == 3);
    stockade_export_free(add);

    stockade_value function, value;
    OK(stockade_call(isolate, "get_addition", NULL, 0, &function));
    CHECK(function.kind == STOCKADE_FUNCTION);
    OK(stockade_function_call(isolate, function.function, VALUES(stockade_integer(3), stockade_integer(4)),
                              &value));
    CHECK(value.integer == 7);
    stockade_value_free(&function);
}

// Calls back into the guest, to add the number at `data`.
static stockade_error *tick(stockade_isolate *isolate, void *data, const stockade_word *arguments,
                            stockade_word *result) {
    if (arguments[0].i32 < 0) return stockade_error_new("too small");
    return call(isolate, "int add(int, int)", WORDS(arguments[0], {*(int *)data}), result);
}

TEST(an_import_can_call_back_and_fail) {
    int step = 10;
    stockade_word result;
    stockade_builder *builder = builder_of("ticker.c");
    stockade_builder_import_typed(builder, "int tick(double)", tick, &step);
    FAILS(try_to_build(builder), SIGNATURE_ERROR, "`tick`");
    builder = builder_of("ticker.c");
    stockade_builder_import_typed(builder, "int tick(int)", tick, &step);
    isolate = build(builder);
    OK(call(isolate, "int tick_twice(int)", WORDS({1}), &result));
    CHECK(result.i32 == 21);
    FAILS(call(isolate, "int tick_twice(int)", WORDS({-1}), &result), CALLBACK_ERROR, "too small");
    stockade_isolate_free(isolate);
}

static stockade_error *weigh(stockade_isolate *isolate, void *data, const stockade_word *arguments,
                             stockade_word *result) {
    result->f64 = arguments[5].i32 + 100 * arguments[6].i16 + arguments[7].f32;
    return NULL;
}

TEST(a_typed_callback_works_until_it_is_released) {
    stockade_word callback, result;
    OK(stockade_handle_callback(isolate, "double (int, int, int, int, int, int, short, float)", weigh, NULL,
                                &callback.pointer));
    OK(call(isolate, "double call_many(void *)", &callback, 1, &result));
    CHECK(result.f64 == -693.5);
    OK(stockade_handle_release(isolate, callback.pointer));
    FAILS(call(isolate, "double call_many(void *)", &callback, 1, &result), TRAPPED, "stale");
}

static stockade_error *echo(stockade_isolate *isolate, void *data, const stockade_value *arguments,
                            size_t count, stockade_value *result) {
    *result = arguments[0];
    return NULL;
}

static stockade_error *repeat(stockade_isolate *isolate, void *data, const stockade_value *arguments,
                              size_t count, stockade_value *result) {
    char text[20];
    snprintf(text, sizeof text, "%s%s", arguments[0].text, arguments[0].text);
    stockade_value local = stockade_text(text);
    return stockade_value_copy(&local, result);
}

TEST(a_host_function_takes_the_guests_types) {
    stockade_function *same = stockade_function_new(echo, NULL),
                      *doubled = stockade_function_new(repeat, NULL);
    stockade_value result;
    OK(stockade_call(isolate, "measure", VALUES(stockade_function_value(same)), &result));
    CHECK(result.integer == 4);
    OK(stockade_call(isolate, "measure", VALUES(stockade_function_value(doubled)), &result));
    CHECK(result.integer == 8);

    stockade_builder *builder = builder_of("ticker.c");
    stockade_builder_import(builder, "tick", same);
    stockade_function_free(same);
    stockade_function_free(doubled);
    isolate = build(builder);
    OK(stockade_call(isolate, "tick_twice", VALUES(stockade_integer(6)), &result));
    CHECK(result.integer == 6);
    stockade_isolate_free(isolate);
}

static stockade_error *misbehave(stockade_isolate *isolate, void *outer, const stockade_word *arguments,
                                 stockade_word *result) {
    FAILS(stockade_call(outer, "count", NULL, 0, NULL), HOST_ERROR, "is in a call");
    FAILS(stockade_isolate_close(outer), HOST_ERROR, "is in a call");
    FAILS(stockade_isolate_reset(isolate), HOST_ERROR, "that was built");
    stockade_isolate_free(isolate);
    result->i32 = ask(isolate, "count");
    return NULL;
}

TEST(a_host_function_cannot_pull_the_isolate_from_under_its_caller) {
    stockade_word callback, result;
    OK(stockade_handle_callback(isolate, "int (int)", misbehave, isolate, &callback.pointer));
    OK(call(isolate, "int twice(void *, int)", WORDS(callback, {0}), &result));
    CHECK(result.i32 == 2);
}

static void clear(void *data) { *(int *)data = 0; }

static const stockade_class number_class = {.release = clear}, other_class;

static stockade_error *open_number(stockade_isolate *isolate, void *data, const stockade_word *arguments,
                                   stockade_word *result) {
    stockade_error *error = stockade_handle_data(isolate, arguments[0].pointer, &number_class, &data);
    if (!error) result->i32 = *(int *)data;
    return error;
}

TEST(a_handle_keeps_its_object_and_its_type) {
    int number = 42;
    stockade_object *object = stockade_object_new(&number_class, &number),
                    *other = stockade_object_new(&other_class, NULL);
    stockade_value returned;
    OK(stockade_call(isolate, "same", VALUES(stockade_object_value(object)), &returned));
    CHECK(returned.kind == STOCKADE_OBJECT &&
          stockade_object_data(returned.object, &number_class) == &number);
    CHECK(!stockade_object_data(returned.object, &other_class));
    stockade_value_free(&returned);

    stockade_word callback, handle, other_handle, result;
    OK(stockade_handle_callback(isolate, "int (void *)", open_number, NULL, &callback.pointer));
    OK(stockade_handle_new(isolate, object, &handle.pointer));
    OK(stockade_handle_new(isolate, other, &other_handle.pointer));
    stockade_object_free(object);
    stockade_object_free(other);
    OK(call(isolate, "int visit(void *, void *)", WORDS(callback, handle), &result));
    CHECK(result.i32 == 42);
    OK(stockade_handle_release(isolate, handle.pointer));
    CHECK(number == 0);
    FAILS(call(isolate, "int visit(void *, void *)", WORDS(callback, other_handle), &result), TRAPPED,
          "wrong type");
}
