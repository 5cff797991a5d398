include(GoogleTest)

# The tests' own speed does not matter; the time to compile them does.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_library(test_support STATIC support/fake_gpu.cpp support/process.cpp)
target_include_directories(test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(test_support SYSTEM
  PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${KERNELGATE_CUPTI_INCLUDE_DIR}")
target_link_libraries(test_support PUBLIC kernelgate_internals nlohmann_json::nlohmann_json)
set_target_properties(test_support PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_source_files_properties(device/stray_work_test.cpp gpu/host_calls_test.cpp
  PROPERTIES COMPILE_DEFINITIONS
  "NAMES_CALLERS=$<AND:$<BOOL:${KERNELGATE_BACKTRACE_LIBRARY}>,$<BOOL:${KERNELGATE_BACKTRACE_HEADER}>>")

add_library(test_kernels STATIC device/test_kernels.cu)
target_link_libraries(test_kernels PUBLIC library_kernels)

# Programs that the tests run.
function(add_program source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
endfunction()
add_program(frontends/standalone/standalone.cpp)
add_program(command/fake_command.cpp kernelgate_commands)
add_program(command/fake_program.cpp)
add_program(device/device_cases.cpp kernelgate::benchmark test_kernels)
add_program(frontends/benchmark/fake_cases.cpp kernelgate::benchmark)
add_program(frontends/benchmark/stock_main.cpp kernelgate::benchmark)
add_library(fake_suite_code OBJECT
  frontends/attach/fake_suite.cpp frontends/attach/fake_event_loops.cpp)
target_link_libraries(fake_suite_code PUBLIC test_support kernelgate::attach)
add_executable(fake_suite)
target_link_libraries(fake_suite PRIVATE benchmark::benchmark_main fake_suite_code)
add_program(frontends/attach/own_suite_main.cpp fake_suite_code)
add_library(shared_timer SHARED frontends/attach/shared_timer.cpp)
# Only the headers: a static Google Benchmark is in the executable.
target_include_directories(shared_timer SYSTEM
  PRIVATE $<TARGET_PROPERTY:benchmark::benchmark,INTERFACE_INCLUDE_DIRECTORIES>)
add_program(frontends/attach/shared_timer_suite.cpp
  shared_timer benchmark::benchmark_main kernelgate::attach)
add_program(device/device_loops.cpp benchmark::benchmark_main kernelgate::attach test_kernels)
add_program(device/device_timers.cpp benchmark::benchmark_main kernelgate::attach test_kernels)
add_program(frontends/gtest/fake_tests.cpp kernelgate::gtest)
add_program(frontends/gtest/own_main.cpp kernelgate::gtest_main)
add_program(device/device_suite.cpp kernelgate::gtest_main test_kernels)
add_program(gpu/capture_buffer.cpp sample_kernels)

# For the tests of the Python package, whose own copy of the core it must find.
add_library(simulated_gpu MODULE python/simulated_gpu.cpp)
target_link_libraries(simulated_gpu PRIVATE test_support)
set_target_properties(simulated_gpu PROPERTIES SKIP_BUILD_RPATH ON)

add_executable(device_program device/device_program.cpp)
target_link_libraries(device_program PRIVATE test_kernels)
target_compile_definitions(device_program PRIVATE "CUPTI_LIBRARY=\"${KERNELGATE_CUPTI_LIBRARY}\"")

add_library(needed SHARED command/needs_library.cpp)
target_compile_definitions(needed PRIVATE LIBRARY=1)
add_library(lacking_library SHARED command/needs_library.cpp)
target_compile_definitions(lacking_library PRIVATE LIBRARY=0)
add_executable(needs_library command/needs_library.cpp)
target_link_libraries(needs_library PRIVATE needed)
set_target_properties(needs_library PROPERTIES SKIP_BUILD_RPATH ON)

# Each program's path is a macro: its name in capitals.
function(runs_programs target)
  add_dependencies(${target} ${ARGN})
  foreach(program IN LISTS ARGN)
    string(TOUPPER ${program} macro)
    target_compile_definitions(${target} PRIVATE "${macro}=\"$<TARGET_FILE:${program}>\"")
  endforeach()
  target_compile_definitions(${target} PRIVATE "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\""
    "CMAKE=\"${CMAKE_COMMAND}\"" "CTEST=\"${CMAKE_CTEST_COMMAND}\"")
endfunction()

# Apart from the rest, so that ThreadSanitizer needs little built.
add_executable(thread_tests gpu/record_buffers_test.cpp)
target_link_libraries(thread_tests PRIVATE test_support GTest::gmock_main)
gtest_discover_tests(thread_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS host TIMEOUT 60)

add_executable(host_tests
  session/meter_test.cpp session/settings_test.cpp frontends/standalone/standalone_test.cpp
  bench/recording_test.cpp
  ci/gate_script_test.cpp code/code_test.cpp
  command/doctor_test.cpp command/exhaustion_test.cpp command/gate_test.cpp command/run_test.cpp
  command/commits_test.cpp command/ranges_test.cpp ctest/discover_test.cpp frontends/attach/attach_test.cpp
  docs/manual_test.cpp
  frontends/benchmark/adapter_test.cpp frontends/gtest/adapter_test.cpp
  gate/comparison_test.cpp gate/judge_test.cpp gate/promise_test.cpp gate/shift_test.cpp
  gate/recorded_noise_test.cpp gate/waiting_test.cpp
  gpu/counter_names_test.cpp gpu/decoder_test.cpp gpu/host_calls_test.cpp
  gpu/loaded_code_test.cpp gpu/set_ups_test.cpp gpu/untraced_graphs_test.cpp
  measure/workloads_test.cpp trace/long_symbols_test.cpp
  formats/format1_test.cpp formats/limits_file_test.cpp formats/console_test.cpp formats/result_reader_test.cpp
  measure/clocks_test.cpp measure/estimator_test.cpp result/messages_test.cpp counters/counter_passes_test.cpp
  measure/neighbours_test.cpp measure/sampler_test.cpp measure/trace_test.cpp
  trace/attribution_test.cpp result/limit_test.cpp trace/profile_test.cpp
  result/properties_test.cpp base/statistics_test.cpp
  formats/ranking_test.cpp formats/reports_test.cpp
  counters/source_lines_test.cpp gpu/line_table_test.cpp
  counters/flaws_test.cpp measure/tuning_test.cpp trace/short_names_test.cpp
  ctest/batch_test.cpp measure/memory_test.cpp trace/memory_ledger_test.cpp)
target_link_libraries(host_tests
  PRIVATE test_support kernelgate_commands gallery_kernels recording GTest::gmock_main ${CMAKE_DL_LIBS})
# ci/sanitize is for the product.
target_compile_options(host_tests PRIVATE $<$<CONFIG:Sanitized>:-fno-sanitize=all>)
runs_programs(host_tests fake_cases fake_command fake_program fake_suite fake_tests kernelgate_cli
  lacking_library needs_library own_main own_suite_main replay shared_timer_suite standalone
  stock_main)
function(add_cubin name source)
  set(cubin "${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin")
  add_custom_command(OUTPUT "${cubin}" DEPENDS ${source} VERBATIM
    COMMAND "${CMAKE_CUDA_COMPILER}" -cubin -std=c++17 -arch=sm_90 "-I${PROJECT_SOURCE_DIR}" ${ARGN}
            -o "${cubin}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
  target_sources(host_tests PRIVATE "${cubin}")
endfunction()
add_cubin(test_kernels device/test_kernels.cu)
add_cubin(lines gpu/line_kernels.cu -lineinfo)
add_cubin(code16 gpu/code_kernels.cu -DTABLE=16)
add_cubin(code64 gpu/code_kernels.cu -DTABLE=64)
foreach(side old new)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${side}.o")
  add_custom_command(OUTPUT "${object}" DEPENDS code/kernels.cu VERBATIM
    COMMAND "${CMAKE_CUDA_COMPILER}" -c -lineinfo -gencode=arch=compute_80,code=sm_80
            -gencode=arch=compute_90,code=sm_90 "-D$<IF:$<STREQUAL:${side},new>,CHANGED,UNCHANGED>"
            -o "${object}" "${CMAKE_CURRENT_SOURCE_DIR}/code/kernels.cu")
  add_custom_target(${side}_code DEPENDS "${object}")
  add_dependencies(host_tests ${side}_code)
endforeach()
target_compile_definitions(host_tests PRIVATE
  "CODE_OBJECTS=\"${CMAKE_CURRENT_BINARY_DIR}\"" "CUDA_COMPILER=\"${CMAKE_CUDA_COMPILER}\""
  "TEST_CUBIN=\"${CMAKE_CURRENT_BINARY_DIR}/test_kernels.cubin\""
  "CODE_CUBINS=\"${CMAKE_CURRENT_BINARY_DIR}/code\"")
gtest_discover_tests(host_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS host TIMEOUT 240)

add_subdirectory(docs)

find_program(NSIGHT_COMPUTE ncu HINTS "${CUDAToolkit_BIN_DIR}")
find_program(COMPUTE_SANITIZER compute-sanitizer HINTS "${CUDAToolkit_BIN_DIR}")
add_executable(device_tests
  device/known_answers_test.cpp device/processes_test.cpp device/stray_work_test.cpp
  device/command_test.cpp device/counters_test.cpp device/tuning_test.cpp
  device/unchanged_code_test.cpp  device/workloads_test.cpp device/memory_test.cpp support/main.cpp)
target_link_libraries(device_tests PRIVATE test_support gallery_kernels test_kernels CUDA::cublas GTest::gmock)
target_compile_definitions(device_tests PRIVATE
  "NSIGHT_COMPUTE=\"${NSIGHT_COMPUTE}\"" "COMPUTE_SANITIZER=\"${COMPUTE_SANITIZER}\"")
runs_programs(device_tests device_cases device_loops device_program device_suite device_timers
  kernelgate_cli samples yardstick)
kernelgate_discover_tests(device_tests)

add_executable(kernel_tests kernels/kernels_test.cpp)
target_link_libraries(kernel_tests PRIVATE sample_kernels kernelgate::gtest_main)
kernelgate_discover_tests(kernel_tests)
