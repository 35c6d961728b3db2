// Registers three packed functions.
#include <stdio.h>
#include <stockade/packed.h>

static int greet(void *environment, const stockade_value *arguments, int32_t count, stockade_value *result) {
    const char *name = count == 1 ? stockade_as_string(&arguments[0]).data : NULL;
    if (!name) return stockade_raise("TypeError", "greet takes a name");
    char greeting[64];
    snprintf(greeting, sizeof greeting, "hello, %s", name);
    *result = stockade_retain(stockade_c_string(greeting));
    return 0;
}
STOCKADE_REGISTER("greet", greet);

// Multiplies a dense tensor of floats in place.
static int scale(void *environment, const stockade_value *arguments, int32_t count, stockade_value *result) {
    stockade_tensor *tensor = count == 2 ? stockade_as_tensor(&arguments[0]) : NULL;
    if (!tensor || tensor->element.code != STOCKADE_FLOAT || tensor->element.bits != 32 || arguments[1].tag != STOCKADE_REAL)
        return stockade_raise("TypeError", "scale takes a tensor of float32 and a real number");
    int64_t size = 1;
    for (int32_t dimension = 0; dimension < tensor->dimensions; dimension++) size *= tensor->shape[dimension];
    for (int64_t index = 0; index < size; index++) ((float *)tensor->data)[index] *= (float)arguments[1].real;
    return 0;
}
STOCKADE_REGISTER("scale", scale);

static int report(void *environment, const stockade_value *arguments, int32_t count, stockade_value *result) {
    return stockade_call_named("host.log", arguments, count, result);
}
STOCKADE_REGISTER("report", report);
