// C++ exceptions: base-class matching, unwinding order, rethrow, nesting, exception_ptr and throws from
// inside the library.
//@ bitcode

#include <algorithm>
#include <cstdio>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <vector>

struct Guard {
    int id;

    ~Guard() { std::printf("~%d(%d) ", id, std::uncaught_exceptions()); }
};

struct Coded {
    int code = 77;
    virtual ~Coded() = default;
};

struct Both : std::runtime_error, virtual Coded {
    Both() : runtime_error("both") {}
};

struct Half {
    Guard a{1}, b{2};

    Half() try { throw 2.5; } catch (double) {

        std::printf("ctor-handler ");
    }
};

struct Tidy {
    ~Tidy() {
        try {
            throw 'x';
        } catch (char c) {
            std::printf("inner-%c ", c);
        }
    }
};

[[gnu::noinline]] static void descend(int n) {
    Guard g{n};
    if (!n) throw Both();
    descend(n - 1);
}

static void attempt(const char *name, const std::function<void()> &f) {
    std::printf("%s: ", name);
    try {
        f();
        std::puts("no throw");
    } catch (const Coded &c) {
        std::printf("Coded %d %s\n", c.code, dynamic_cast<const std::exception &>(c).what());
    } catch (const Coded *p) {
        std::printf("pointer %d\n", p ? p->code : -1);
    } catch (const std::out_of_range &) {
        std::puts("out_of_range");
    } catch (const std::bad_cast &) {
        std::puts("bad_cast");
    } catch (const std::bad_alloc &) {
        std::puts("bad_alloc");
    } catch (const std::nested_exception &n) {
        attempt("nested", [&] { n.rethrow_nested(); });
    } catch (const std::logic_error &) {
        std::puts("logic_error");
    } catch (double d) {
        std::printf("double %g\n", d);
    } catch (...) {
        std::puts("something else");
    }
}

int main() {
    static Both shared;
    attempt("unwind", [] { descend(3); });
    attempt("constructor", [] { Half h; });
    attempt("throw while unwinding", [] {
        Tidy t;
        throw 1;
    });
    attempt("rethrow", [] {
        try {
            throw Both();
        } catch (Coded &c) {
            c.code++;
            throw;
        }
    });
    attempt("derived pointer", [] { throw &shared; });
    attempt("null pointer", [] { throw nullptr; });
    attempt("vector", [] { (void)std::vector<int>(2).at(9); });
    attempt("stoi", [] { (void)std::stoi("pear"); });
    attempt("cast", [] {
        Coded c, *volatile p = &c;
        (void)dynamic_cast<Both &>(*p);
    });
    attempt("huge new", [] {
        volatile size_t n = size_t(1) << 60;
        char *volatile p = new char[n];
        delete[] p;
    });
    attempt("comparator", [] {
        std::vector<int> v{3, 1, 2};
        std::sort(v.begin(), v.end(), [](int, int) -> bool { throw 0.5; });
    });
    attempt("wrap", [] {
        try {
            descend(0);
        } catch (...) {
            std::throw_with_nested(std::runtime_error("outer"));
        }
    });
    std::exception_ptr kept;
    try {
        throw 8.0;
    } catch (...) {
        kept = std::current_exception();
    }
    for (int i = 0; i < 2; i++) attempt("kept", [&] { std::rethrow_exception(kept); });
    long total = 0;
    for (int i = 0; i < 2000; i++) try {
            if (i % 3) throw i;
        } catch (int v) {
            total += v;
        }
    std::printf("total %ld, in flight %d\n", total, std::uncaught_exceptions());
}
