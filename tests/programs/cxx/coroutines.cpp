// Generators, and tasks that resume each other a million times in constant stack.
//@ flags: -std=c++20
//@ levels: 0 2
//@ bitcode

#include <coroutine>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <utility>

struct Task {
    struct promise_type {
        struct Return : std::suspend_always {
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
                return self.promise().waiter;
            }
        };

        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }

        std::suspend_always initial_suspend() { return {}; }

        Return final_suspend() noexcept { return {}; }

        std::suspend_always yield_value(long next) { return value = next, std::suspend_always{}; }

        void return_value(long last) { value = last; }

        void unhandled_exception() { error = std::current_exception(); }

        std::coroutine_handle<> waiter = std::noop_coroutine();
        std::exception_ptr error;
        long value = 0;
    };

    ~Task() { handle.destroy(); }

    bool await_ready() { return false; }

    std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) {
        return handle.promise().waiter = waiter, handle;
    }

    long await_resume() {
        if (handle.promise().error) std::rethrow_exception(handle.promise().error);
        return handle.promise().value;
    }

    long next() { return handle.resume(), await_resume(); }

    std::coroutine_handle<promise_type> handle;
};

static Task fibonacci() {
    for (long a = 0, b = 1;; a = std::exchange(b, a + b)) co_yield a;
}

static Task checked(long value) {
    if (value < 0) throw std::range_error("negative");
    co_return value;
}

static Task total(long count) {
    long sum = 0;
    for (long at = 0; at < count; at++) sum += co_await checked(at);
    try {
        co_await checked(-1);
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
    co_return sum;
}

int main() {
    Task numbers = fibonacci();
    for (int at = 0; at < 10; at++) std::printf("%ld ", numbers.next());
    std::printf("%ld\n", total(1000000).next());
}
