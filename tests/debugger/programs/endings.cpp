// Ends in the way that its argument names.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>

static std::jmp_buf escape;

static void fail(const std::string &how, int *target) {
    int marker = 42;
    if (how == "null") *target = marker; // [null]
    if (how == "abort") std::abort(); // [abort]
    if (how == "throw") throw std::runtime_error("no luck"); // [throw]
    if (how == "library") marker = std::stoi(how); // [library]
    if (how == "jump") std::longjmp(escape, 1);
    if (how == "overflow") fail(how, &marker);
    if (how == "freed") {
        int *block = new int(1);
        delete block;
        *block = marker; // [freed]
    }
    if (how == "noise") std::printf("Content-Length: 5\r\n\r\n\xff h\xc3"), std::fflush(stdout), std::puts("\xa9");
}

static void recover(int round) {
    std::printf("recovered %d\n", round); // [recover]
}

int main(int, char **arguments) {
    static const std::string how = arguments[1];
    try {
        if (!setjmp(escape)) fail(how, nullptr); // [call]
    } catch (const std::exception &error) {
        std::puts(error.what()); // [catch]
    }
    recover(1); // [after]
}
