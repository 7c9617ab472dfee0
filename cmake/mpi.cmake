# One file knows of MPI. It is a target of its own, so that turning MPI on or off compiles nothing else.
add_library(ranks OBJECT src/base/ranks.c)
target_include_directories(ranks PRIVATE src)
target_sources(pinnace_core PRIVATE $<TARGET_OBJECTS:ranks>)
target_sources(pinnace PRIVATE $<TARGET_OBJECTS:ranks>)

if(PINNACE_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  target_compile_definitions(ranks PRIVATE PINNACE_MPI)
  target_link_libraries(ranks PRIVATE MPI::MPI_C)
  target_link_libraries(pinnace_core PUBLIC ${MPI_C_LIBRARIES})
  target_link_libraries(pinnace PRIVATE ${MPI_C_LIBRARIES})
endif()

if(PINNACE_TESTS) # tests/cli/on_ranks.py runs it
  add_executable(ranks_agree EXCLUDE_FROM_ALL tests/separable/ranks_agree.c)
  target_include_directories(ranks_agree PRIVATE tests)
  target_link_libraries(ranks_agree PRIVATE pinnace_core cmocka)
endif()
