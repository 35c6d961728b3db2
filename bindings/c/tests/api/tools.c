// Checked mode, crash reports, the debugger and the profiler.

#include <pthread.h>
#include <unistd.h>

#include "check.h"

// Frees the compiler.
static stockade_isolate *compile(stockade_compiler *compiler, const char *source) {
    stockade_module *module;
    stockade_compiler_bytes(compiler, "source.c", source, strlen(source));
    OK(stockade_compiler_load(compiler, &module));
    stockade_isolate *isolate = build(stockade_builder_new(module));
    stockade_module_free(module);
    stockade_compiler_free(compiler);
    return isolate;
}

TEST(checked_mode_catches_a_small_overrun) {
    stockade_compiler *compiler = stockade_compiler_new();
    stockade_compiler_checked(compiler, false);
    isolate = compile(compiler, "char row[13]; void mark(int i) { row[i] = 1; }");
    OK(stockade_call(isolate, "mark", VALUES(stockade_integer(12)), NULL));
    FAILS(stockade_call(isolate, "mark", VALUES(stockade_integer(13)), NULL), TRAPPED, "13 bytes");
    stockade_isolate_free(isolate);
}

TEST(only_a_debug_image_listens_for_a_debugger) {
    FAILS(stockade_isolate_listen_for_debugger(isolate, "socket", false), HOST_ERROR, "debug");
    stockade_compiler *compiler = stockade_compiler_new();
    stockade_compiler_for_debugging(compiler);
    isolate = compile(compiler, "int one(void) { return 1; }");
    OK(stockade_isolate_listen_for_debugger(isolate, "socket", false));
    CHECK(access("socket", F_OK) == 0 && ask(isolate, "one") == 1);
    stockade_isolate_free(isolate);
    CHECK(access("socket", F_OK) != 0);
}

// Frees the text.
static bool mentions(stockade_value *text, const char *phrase) {
    bool is_there = text->kind == STOCKADE_TEXT && strstr(text->text, phrase);
    stockade_value_free(text);
    return is_there;
}

TEST(a_trap_carries_its_report) {
    stockade_value report;
    CHECK(ask(isolate, "count_here") == 1);
    stockade_error *error = stockade_call(isolate, "first", VALUES(stockade_null()), NULL);
    OK(stockade_error_report(error, false, &report));
    CHECK(strstr(report.text, "toolbox.c:") && strstr(report.text, "return *text") &&
          mentions(&report, "calls_here"));
    OK(stockade_error_report(error, true, &report));
    CHECK(mentions(&report, "\"memory_map\""));
    stockade_error_free(error);

    error = stockade_call(isolate, "missing", NULL, 0, NULL);
    OK(stockade_error_report(error, false, &report));
    CHECK(report.kind == STOCKADE_NULL);
    stockade_error_free(error);
}

static void *spin(void *isolate) { return stockade_call(isolate, "spin", NULL, 0, NULL); }

TEST(a_live_guest_can_be_inspected) {
    stockade_value value;
    stockade_pointer place;
    int64_t offset;
    CHECK(ask(isolate, "count_here") == 1);
    OK(stockade_thread_local_offset(toolbox, "calls_here", &offset));
    OK(stockade_thread_local(isolate, "calls_here", &place));
    OK(stockade_read_value(isolate, place, "int", &value));
    CHECK(offset < 0 && value.integer == 1);
    FAILS(stockade_thread_local(isolate, "missing", &place), SIGNATURE_ERROR, "missing");
    OK(stockade_thread_report(isolate, true, &value));
    CHECK(mentions(&value, "\"calls_here\""));

    stockade_inspector *inspector;
    pthread_t thread;
    void *error;
    OK(stockade_inspector_new(isolate, &inspector));
    CHECK(pthread_create(&thread, NULL, spin, isolate) == 0);
    for (bool was_seen = false; !was_seen; sched_yield()) {
        OK(stockade_inspector_threads(inspector, false, &value));
        was_seen = value.length == 1 && strstr(value.items[0].text, "spin");
        stockade_value_free(&value);
    }
    OK(stockade_isolate_cancel(isolate));
    CHECK(pthread_join(thread, &error) == 0);
    FAILS(error, CANCELLED, "");
    stockade_inspector_free(inspector);
}

static stockade_error *name_itself(stockade_isolate *isolate, void *data, const stockade_value *arguments,
                                   size_t count, stockade_value *result) {
    *result = arguments[0];
    return stockade_profile_as(isolate, "my_callback");
}

TEST(the_profiler_names_each_crossing) {
    stockade_profiler *profiler;
    stockade_profile *first, *second;
    stockade_value text;
    stockade_function *callback = stockade_function_new(name_itself, NULL);
    OK(stockade_profiler_start(0, &profiler));
    OK(stockade_call(isolate, "twice", VALUES(stockade_function_value(callback), stockade_integer(1)), NULL));
    OK(stockade_profiler_read(profiler, true, &first));
    OK(stockade_profiler_read(profiler, false, &second));
    stockade_profiler_free(profiler);

    OK(stockade_profile_describe(first, false, &text));
    CHECK(strstr(text.text, "twice") && mentions(&text, "my_callback"));
    OK(stockade_profile_describe(second, true, &text));
    CHECK(!strstr(text.text, "twice") && mentions(&text, "\"crossings\""));
    OK(stockade_profile_write(first, "profile.html"));
    CHECK(access("profile.html", F_OK) == 0);
    stockade_profile_free(first);
    stockade_profile_free(second);
    stockade_function_free(callback);
}
