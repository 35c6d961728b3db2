cmake_minimum_required(VERSION 3.13)
project(c-host C)

find_package(stockade 0.1 REQUIRED)

add_executable(host host.c)
target_link_libraries(host PRIVATE stockade::stockade)

add_executable(host-static host.c)
target_link_libraries(host-static PRIVATE stockade::static)
