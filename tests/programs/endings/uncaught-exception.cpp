//@ status: 134
//@ stderr: nobody listens

#include <stdexcept>

int main() { throw std::runtime_error("nobody listens"); }
