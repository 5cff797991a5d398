add_executable(plain plain.cpp)
target_link_libraries(plain PRIVATE sample_kernels)
kernelgate_add_test(NAME plain COMMAND plain 3 LIMIT "kernel_count == 3" "memcpy_count == 0")

foreach(program planted unplanted)
  add_executable(${program} planted.cpp)
  target_link_libraries(${program} PRIVATE sample_kernels kernelgate::benchmark_main)
  target_compile_definitions(${program} PRIVATE "PLANTED=$<STREQUAL:${program},planted>")
endforeach()

add_executable(small_benchmarks small_benchmarks.cpp)
target_link_libraries(small_benchmarks PRIVATE sample_kernels kernelgate::benchmark_main)
set_source_files_properties(batch.cpp small_benchmarks.cpp PROPERTIES COMPILE_DEFINITIONS
  "SMALL_BENCHMARK_COUNT=200;BATCH_PROJECT=\"${CMAKE_CURRENT_SOURCE_DIR}/batch_project\"")

add_library(hostile_kernels STATIC hostile/kernels.cu)
target_link_libraries(hostile_kernels PUBLIC sample_kernels)
# Launching from the device needs both.
set_target_properties(hostile_kernels PROPERTIES
  CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)

add_executable(yardstick
  hostile/body.cpp hostile/hostile.cpp hostile/recipe.cpp hostile/trial.cpp hostile/truth.cpp
  accuracy.cpp batch.cpp command.cpp counters.cpp event_timers.cpp gate.cpp gate_trial.cpp main.cpp
  scale.cpp speed.cpp subjects.cpp tuning.cpp)
target_link_libraries(yardstick PRIVATE
  hostile_kernels kernelgate::benchmark kernelgate_commands fmt::fmt nlohmann_json::nlohmann_json)
set(programs kernelgate_cli plain planted small_benchmarks unplanted)
if(TARGET CUDA::cublas)
  foreach(program noisy stalled)
    add_executable(${program} noisy.cpp)
    target_link_libraries(${program} PRIVATE library_kernels kernelgate::benchmark_main CUDA::cublas)
    target_compile_definitions(${program} PRIVATE "STALLS=$<STREQUAL:${program},stalled>")
    list(APPEND programs ${program})
  endforeach()
  target_sources(yardstick PRIVATE sustained.cpp)
  target_link_libraries(yardstick PRIVATE CUDA::cublas)
  target_compile_definitions(yardstick PRIVATE YARDSTICK_HAS_CUBLAS)
endif()
foreach(program IN LISTS programs)
  string(TOUPPER ${program} macro)
  add_dependencies(yardstick ${program})
  target_compile_definitions(yardstick PRIVATE "${macro}=\"$<TARGET_FILE:${program}>\"")
endforeach()
set_target_properties(yardstick PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" CUDA_RESOLVE_DEVICE_SYMBOLS OFF)
