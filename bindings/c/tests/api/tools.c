// Checked mode, crash reports and the debugger.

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
