// std::filesystem and file streams in a granted folder.
//@ options: --dir .
//@ bitcode

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
namespace fs = std::filesystem;

int main() {
    fs::create_directories("tree/deep/with space");
    std::ofstream("tree/deep/é.txt") << "first line\nsecond line\n";
    fs::copy("tree/deep", "tree/copy", fs::copy_options::recursive);
    fs::rename("tree/copy/é.txt", "tree/moved.txt");
    fs::create_symlink("deep/é.txt", "tree/link");
    fs::resize_file("tree/moved.txt", 5);
    std::set<std::string> lines;
    for (const auto &entry : fs::recursive_directory_iterator("tree"))
        lines.insert(entry.path().string() +
                     (entry.is_directory() ? "/" : " " + std::to_string(entry.file_size())));
    for (const auto &line : lines) std::cout << line << '\n';
    std::cout << fs::canonical("tree/link").lexically_relative(fs::current_path()) << ' '
              << fs::equivalent("tree/link", "tree/deep/é.txt") << '\n';
    std::cout << std::ifstream("tree/link").seekg(11).rdbuf();
    try {
        fs::remove("tree");
    } catch (const fs::filesystem_error &error) {
        std::cout << (error.code() == std::errc::directory_not_empty) << ' ' << error.path1() << '\n';
    }
    std::cout << fs::remove_all("tree") << ' ' << fs::exists("tree") << '\n';
}
