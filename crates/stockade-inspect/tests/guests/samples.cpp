// Types and values of C++.
#include <array>
#include <atomic>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

namespace geo {
enum class Corner : unsigned char { First, Last = 200 };
struct Shape {
    int id = 1;
    virtual ~Shape() = default;
};
struct Circle : Shape {
    static int made;
    double radius = 2;
    Corner corner = Corner::Last;
};
struct Plain {
    int x;
};
int measure(const Circle &circle, Plain plain, std::string &&name) { return circle.id + plain.x + name[0]; }
} // namespace geo

geo::Circle circle;
geo::Circle &same_circle = circle;
std::string short_text = "short", long_text(30, 'x');
std::u16string wide_text = u"wide é";
std::string_view view = "view";
std::vector<std::string> words{"a", "b"};
std::vector<bool> bits{true, false, true};
std::vector<int> many(100000, 7);
std::span<int> span(many.data(), 2);
std::array<short, 2> array{1, 2};
std::deque<long> deque;
std::list<int> list{1, 2, 3};
std::forward_list<int> forward_list{4, 5};
std::map<int, int> squares{{1, 1}, {2, 4}, {3, 9}, {4, 16}, {5, 25}};
std::map<std::string, double> prices{{"tea", 1.5}};
std::set<char> letters{'b', 'a'};
std::unordered_map<int, std::string> names{{7, "seven"}};
std::unique_ptr<geo::Plain> unique(new geo::Plain{8}), empty;
std::shared_ptr<int> shared = std::make_shared<int>(9);
std::optional<int> some = 3, none;
std::variant<int, std::string> variant = "two";
std::tuple<int, bool> tuple{1, true};
std::pair<int, float> pair{1, 0.1f};
std::atomic<int> atomic = 6;

extern "C" void prepare() {
    for (long number = 0; number < 600; number++) deque.push_front(number);
    deque.erase(deque.begin() + 90, deque.end());
}
