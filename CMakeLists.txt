cmake_minimum_required(VERSION 3.25)
project(kernelgate VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Measures what CUDA code does on the GPU, and gates it")

option(KERNELGATE_BUILD_SAMPLES "Build the sample kernels and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KERNELGATE_BUILD_TESTS "Build the tests, and with them the samples" ${PROJECT_IS_TOP_LEVEL})
option(KERNELGATE_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(KERNELGATE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  enable_testing()
endif()

include(cmake/Dependencies.cmake)

# These hold only below this folder, whatever a parent project has set for itself.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_DEBUG_POSTFIX "")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${KERNELGATE_WERROR})
if(PROJECT_IS_TOP_LEVEL)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
else()
  add_compile_options(-w)
  set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES "")
endif()
# Compiling many files as one takes a third of the time.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

add_subdirectory(harness)
include(ctest/Functions.cmake)
if(KERNELGATE_INSTALL)
  include(cmake/Package.cmake)
endif()

if(KERNELGATE_BUILD_SAMPLES OR KERNELGATE_BUILD_TESTS)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for the H100, and PTX that the driver compiles for any other GPU.
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  endif()
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  add_subdirectory(kernels)
  add_subdirectory(bench)
endif()
if(KERNELGATE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
