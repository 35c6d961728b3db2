// The order of prioritised constructors, global objects, local statics, atexit handlers and destructors
// around exit().
//@ bitcode

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

struct Noisy {
    std::string name;

    explicit Noisy(const char *n) : name(n) { std::printf("make %s\n", n); }

    ~Noisy() { std::printf("drop %s\n", name.c_str()); }
};

static std::map<std::string, int> &registry() {
    static std::map<std::string, int> r;
    return r;
}

static Noisy &lazy() {
    static Noisy n("lazy static");
    return n;
}

__attribute__((constructor(300))) static void third() {
    std::puts("constructor 300");
    registry()["c300"] = 3;
}

__attribute__((constructor(101))) static void first() { std::puts("constructor 101"); }

__attribute__((destructor(101))) static void last() { std::puts("destructor 101"); }

__attribute__((destructor(300))) static void before_last() { std::puts("destructor 300"); }

static Noisy plain_a("global a");
static Noisy early __attribute__((init_priority(200))) ("priority 200");
static bool streams_ready = (std::cout << "cout works before main\n", registry()["global"] = 1, true);
static Noisy row[2] = {Noisy("row 0"), Noisy("row 1")};
static int slot_runs;

static void from_slot() { slot_runs++; }

__attribute__((used, section(".init_array"))) static void (*slot)() = from_slot;

static void late() { std::puts("handler registered during exit"); }

static void leave() {
    std::printf("unflushed text survives, ");
    std::exit(0);
}

int main() {
    std::printf("main: ready %d, init_array entry ran %d time\n", streams_ready, slot_runs);
    for (auto &[key, value] : registry()) std::printf("registered %s=%d\n", key.c_str(), value);
    std::atexit([] { std::puts("first handler"); });
    lazy();
    lazy();
    std::atexit([] {
        std::puts("second handler");
        std::atexit(late);
    });
    Noisy local("local that exit never drops");
    leave();
}
