// Gives each of its arguments to a parser in the sandbox, and outlives the parser's crashes.
//
// Usage: host settings.c TEXT...

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <stockade.h>

static void check(stockade_error *error) {
    if (!error) return;
    fprintf(stderr, "host: %s\n", stockade_error_message(error));
    exit(stockade_error_status(error));
}

static stockade_error *on_setting(stockade_isolate *isolate, void *data, const stockade_value *arguments,
                                  size_t count, stockade_value *result) {
    (void)isolate, (void)result;
    if (count != 2 || arguments[0].kind != STOCKADE_TEXT || arguments[1].kind != STOCKADE_INTEGER)
        return stockade_error_new("on_setting takes a name and an integer");
    fprintf(data, "%s is %" PRId64 "\n", arguments[0].text, arguments[1].integer);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("Usage: host settings.c TEXT...\n", stderr);
        return 2;
    }

    stockade_module *module;
    check(stockade_module_load(argv[1], &module));

    stockade_function *import = stockade_function_new(on_setting, stdout);
    stockade_builder *builder = stockade_builder_new(module);
    stockade_builder_import(builder, "on_setting", import);
    stockade_builder_max_memory(builder, 64 << 20);
    stockade_builder_timeout(builder, 5);
    stockade_isolate *isolate;
    check(stockade_builder_build(builder, &isolate));

    for (int i = 2; i < argc; i++) {
        stockade_value text = stockade_text(argv[i]), summary, description;
        stockade_error *error = stockade_call(isolate, "parse", &text, 1, &summary);
        if (error) {
            printf("refused: %s\n", stockade_error_message(error));
            stockade_error_free(error);
            check(stockade_isolate_reset(isolate));
            continue;
        }
        check(stockade_value_describe(&summary, &description));
        puts(description.text);
        stockade_value_free(&description);
        stockade_value_free(&summary);
    }

    check(stockade_isolate_close(isolate));
    stockade_builder_free(builder);
    stockade_function_free(import);
    stockade_module_free(module);
}
