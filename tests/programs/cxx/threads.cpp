// Threads, futures, exceptions between threads, waiting, and thread-local destructors.
//@ flags: -std=c++20
//@ bitcode

#include <atomic>
#include <barrier>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>
using namespace std::chrono_literals;
static std::atomic<int> total;

struct Tally {
    ~Tally() { total += count; }

    int count = 0;
};

static thread_local Tally tally;

int main() {
    int phases = 0;
    std::barrier barrier(3, [&]() noexcept { phases++; });
    std::vector<std::thread> threads;
    for (int id = 1; id <= 3; id++)
        threads.emplace_back([&, id] {
            for (int round = 0; round < 100; round++) try {
                    throw id;
                } catch (int caught) {
                    barrier.arrive_and_wait();
                    tally.count += caught;
                }
        });
    for (auto &thread : threads) thread.join();
    std::printf("%d %d\n", phases, total.load());
    try {
        std::async(std::launch::async, [] { throw std::logic_error("from another thread"); }).get();
    } catch (const std::logic_error &error) {
        std::puts(error.what());
    }
    std::mutex mutex;
    std::condition_variable condition;
    std::unique_lock lock(mutex);
    std::printf("%d\n", condition.wait_for(lock, 5ms, [] { return false; }));
    std::atomic<long> signal = 0;
    std::jthread waiter([&](std::stop_token stop) {
        signal = 1, signal.notify_one();
        while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
        std::puts("asked to stop");
    });
    signal.wait(0);
}
