// Memory bugs in C++. table.h says how to read this.
#ifndef BUG
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "table.h"

struct Shape {
    virtual ~Shape() = default;
    virtual long sides() const { return 0; }
};

struct Square : Shape {
    long sides() const override { return 4; }
    long side = 1;
};

#define BUG 0
#include __FILE_NAME__
#undef BUG
#define BUG 1
#include __FILE_NAME__
#else

CASE(array_new_past) {
    int *numbers = new int[5]; //: allocated
    numbers[4 + BUG] = 1;      //: write of 4 bytes, 0 bytes past a heap block of 20 bytes
    delete[] numbers;
}

CASE(vector_index_past) {
    std::vector<int> numbers(3); //: allocated
    numbers[2 + BUG] = 1;        //: 0 bytes past a heap block of 12 bytes
}

CASE(array_index_past) {
    std::array<long, 3> numbers{};
    sink = numbers[2 + BUG]; //: read of 8 bytes, 0 bytes past a stack object of 24 bytes
}

CASE(span_too_long) {
    char bytes[9] = {};
    for (char &byte : std::span(bytes, (9 + BUG) * one)) byte = one; //: 0 bytes past a stack object of 9 bytes
}

CASE(cast_to_larger_class) {
    std::unique_ptr<Shape> shape(BUG ? new Shape : new Square);
    static_cast<Square &>(*shape).side = 2; //: 0 bytes past a heap block of 8 bytes
}

CASE(reference_after_growth) {
    std::vector<long> numbers(2); //: allocated
    long &first = numbers[0];
    if (BUG) numbers.push_back(1); //: freed
    sink = first;                  //: a heap block of 16 bytes that was freed
}

CASE(iterator_after_erase) {
    std::map<int, int> squares{{2, 4}};
    auto found = squares.find(2);
    if (BUG) squares.erase(2); //: freed
    sink = found->second;      //: that was freed
}

CASE(virtual_call_after_delete) {
    Shape *shape = new Square; //: allocated
    if (BUG) delete shape;
    sink = shape->sides(); //: a heap block of 16 bytes that was freed
    if (!BUG) delete shape;
}

CASE(pointer_after_reset) {
    auto owner = std::make_unique<int>(1); //: allocated
    int *borrowed = owner.get();
    if (BUG) owner.reset(); //: freed
    *borrowed = 2;          //: a heap block of 4 bytes that was freed
}

CASE(view_of_temporary) {
    std::string lasting(40, 'a');
    std::string_view view = BUG ? std::string_view(lasting + "b") : lasting;
    sink = view[0]; //: that was freed
}

CASE(string_after_delete) {
    auto *text = new std::string;
    if (BUG) delete text;  //: freed
    text->append("a", one); //: a heap block of 24 bytes that was freed
    if (!BUG) delete text;
}

static std::function<int()> OWN(make_counter)(int &lasting) {
    int count = 0, &used = BUG ? count : lasting;
    return [&used] { return ++used; }; //: a stack object of 4 bytes after its return
}
CASE(capture_after_return) {
    int count = 0;
    sink = OWN(make_counter)(count)();
}

CASE(exception_after_catch) {
    static const int lasting = 0;
    const int *code = &lasting;
    try {
        throw 3; //: allocated
    } catch (const int &caught) {
        if (BUG) code = &caught;
    }
    sink = *code; //: that was freed
}

CASE(double_delete) {
    int *number = new int;  //: allocated
    delete number;          //: freed
    if (BUG) delete number; //: double free of a heap block of 4 bytes
}

#endif
