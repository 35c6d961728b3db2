// Throws through frames with and without destructors, and catches by base class.

#include <cstdio>
#include <stdexcept>
#include <string>
static long unwound;

struct Scope {
    ~Scope() { unwound++; }
};

[[gnu::noinline]] static long guarded(int depth, int value);

[[gnu::noinline]] static long plain(int depth, int value) {
    if (depth > 0) return guarded(depth - 1, value) % 1000 + depth;
    if (value % 4 != 0) throw std::out_of_range("bad value " + std::to_string(value));
    return value;
}

static long guarded(int depth, int value) {
    Scope scope;
    return plain(depth, value) + 1;
}

int main() {
    long sum = 0;
    for (int value = 0; value < 150000; value++) {
        try {
            sum += guarded(value % 7, value);
        } catch (const std::exception &error) {
            sum += error.what()[10];
        }
    }
    std::printf("%ld %ld\n", sum, unwound);
}
