# A user's project around programs that are already built, so it needs no compiler. MODE is BATCH or
# empty.
cmake_minimum_required(VERSION 3.25)
project(batch NONE)
enable_testing()
include(../../../ctest/Functions.cmake)
add_executable(kernelgate::cli IMPORTED)
set_target_properties(kernelgate::cli PROPERTIES IMPORTED_LOCATION "${CLI}")
add_executable(small IMPORTED)
set_target_properties(small PROPERTIES IMPORTED_LOCATION "${PROGRAM}")
kernelgate_discover_benchmarks(small LIMIT "kernel_count == 1" REQUIRED ${MODE})
