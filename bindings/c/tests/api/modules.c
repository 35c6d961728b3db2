// Compiling, loading, and mistakes in using the API.

#include "check.h"

static void note_warning(void *data, const char *line) { *(bool *)data |= strstr(line, "careful") != NULL; }

TEST(a_compiler_takes_several_inputs_and_writes_an_image) {
    const char source[] = "#warning careful\nint tick(int x) { return x + STEP; }";
    bool was_warned = false;
    stockade_compiler *compiler = stockade_compiler_new();
    stockade_compiler_file(compiler, "ticker.c");
    stockade_compiler_bytes(compiler, "tick.c", source, strlen(source));
    stockade_compiler_flag(compiler, "-DSTEP=5");
    stockade_compiler_optimisation_level(compiler, 1);
    stockade_compiler_processor(compiler, "x86-64-v2");
    stockade_compiler_export(compiler, "tick_twice");
    stockade_compiler_without_cache(compiler);
    stockade_compiler_on_warning(compiler, note_warning, &was_warned);
    OK(stockade_compiler_write(compiler, "ticker.stk"));
    CHECK(was_warned);
    stockade_compiler_free(compiler);

    stockade_module *module, *again;
    stockade_value value, measurement;
    OK(stockade_module_load("ticker.stk", &module));
    CHECK(stockade_module_is_library(module));
    OK(stockade_module_exports(module, &value));
    SHOWS(value, "[\"tick_twice\"]");
    OK(stockade_module_measurement(module, &measurement));
    OK(stockade_module_load_measured("ticker.stk", measurement.text, &again));
    stockade_module_free(module);
    FAILS(stockade_module_load_measured("ticker.c", measurement.text, &module), LOAD_ERROR, measurement.text);
    CHECK(!module);
    stockade_value_free(&measurement);

    OK(stockade_isolate_new(again, &isolate));
    stockade_module_free(again);
    OK(stockade_call(isolate, "tick_twice", VALUES(stockade_integer(1)), &value));
    CHECK(value.integer == 11);
    stockade_isolate_free(isolate);
}

TEST(a_module_lists_its_imports_and_constants) {
    stockade_module *module;
    stockade_value value;
    OK(stockade_module_load("ticker.c", &module));
    OK(stockade_module_imports(module, &value));
    SHOWS(value, "[\"tick\"]");
    FAILS(stockade_isolate_new(module, &isolate), SIGNATURE_ERROR, "`tick`");
    stockade_module_free(module);
    OK(stockade_module_constant(toolbox, "LIMIT", &value));
    CHECK(value.integer == 12);
    FAILS(stockade_module_constant(toolbox, "LIMTI", &value), SIGNATURE_ERROR, "LIMTI");
}

TEST(a_setters_mistake_is_reported_later) {
    stockade_module *module;
    stockade_compiler *compiler = stockade_compiler_new();
    stockade_compiler_file(compiler, "missing.c");
    stockade_compiler_flag(compiler, NULL);
    FAILS(stockade_compiler_load(compiler, &module), COMPILE_ERROR, "missing.c");
    stockade_compiler_free(compiler);

    stockade_builder *builder = stockade_builder_new(toolbox);
    stockade_builder_env(builder, "NAME", NULL);
    stockade_builder_timeout(builder, -1);
    FAILS(try_to_build(builder), HOST_ERROR, "`value` is null");
    builder = stockade_builder_new(toolbox);
    stockade_builder_timeout(builder, -1);
    FAILS(try_to_build(builder), RANGE_ERROR, "-1");
    builder = stockade_builder_new(toolbox);
    stockade_builder_discard_output(builder, 0);
    FAILS(try_to_build(builder), GRANT_ERROR, "no output stream");
    builder = stockade_builder_new(toolbox);
    stockade_builder_net(builder, "127.0.0.1:port");
    FAILS(try_to_build(builder), GRANT_ERROR, "ADDRESS");
}

TEST(null_and_malformed_arguments_are_errors) {
    stockade_module *module;
    stockade_value value, wrong = stockade_integer(1);
    FAILS(stockade_module_load(NULL, &module), HOST_ERROR, "`path` is null");
    FAILS(stockade_module_load("toolbox.c", NULL), HOST_ERROR, "`result` is null");
    FAILS(try_to_build(stockade_builder_new(NULL)), HOST_ERROR, "`module` is null");
    stockade_builder_max_memory(NULL, 1);
    FAILS(try_to_build(NULL), HOST_ERROR, "`builder` is null");
    FAILS(stockade_call(NULL, "count", NULL, 0, &value), HOST_ERROR, "`isolate` is null");
    FAILS(stockade_call(isolate, NULL, NULL, 0, &value), HOST_ERROR, "`name` is null");
    FAILS(stockade_call(isolate, "\xff", NULL, 0, &value), HOST_ERROR, "UTF-8");
    FAILS(stockade_call(isolate, "add", NULL, 2, &value), HOST_ERROR, "length 2 is null");
    FAILS(stockade_call(isolate, "add", &wrong, -1, &value), HOST_ERROR, "cannot exist");
    FAILS(stockade_call(isolate, "first", VALUES(stockade_bytes(NULL, 3)), &value), HOST_ERROR, "is null");
    FAILS(stockade_call(isolate, "pick", VALUES(stockade_out(NULL)), &value), HOST_ERROR, "is null");
    FAILS(stockade_call(isolate, "mirror", VALUES(stockade_record(&wrong, 1)), &value), SIGNATURE_ERROR,
          "needs a name");
    wrong.kind = 99;
    FAILS(stockade_call(isolate, "first", &wrong, 1, &value), SIGNATURE_ERROR, "99 is no kind");
    FAILS(stockade_export_call(isolate, NULL, NULL, 0, NULL), HOST_ERROR, "`function` is null");
    FAILS(stockade_isolate_close(NULL), HOST_ERROR, "`isolate` is null");
    CHECK(value.kind == STOCKADE_NULL && !stockade_buffer_data(NULL) && !stockade_value_member(NULL, "x"));
    stockade_value_free(NULL);
    stockade_isolate_free(NULL);
    CHECK(ask(isolate, "count") == 1);
}
