// Runs each TEST, in a folder that holds the guests.

#include "check.h"

stockade_module *toolbox;

static struct {
    const char *name;
    void (*run)(stockade_isolate *);
} tests[100];

static size_t test_count;

int main(void) {
    CHECK(test_count > 0);
    OK(stockade_module_load("toolbox.c", &toolbox));
    for (size_t i = 0; i < test_count; i++) {
        stockade_isolate *isolate;
        fprintf(stderr, "%s\n", tests[i].name);
        OK(stockade_isolate_new(toolbox, &isolate));
        tests[i].run(isolate);
        OK(stockade_isolate_close(isolate));
    }
    stockade_module_free(toolbox);
    puts("all passed");
}

void add_test(const char *name, void (*test)(stockade_isolate *)) {
    CHECK(test_count < sizeof tests / sizeof *tests);
    tests[test_count].name = name;
    tests[test_count++].run = test;
}

void fail(const char *file, int line, const char *message) {
    fprintf(stderr, "%s:%d: %s\n", file, line, message);
    _Exit(1);
}

void expect(const char *file, int line, stockade_error *error, stockade_error_kind kind, const char *phrase) {
    const char *message = stockade_error_message(error);
    if (stockade_error_get_kind(error) != kind || !strstr(message, phrase)) fail(file, line, message);
    stockade_error_free(error);
}

void expect_description(const char *file, int line, stockade_value *value, const char *text) {
    stockade_value description;
    OK(stockade_value_describe(value, &description));
    if (strcmp(description.text, text)) fail(file, line, description.text);
    stockade_value_free(&description);
    stockade_value_free(value);
}

stockade_builder *builder_of(const char *path) {
    stockade_module *module;
    OK(stockade_module_load(path, &module));
    stockade_builder *builder = stockade_builder_new(module);
    stockade_module_free(module);
    return builder;
}

stockade_isolate *build(stockade_builder *builder) {
    stockade_isolate *isolate;
    OK(stockade_builder_build(builder, &isolate));
    stockade_builder_free(builder);
    return isolate;
}

stockade_error *try_to_build(stockade_builder *builder) {
    stockade_isolate *isolate;
    stockade_error *error = stockade_builder_build(builder, &isolate);
    CHECK(!error != !isolate);
    stockade_isolate_free(isolate);
    stockade_builder_free(builder);
    return error;
}

int64_t ask(stockade_isolate *isolate, const char *name) {
    stockade_value result;
    OK(stockade_call(isolate, name, NULL, 0, &result));
    CHECK(result.kind == STOCKADE_INTEGER);
    return result.integer;
}
