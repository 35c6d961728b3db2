// Exceptions from great depth and out of a signal handler, and the unwinding of a thread that ends.
//@ levels: 0 2
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <cstdio>

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("%s, ", name); }
};

static long destroyed;
struct Counted {
    ~Counted() { destroyed++; }
};

[[gnu::noinline]] static long descend(long depth) {
    Counted counted;
    if (depth == 0) throw destroyed;
    return descend(depth - 1) + 1;
}

static void *leave(void *) {
    thread_local Noisy local{"thread-local"};
    Noisy outer{"outer"};
    pthread_cleanup_push([](void *) { std::printf("handler, "); }, nullptr);
    Noisy inner{"inner"};
    pthread_exit(const_cast<char *>(local.name));
    pthread_cleanup_pop(0);
}

static void *sleep_forever(void *) {
    Noisy sleeper{"cancelled"};
    for (;;) pause();
}

static volatile int zero;
[[gnu::noinline]] static int divide(int value) {
    if (value < 0) throw 0.0;
    return value / zero;
}

[[gnu::noinline]] static int count_frames(int depth) {
    static volatile int count;
    count = 0;
    if (depth) count_frames(depth - 1);
    else _Unwind_Backtrace([](_Unwind_Context *, void *) { return count = count + 1, _URC_NO_REASON; }, nullptr);
    return count;
}

static void catch_in_coroutine() {
    try {
        descend(3);
    } catch (long) {
        std::puts("caught in a coroutine");
    }
}

int main(int count, char **) {
    try {
        descend(50000);
    } catch (long) {
        std::printf("%ld destroyed\n", destroyed);
    }

    pthread_t thread;
    void *result;
    pthread_create(&thread, nullptr, leave, nullptr);
    pthread_join(thread, &result);
    std::printf("%s\n", static_cast<char *>(result));
    pthread_create(&thread, nullptr, sleep_forever, nullptr);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    std::printf("%d\n", result == PTHREAD_CANCELED);

    static char stack[1 << 16];
    stack_t alternate{stack, 0, sizeof stack};
    sigaltstack(&alternate, nullptr);
    struct sigaction action {};
    action.sa_handler = [](int signal) { throw signal; };
    action.sa_flags = SA_NODEFER | SA_ONSTACK;
    sigaction(SIGFPE, &action, nullptr);
    for (int round = 0; round < 2; round++) {
        try {
            Noisy guard{"guard"};
            std::printf("%d\n", divide(count + 6));
        } catch (int signal) {
            std::printf("signal %d in round %d\n", signal, round);
        }
    }

    std::printf("%d more frames\n", count_frames(count + 9) - count_frames(count - 1));

    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = alternate;
    inside.uc_link = &outside;
    makecontext(&inside, catch_in_coroutine, 0);
    swapcontext(&outside, &inside);
}
