// Hash maps, trees, strings, sorting, virtual calls, streams and regular expressions.

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>
static std::mt19937 generator(7);

struct Expression {
    virtual ~Expression() = default;
    virtual unsigned evaluate(unsigned x) const = 0;
};

struct Variable : Expression {
    unsigned evaluate(unsigned x) const override { return x; }
};

template <typename Operation> struct Binary : Expression {
    unsigned evaluate(unsigned x) const override {
        return Operation()(left->evaluate(x), right->evaluate(x + 1));
    }

    std::unique_ptr<Expression> left, right;
};

static std::unique_ptr<Expression> grow(int depth);

template <typename Operation> static std::unique_ptr<Expression> branch(int depth) {
    auto node = std::make_unique<Binary<Operation>>();
    node->left = grow(depth - 1);
    node->right = grow(depth - 1);
    return node;
}

static std::unique_ptr<Expression> grow(int depth) {
    if (depth == 0) return std::make_unique<Variable>();
    return generator() % 2 ? branch<std::plus<>>(depth) : branch<std::bit_xor<>>(depth);
}

int main() {
    std::ostringstream text;
    for (int at = 0; at < 600000; at++) {
        unsigned key = generator() % 80000;
        text << "record-number-" << key << ' ' << generator() % 1000 / 8.0 << '\n';
    }
    std::istringstream input(text.str());
    std::unordered_map<std::string, double> totals;
    std::vector<std::string> names;
    double amount;
    for (std::string name; input >> name >> amount; names.push_back(name)) totals[name] += amount;
    std::sort(names.begin(), names.end());
    std::map<std::string, int> counts;
    for (const auto &name : names) counts[name]++;
    std::regex pattern(R"([a-z-]+(\d)\d*\1)");
    int matches = 0;
    for (const auto &[name, count] : counts) matches += std::regex_match(name, pattern) ? count : 0;
    auto expression = grow(12);
    unsigned checksum = 0;
    for (unsigned x = 0; x < 8000; x++) checksum += expression->evaluate(x);
    std::printf("%zu %.3f %d %u\n", counts.size(), totals[names[0]], matches, checksum);
}
