// Virtual and multiple inheritance, RTTI, member pointers, thunks and objects passed by value.
//@ levels: 0 2
//@ bitcode

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <memory>
#include <typeinfo>

struct Block {
    long values[6];
};

struct Base {
    virtual ~Base() { std::puts("~Base"); }

    virtual Base *self() { return this; }

    int shared = 1;
};

struct Left : virtual Base {
    virtual int left() { return 2; }
};

struct Right : virtual Base {
    virtual long weigh(Block, long, long, long, long, long, long) { return 0; }

    virtual int sum(int, ...) { return 0; }

    int plain(int x) { return x + shared; }
};

struct Both : Left, Right {
    ~Both() override { std::puts("~Both"); }

    Both *self() override { return this; }

    // Calls through `Right` reach these two by thunks that pass stack arguments on.
    [[gnu::noinline]] long weigh(Block block, long a, long, long, long, long, long f) override {
        return block.values[5] * a + f + own;
    }

    [[gnu::noinline]] int sum(int count, ...) override {
        va_list list;
        va_start(list, count);
        double total = own;
        while (count--) {
            total += va_arg(list, int);
            total += va_arg(list, double);
        }
        va_end(list);
        return total;
    }

    int own = 1000;
};

struct Tracked {
    Tracked() = default;

    Tracked(const Tracked &other) : copies(other.copies + 1) {}

    const Tracked *home = this;
    int copies = 0;
};

struct alignas(256) Aligned {
    char byte;
};

[[gnu::noinline]] Tracked pass(Tracked value) { return value; }

int main() {
    std::unique_ptr<Base> owner = std::make_unique<Both>();
    Base *volatile base = owner.get();
    Right *volatile right = dynamic_cast<Right *>(base);
    std::printf("%d %d\n", dynamic_cast<Left *>(right)->left(), base->self() == base);
    std::printf("%ld %d\n", right->weigh({{0, 0, 0, 0, 0, 7}}, 2, 0, 0, 0, 0, 3),
                right->sum(6, 1, .5, 2, .5, 3, .5, 4, .5, 5, .5, 6, .5));
    int (Both::*volatile method)(int) = &Right::plain;
    int (Left::*volatile virtual_method)() = &Left::left;
    Both &both = dynamic_cast<Both &>(*base);
    std::printf("%d %d\n", (both.*method)(4), (both.*virtual_method)());
    char *name = abi::__cxa_demangle(typeid(owner).name(), nullptr, nullptr, nullptr);
    std::printf("%s %s\n", typeid(both).name(), name);
    std::free(name);
    Tracked first, second = pass(first);
    auto aligned = std::make_unique<Aligned[]>(3);
    std::printf("%d %d %zu\n", second.copies, second.home == &second,
                reinterpret_cast<std::uintptr_t>(aligned.get()) % 256);
}
