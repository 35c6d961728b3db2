// A program that uses the installed C library.

#include <stdio.h>
#include <stockade.h>

int main(void) {
    stockade_module *module = NULL;
    stockade_isolate *isolate = NULL;
    stockade_value arguments[] = {stockade_integer(1), stockade_integer(2)}, sum;
    stockade_error *error = stockade_module_load("geometry.c", &module);
    if (!error) error = stockade_isolate_new(module, &isolate);
    if (!error) error = stockade_call(isolate, "add", arguments, 2, &sum);
    if (error) {
        fprintf(stderr, "%s\n", stockade_error_message(error));
        return 1;
    }
    printf("%d\n", (int)sum.integer);
}
