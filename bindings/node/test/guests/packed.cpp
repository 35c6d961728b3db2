#include <stockade/packed.h>

STOCKADE_REGISTER("greet", [](std::string name) { return stockade::Function::find("shout")("hello, " + name); });
