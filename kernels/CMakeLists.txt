# Before version 3.31, CMake does not compile CUDA files as one. Further arguments are those files.
function(add_kernels name)
  set(sources ${ARGN})
  if(CMAKE_UNITY_BUILD)
    list(TRANSFORM sources REPLACE "(.+)" "#include \"kernels/\\1\"\n" OUTPUT_VARIABLE includes)
    string(JOIN "" includes ${includes})
    file(CONFIGURE OUTPUT all_${name}.cu CONTENT "${includes}")
    set(sources "${CMAKE_CURRENT_BINARY_DIR}/all_${name}.cu")
  endif()
  add_library(${name} STATIC ${sources})
endfunction()

add_kernels(sample_kernels matmul.cu reduction.cu saxpy.cu transpose.cu vector_add.cu yardstick.cu)
target_sources(sample_kernels PRIVATE graph.cpp pipeline.cpp)
target_include_directories(sample_kernels PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(sample_kernels PUBLIC CUDA::cudart_static)

# Apart from the rest, as Thrust takes long to compile and the samples do not need it.
add_library(library_kernels STATIC libraries.cu)
target_link_libraries(library_kernels PUBLIC sample_kernels)

add_kernels(gallery_kernels
  gallery_arithmetic.cu gallery_data.cu gallery_launches.cu gallery_memory.cu)
target_link_libraries(gallery_kernels PUBLIC sample_kernels)
target_compile_options(gallery_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
