cmake_minimum_required(VERSION 3.18)
project(pinnace_example C)

find_package(pinnace REQUIRED)
add_executable(solve solve.c)
target_link_libraries(solve PRIVATE pinnace::pinnace)
