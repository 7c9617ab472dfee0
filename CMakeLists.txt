cmake_minimum_required(VERSION 3.18)
project(pinnace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Optimal control of differential equations that are stated as formulas")

option(PINNACE_TESTS "Build the unit tests" ON)
option(PINNACE_CUDA "Build the module for --device cuda, which needs the CUDA toolkit" OFF)
option(PINNACE_MPI "Let `mpirun pinnace solve` share the training among ranks" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(options -Wall -Wextra -Wshadow -fno-math-errno -fno-trapping-math -ffp-contract=fast)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")
add_compile_definitions(_GNU_SOURCE)

# Debian may hold several builds of OpenBLAS. The OpenMP one shares our threads.
set(ENV{PKG_CONFIG_PATH} "$ENV{PKG_CONFIG_PATH}:/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp/pkgconfig")
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET openblas lapacke yaml-0.1 jansson zlib)
find_path(SUITESPARSE_HEADERS umfpack.h PATH_SUFFIXES suitesparse REQUIRED)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
set(libraries PkgConfig::LIBRARIES OpenMP::OpenMP_C csv umfpack klu lbfgsb m ${CMAKE_DL_LIBS})
add_link_options(LINKER:--as-needed)

function(embed list)
  add_custom_command(
    OUTPUT ${list}.c DEPENDS cmake/embed.cmake ${ARGN} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DLIST=${list} "-DFILES=${ARGN}" -DOUTPUT=${list}.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
endfunction()
file(GLOB examples CONFIGURE_DEPENDS examples/*.yaml examples/*.csv)
file(GLOB assets CONFIGURE_DEPENDS src/output/assets/*)
embed(embedded_examples ${examples})
embed(embedded_assets ${assets} ${CHART_JS})

include(cmake/kernels.cmake)

# All of the library, with its insides in reach of the tests.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/(cuda/module/|base/ranks.c)")
add_library(pinnace_core STATIC ${core_sources} embedded_examples.c embedded_assets.c)
target_include_directories(pinnace_core PUBLIC src include)
target_include_directories(pinnace_core SYSTEM PUBLIC ${SUITESPARSE_HEADERS})
target_compile_definitions(pinnace_core PRIVATE PINNACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(pinnace_core PUBLIC ${libraries})

add_library(pinnace SHARED $<TARGET_OBJECTS:pinnace_core>)
add_library(pinnace::pinnace ALIAS pinnace)
set_target_properties(pinnace PROPERTIES LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(pinnace INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(pinnace PRIVATE ${libraries})
target_link_options(pinnace PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(command ${command_sources})
set_target_properties(command PROPERTIES OUTPUT_NAME pinnace)
if(SKBUILD) # pip puts the command far from the library, so it carries its own
  target_link_libraries(command PRIVATE pinnace_core)
else()
  target_link_libraries(command PRIVATE pinnace m)
endif()

if(PINNACE_TESTS)
  enable_testing()
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/test_*.c)
  foreach(source IN LISTS test_sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE tests)
    target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${name} PRIVATE pinnace_core cmocka)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  target_link_options(test_wrong_adjoint PRIVATE LINKER:--wrap=system_derive)
endif()

add_executable(gauss_newton_step EXCLUDE_FROM_ALL bench/gauss_newton_step.c)
target_link_libraries(gauss_newton_step PRIVATE pinnace_core)

include(cmake/cuda.cmake)
include(cmake/mpi.cmake)
include(cmake/install.cmake)
