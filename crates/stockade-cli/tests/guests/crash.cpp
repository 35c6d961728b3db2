// Ends in the way that its argument names, on a second thread. Tests find lines by their comments.
#include <cstdlib>
#include <string_view>
#include <thread>

namespace work {
thread_local int visits;
int *volatile null;
extern const int constant = 1;
volatile int zero;

static int dive(int depth) {
    volatile int kept = depth;
    return zero ? 0 : dive(depth + 1) + kept;
}

static inline int inner(std::string_view how) {
    void (*volatile wild)() = reinterpret_cast<void (*)()>(0x123456);
    int *volatile fixed = const_cast<int *>(&constant);
    if (how == "null") *null = 1; // null
    if (how == "unmapped") return null[1 << 28]; // unmapped
    if (how == "constant") *fixed = 2; // constant
    if (how == "overflow") return dive(0) + zero; // overflow
    if (how == "pointer") wild(); // pointer
    if (how == "division") return 7 / zero; // division
    if (how == "trap") __builtin_trap(); // trap
    if (how == "breakpoint") __builtin_debugtrap(); // breakpoint
    if (how == "abort") throw 1; // abort
    while (!zero) {} // timeout
    return 0;
}

static void outer(const char *how) {
    visits = 42;
    zero = inner(how); // outer
}
} // namespace work

int main(int count, char **arguments) {
    std::thread(work::outer, arguments[count - 1]).join(); // main
}
