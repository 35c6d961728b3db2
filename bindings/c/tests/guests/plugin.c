#include <graalvm/llvm/polyglot.h>
#include <stockade/packed.h>

static int scale(void *environment, const stockade_value *arguments, int32_t count, stockade_value *result) {
    stockade_tensor *tensor = count == 2 ? stockade_as_tensor(&arguments[0]) : NULL;
    if (!tensor) return stockade_raise("TypeError", "scale takes a tensor and a factor");
    for (int i = 0; i < tensor->shape[0] * tensor->shape[1]; i++)
        ((float *)tensor->data)[i] *= arguments[1].real;
    *result = stockade_new_tensor(tensor->element, tensor->dimensions, tensor->shape);
    return 0;
}

STOCKADE_REGISTER("scale", scale);

static int ask_host(void *environment, const stockade_value *arguments, int32_t count,
                    stockade_value *result) {
    return stockade_call_named("host.count", arguments, count, result);
}

STOCKADE_REGISTER("ask_host", ask_host);

void advance(void *pair) {
    int step = polyglot_as_i32(polyglot_import("step"));
    polyglot_put_member(pair, "first", polyglot_as_i32(polyglot_get_member(pair, "first")) + step);
    polyglot_set_array_element(pair, 1, polyglot_as_i32(polyglot_get_array_element(pair, 0)) * 2);
    polyglot_export("total", polyglot_invoke(pair, "total"));
}
