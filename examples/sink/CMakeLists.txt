# A project of its own, against an installed rowferry:
#
#   cmake -S examples/sink -B build/sink -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/sink
cmake_minimum_required(VERSION 3.20)
project(sink_example LANGUAGES CXX)

find_package(rowferry 0.1 REQUIRED)
add_executable(sink_example main.cpp)
target_link_libraries(sink_example PRIVATE rowferry::rowferry)
