set(kernels matmul.cu reduction.cu saxpy.cu transpose.cu vector_add.cu yardstick.cu)
if(CMAKE_UNITY_BUILD)
  # Before version 3.31, CMake does not do this for CUDA.
  list(TRANSFORM kernels REPLACE "(.+)" "#include \"kernels/\\1\"\n" OUTPUT_VARIABLE includes)
  string(JOIN "" includes ${includes})
  file(CONFIGURE OUTPUT all_kernels.cu CONTENT "${includes}")
  set(kernels "${CMAKE_CURRENT_BINARY_DIR}/all_kernels.cu")
endif()
add_library(sample_kernels STATIC graph.cpp pipeline.cpp ${kernels})
target_include_directories(sample_kernels PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(sample_kernels PUBLIC CUDA::cudart_static)

# Apart from the rest, as Thrust takes long to compile and the samples do not need it.
add_library(library_kernels STATIC libraries.cu)
target_link_libraries(library_kernels PUBLIC sample_kernels)

add_library(gallery_kernels STATIC
  gallery_arithmetic.cu gallery_data.cu gallery_launches.cu gallery_memory.cu)
target_link_libraries(gallery_kernels PUBLIC sample_kernels)
