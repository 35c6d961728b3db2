// A plug-in. It exports nothing: it registers packed functions, and calls one of the host's.
#include <stockade/packed.h>

#include <numeric>

STOCKADE_REGISTER("mean", [](const stockade_tensor *samples) {
    if (samples->dimensions != 1 || samples->element.code != STOCKADE_FLOAT || samples->element.bits != 64)
        throw stockade::Error("TypeError", "mean takes a vector of float64");
    int64_t count = samples->shape[0];
    if (count == 0) throw stockade::Error("ValueError", "the mean of nothing");
    stockade::Function::find("log")("averaging " + std::to_string(count) + " samples");
    auto *first = static_cast<const double *>(samples->data);
    return std::accumulate(first, first + count, 0.0) / count;
});

STOCKADE_REGISTER("running_total", [] {
    return stockade::Function([total = 0.0](double sample) mutable { return total += sample; });
});
