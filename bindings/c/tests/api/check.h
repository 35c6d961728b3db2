#include <stdio.h>
#include <stdlib.h>
#include <stockade.h>

// Defines a test, which main.c runs. `isolate` is a fresh one of `toolbox`.
#define TEST(NAME)                                                                                           \
    static void NAME(stockade_isolate *isolate);                                                             \
    __attribute__((constructor)) static void add_##NAME(void) { add_test(#NAME, NAME); }                     \
    static void NAME(stockade_isolate *isolate)

#define CHECK(CONDITION) ((CONDITION) ? (void)0 : fail(__FILE__, __LINE__, #CONDITION))
#define OK(CALL) expect(__FILE__, __LINE__, CALL, STOCKADE_OK, "")
#define FAILS(CALL, KIND, PHRASE) expect(__FILE__, __LINE__, CALL, STOCKADE_##KIND, PHRASE)
// Checks how a result prints, and frees it.
#define SHOWS(VALUE, TEXT) expect_description(__FILE__, __LINE__, &(VALUE), TEXT)

// An array and its length.
#define ARRAY(TYPE, ...) (TYPE[]){__VA_ARGS__}, sizeof((TYPE[]){__VA_ARGS__}) / sizeof(TYPE)
#define VALUES(...) ARRAY(stockade_value, __VA_ARGS__)
#define WORDS(...) ARRAY(stockade_word, __VA_ARGS__)

extern stockade_module *toolbox;

void add_test(const char *name, void (*test)(stockade_isolate *));
void fail(const char *file, int line, const char *message);
void expect(const char *file, int line, stockade_error *error, stockade_error_kind kind, const char *phrase);
void expect_description(const char *file, int line, stockade_value *value, const char *text);

stockade_builder *builder_of(const char *path);
// Both free the builder.
stockade_isolate *build(stockade_builder *builder);
stockade_error *try_to_build(stockade_builder *builder);
// Calls a function that takes nothing and returns an integer.
int64_t ask(stockade_isolate *isolate, const char *name);
