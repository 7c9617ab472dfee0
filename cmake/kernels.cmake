# The kernels are one source, compiled once for each instruction set. Only these files may use wider
# instructions than the baseline: src/kernel/kernels.c picks among them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(targets ${PROJECT_SOURCE_DIR}/src/kernel/targets)
  set_source_files_properties(${targets}/avx2_single.c ${targets}/avx2_double.c
                              PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(${targets}/avx512_single.c ${targets}/avx512_double.c
                              PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mavx512vl;-mfma")
  link_libraries(sleef)
endif()
# Vectors are passed only to inlined functions, so GCC's notes on their calling convention do not apply.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU,Clang>:-Wno-psabi>)
