# The module that `--device cuda` loads. The library finds it beside itself, by a name that holds the version.
set(module_name pinnace-cuda-${PROJECT_VERSION})
set(module_folder ${PROJECT_SOURCE_DIR}/src/cuda/module)

if(PINNACE_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES all-major)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 13.0 REQUIRED)
  add_library(cuda_module MODULE ${module_folder}/calls.c ${module_folder}/kernels_single.cu
                                 ${module_folder}/kernels_double.cu)
  set_target_properties(cuda_module PROPERTIES OUTPUT_NAME ${module_name} CUDA_STANDARD 20
                                               CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(cuda_module PRIVATE src)
  target_link_libraries(cuda_module PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cusolver)
  target_link_options(cuda_module PRIVATE LINKER:--no-undefined LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR})
  set_target_properties(pinnace gauss_newton_step PROPERTIES BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN")
  add_dependencies(pinnace cuda_module)
endif()

if(PINNACE_TESTS)
  # The same module, compiled for the CPU: see tests/cuda/stand_in/stand_in.h.
  set(stand_in ${PROJECT_SOURCE_DIR}/tests/cuda/stand_in)
  set(watched ${stand_in}/kernels_single.c ${stand_in}/kernels_double.c)
  set_source_files_properties(${watched} PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fsanitize=thread")
  add_library(stand_in SHARED ${module_folder}/calls.c ${stand_in}/runtime.c ${stand_in}/libraries.c ${watched})
  set_target_properties(stand_in PROPERTIES OUTPUT_NAME ${module_name} LIBRARY_OUTPUT_DIRECTORY stand-in)
  target_include_directories(stand_in PRIVATE src ${stand_in})
  target_link_libraries(stand_in PRIVATE PkgConfig::LIBRARIES m)

  foreach(test test_gpu test_gpu_faults test_gpu_training)
    add_dependencies(${test} stand_in)
    target_compile_definitions(${test} PRIVATE STAND_IN="$<TARGET_FILE:stand_in>")
  endforeach()
  add_test(NAME test_gpu_on_a_gpu COMMAND test_gpu ${PROJECT_BINARY_DIR}/lib${module_name}.so)
  set_tests_properties(test_gpu_on_a_gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()
