# A user's project, which ci/package builds. WAY says how it gets kernelgate, and FROM from where.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX CUDA)
enable_testing()

# Habits of a parent project that must not reach kernelgate.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(BUILD_SHARED_LIBS ON)
include_directories("${CMAKE_BINARY_DIR}/own")
file(CONFIGURE OUTPUT own/result/report.hpp CONTENT "#error This is the parent's header.\n")

function(describe_globals result)
  get_directory_property(text COMPILE_OPTIONS)
  foreach(variable BUILD_SHARED_LIBS CMAKE_BUILD_TYPE CMAKE_CUDA_ARCHITECTURES CMAKE_CUDA_FLAGS
      CMAKE_CXX_FLAGS CMAKE_CXX_STANDARD CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_UNITY_BUILD)
    string(APPEND text " ${variable}=${${variable}}")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

describe_globals(before)
if(WAY STREQUAL "find_package")
  find_package(kernelgate 0.3 REQUIRED)
elseif(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(kernelgate GIT_REPOSITORY "${FROM}" GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(kernelgate)
else()
  find_package(benchmark REQUIRED)
  find_package(GTest REQUIRED)
  target_compile_definitions(benchmark::benchmark INTERFACE FROM_THE_PARENT)
  target_compile_definitions(GTest::gmock INTERFACE FROM_THE_PARENT)
  set_property(SOURCE bench.cu tests.cu PROPERTY COMPILE_DEFINITIONS PARENT_HAS_FRAMEWORKS)
  add_subdirectory("${FROM}" _deps/kernelgate-build EXCLUDE_FROM_ALL)
endif()
describe_globals(after)
if(NOT after STREQUAL before)
  message(FATAL_ERROR "kernelgate changed ${before} to ${after}.")
endif()
if(TARGET sample_kernels OR TARGET host_tests)
  message(FATAL_ERROR "kernelgate added its samples or tests.")
endif()

add_executable(bench bench.cu)
target_link_libraries(bench PRIVATE kernelgate::benchmark_main)
kernelgate_discover_benchmarks(bench LIMITS limits.yaml)

add_executable(stock stock.cpp)
target_link_libraries(stock PRIVATE kernelgate::attach)
kernelgate_discover_benchmarks(stock)

add_executable(tests tests.cu)
target_link_libraries(tests PRIVATE kernelgate::gtest_main)
kernelgate_discover_tests(tests)

add_executable(app app.cu)
kernelgate_add_test(NAME app COMMAND app LIMIT "kernel_count == 2")

# Fails with or without a GPU, but only if the limits are judged.
add_test(NAME broken_limit COMMAND kernelgate::cli run --limit "real_time < 0.001ns" --
  $<TARGET_FILE:bench> --benchmark_filter=Cpu)
set_tests_properties(broken_limit PROPERTIES PASS_REGULAR_EXPRESSION "FAIL +Cpu.*kernelgate: fail")
