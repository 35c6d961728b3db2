#include <map>
#include <memory>
#include <string>
#include <vector>

namespace geo {
enum class Kind { Flat, Round };
int made = 2;

struct Base {
    int id = 9;
};

struct Shape : Base {
    double width = 1.25;
    Kind kind = Kind::Round;

    template <typename T> T measure(T scale, const std::vector<int> &numbers, std::string name) const {
        auto owner = std::make_unique<Base>();
        std::map<int, long> ages{{1, 10}, {2, 20}};
        const int &last = numbers.back();
        std::pair<char, float> pair{'a', 0.5f};
        return scale * width + last + name.size() + owner->id + pair.second + made; // [stop]
    }
};
} // namespace geo

int main() {
    geo::Shape shape;
    shape.measure(3L, {4, 5, 6}, "circle"); // [call]
}
