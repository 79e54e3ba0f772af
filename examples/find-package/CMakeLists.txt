cmake_minimum_required(VERSION 4.4)
project(Nearest LANGUAGES CXX)

find_package(Taskscape 0.2 REQUIRED)
add_executable(nearest main.cpp)
target_link_libraries(nearest PRIVATE Taskscape::core)
