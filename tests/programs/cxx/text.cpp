// Regular expressions, locales, streams and formatting.
//@ flags: -std=c++23
//@ stdin: 3 1.5 rest of the line
//@ bitcode

#include <charconv>
#include <format>
#include <iomanip>
#include <iostream>
#include <locale>
#include <regex>
#include <sstream>

struct Grouped : std::numpunct<char> {
    char do_thousands_sep() const override { return '\''; }

    std::string do_grouping() const override { return "\3"; }
};

int main() {
    std::string text = "ada=36, Grace=85";
    std::regex entry(R"(([[:alpha:]]+)=(\d+))");
    for (std::sregex_iterator match(text.begin(), text.end(), entry), end; match != end; ++match)
        std::cout << (*match)[1] << ' ' << std::stoi((*match)[2]) << '\n';
    std::cout << std::regex_replace(text, entry, "$2:$1") << ' ' << std::boolalpha
              << std::regex_match("A b", std::regex(R"(\w\sB)", std::regex::icase)) << '\n';
    try {
        std::regex broken("(");
    } catch (const std::regex_error &error) {
        std::cout << (error.code() == std::regex_constants::error_paren) << '\n';
    }
    const std::locale &classic = std::locale::classic();
    std::cout << std::isalpha('a', classic) << std::isdigit('a', classic) << std::ispunct('!', classic)
              << std::toupper('q', classic) << std::isupper(L'É', std::locale("C.UTF-8")) << '\n';
    std::ostringstream stream;
    stream.imbue(std::locale(classic, new Grouped));
    std::tm date{.tm_mday = 29, .tm_mon = 1, .tm_year = 124};
    stream << 1234567890 << ' ' << std::fixed << std::setprecision(2) << 98765.4321L << ' '
           << std::put_time(&date, "%d %B %Y");
    std::cout << stream.str() << '\n';
    int count;
    double scale;
    std::getline(std::cin >> count >> scale >> std::ws, text);
    std::cout << std::format("{:*^9} {:#06x} {:.3e} {}\n", count, 255, scale, text);
    char digits[32];
    std::cout << std::string_view(digits, std::to_chars(digits, digits + 32, scale / 7).ptr) << '\n';
}
