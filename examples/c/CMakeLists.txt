cmake_minimum_required(VERSION 4.4)
project(pinnace_example C)

find_package(pinnace REQUIRED)
add_executable(solve solve.c)
target_link_libraries(solve PRIVATE pinnace::pinnace)
