// Grants and streams.

#include <sys/stat.h>

#include "check.h"

// Runs show.c, and checks its status and its output.
static void run(stockade_builder *builder, const char *file, int expected_status,
                const char *expected_output) {
    stockade_capture *capture = stockade_capture_new(100);
    stockade_builder_capture_output(builder, 1, capture);
    stockade_builder_discard_output(builder, 2);
    stockade_isolate *isolate = build(builder);
    int status;
    stockade_value output, refusal;
    OK(stockade_isolate_run(isolate, (const char *[]){"show", file}, file ? 2 : 1, &status));
    OK(stockade_capture_take(capture, &output));
    CHECK(status == expected_status && !strcmp(output.text, expected_output));
    OK(stockade_isolate_refusal(isolate, &refusal));
    CHECK(status == 1 ? strstr(refusal.text, file) != NULL : refusal.kind == STOCKADE_NULL);
    stockade_value_free(&refusal);
    stockade_value_free(&output);
    stockade_capture_free(capture);
    stockade_isolate_free(isolate);
}

static void note_opening(void *data, const char *line) {
    *(bool *)data |= strstr(line, "/data/note") != NULL;
}

TEST(a_program_reads_only_what_it_was_granted) {
    CHECK(mkdir("folder", 0700) == 0);
    FILE *file = fopen("folder/note", "w");
    CHECK(fputs("on disk", file) >= 0 && fclose(file) == 0);
    run(builder_of("show.c"), "folder/note", 1, "");

    bool was_traced = false;
    stockade_builder *builder = builder_of("show.c");
    stockade_builder_dir(builder, "folder", "/data", false);
    stockade_builder_env(builder, "STATUS", "7");
    stockade_builder_trace_system_calls(builder, note_opening, &was_traced);
    run(builder, "/data/note", 7, "on disk");
    CHECK(was_traced);

    CHECK(setenv("STATUS", "9", true) == 0);
    builder = builder_of("show.c");
    stockade_builder_file(builder, "/note", "in memory", 9, false);
    stockade_builder_inherit_env(builder, "STATUS");
    run(builder, "/note", 9, "in memory");

    builder = builder_of("show.c");
    stockade_builder_input_bytes(builder, "input", 5);
    run(builder, NULL, 0, "input");
}

static ptrdiff_t read_file(void *file, void *bytes, size_t length) { return fread(bytes, 1, length, file); }

static ptrdiff_t write_file(void *file, const void *bytes, size_t length) {
    return fwrite(bytes, 1, length, file);
}

TEST(streams_can_be_functions) {
    char text[] = "through", copy[20] = "";
    FILE *input = fmemopen(text, strlen(text), "r"), *output = fmemopen(copy, sizeof copy, "w");
    stockade_builder *builder = builder_of("show.c");
    stockade_builder_input_from(builder, read_file, input);
    stockade_builder_output_to(builder, 1, write_file, output);
    isolate = build(builder);
    int status;
    FAILS(stockade_isolate_run(isolate, ARRAY(const char *, "show", NULL), &status), HOST_ERROR, "is null");
    OK(stockade_isolate_run(isolate, ARRAY(const char *, "show"), &status));
    stockade_isolate_free(isolate);
    CHECK(fclose(input) == 0 && fclose(output) == 0 && !strcmp(copy, text));
}

TEST(a_native_function_can_be_granted) {
    const char source[] = "double cbrt(double); double root(double x) { return cbrt(x); }";
    stockade_compiler *compiler = stockade_compiler_new();
    stockade_compiler_bytes(compiler, "root.c", source, strlen(source));
    stockade_compiler_flag(compiler, "-fno-builtin");
    stockade_compiler_import(compiler, "cbrt");
    stockade_module *module;
    OK(stockade_compiler_load(compiler, &module));
    FAILS(try_to_build(stockade_builder_new(module)), SIGNATURE_ERROR, "`cbrt`");
    stockade_builder *builder = stockade_builder_new(module);
    stockade_builder_allow_native(builder, "libm.so.6:double cbrt(double)");
    isolate = build(builder);
    stockade_value root;
    OK(stockade_call(isolate, "root", VALUES(stockade_real(8)), &root));
    CHECK(root.real == 2);
    stockade_isolate_free(isolate);
    stockade_module_free(module);
    stockade_compiler_free(compiler);
}
