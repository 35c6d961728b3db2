// The parts of libc++ that lean on the C library's layouts: locales, regular expressions, streams, clocks.
//@ flags: -std=c++23
//@ options: --dir .
//@ bitcode
#include <charconv>
#include <chrono>
#include <complex>
#include <condition_variable>
#include <cstdlib>
#include <cxxabi.h>
#include <filesystem>
#include <fstream>
#include <future>
#include <iomanip>
#include <iostream>
#include <locale>
#include <memory_resource>
#include <print>
#include <random>
#include <regex>
#include <sstream>

struct Announced {
    const char *name;

    ~Announced() { std::cout << name << " ends\n"; }
};

static Announced global{"global"};
static thread_local Announced local{"thread-local"};

int main() {
    std::locale classic = std::locale::classic(), unicode("C.UTF-8");
    std::cout << std::isalpha('a', classic) << std::isdigit('a', classic) << std::toupper('q', classic)
              << std::isupper(L'É', unicode) << ' ' << std::isalpha('a') << ' ' << unicode.name() << '\n';
    try {
        std::locale absent("xx_XX");
    } catch (const std::runtime_error &) {
        std::cout << "no such locale\n";
    }

    std::smatch match;
    std::string text = "width = 1024";
    std::cout << std::regex_match(text, match, std::regex(R"((\w+)\s*=\s*([[:digit:]]+))")) << match[2]
              << '\n';

    std::istringstream input("0x1f 2.5e3 2024-02-29 13:05");
    int number;
    double real;
    std::tm time{};
    input >> std::hex >> number >> real >> std::ws >> std::get_time(&time, "%Y-%m-%d %H:%M");
    std::cout << number << ' ' << std::setprecision(10) << real << ' ' << std::put_time(&time, "%e %B, %R")
              << ' ' << std::hexfloat << 0.1 << std::defaultfloat << ' ' << static_cast<void *>(nullptr)
              << ' ' << std::complex(1.0, 2.0) / std::complex(3.0, -4.0) << '\n';
    std::from_chars(text.data() + 8, text.data() + 12, real);
    std::println("{} {:>8.3f} {:%F}", real, 1 / 3.0L, std::chrono::sys_days(std::chrono::days(20000)));

    std::filesystem::create_directories("a/b");
    std::ofstream("a/b/file") << "content";
    std::filesystem::copy_file("a/b/file", "a/copy");
    std::error_code error;
    std::cout << std::filesystem::file_size("a/copy") << ' ' << std::ifstream("a/copy").rdbuf() << ' '
              << std::filesystem::remove_all("a") << ' ';
    std::filesystem::current_path("a", error);
    std::cout << error.message() << '\n';

    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::cout << std::condition_variable().wait_for(lock, std::chrono::milliseconds(2), [] { return false; })
              << '\n';
    std::thread([] { local.name = "worker's"; }).join();
    std::cout << std::async(std::launch::async, [] { return 42; }).get() << ' ' << local.name << '\n';

    std::pmr::monotonic_buffer_resource arena;
    std::pmr::vector<int> numbers(100, 1, &arena);
    char *name = abi::__cxa_demangle(typeid(match[0].str()).name(), nullptr, nullptr, nullptr);
    std::cout << numbers.size() << ' '
              << std::uniform_int_distribution(5, 5)(*std::make_unique<std::random_device>()) << ' ' << name
              << '\n';
    std::free(name);
}
