# A user's project whose flags would defeat the linker's --wrap. ci/package builds it.
cmake_minimum_required(VERSION 3.25)
project(awkward_flags CXX)
enable_testing()

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_BUILD_TYPE Release)
find_package(kernelgate REQUIRED)

# Stands in for Google Benchmark as a subproject, and is added after kernelgate.
add_library(benchmark STATIC library.cpp)
add_library(benchmark::benchmark ALIAS benchmark)
add_executable(caller caller.cpp)
target_link_libraries(caller PRIVATE benchmark::benchmark)
target_link_options(caller PRIVATE "LINKER:--wrap=IsRedirected")
add_test(NAME lto_hides_no_call COMMAND caller)

target_compile_definitions(kernelgate_attach_code PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
add_test(NAME old_abi_is_named
  COMMAND "${CMAKE_COMMAND}" --build "${CMAKE_BINARY_DIR}" --target kernelgate_attach_code)
set_tests_properties(old_abi_is_named PROPERTIES
  PASS_REGULAR_EXPRESSION "error.*Remove -D_GLIBCXX_USE_CXX11_ABI=0")
