set(own_kernels "${CMAKE_CURRENT_BINARY_DIR}/own_kernels")
set(compile_own_kernels "${CUDAToolkit_NVCC_EXECUTABLE}" -Wno-deprecated-gpu-targets
  "$<$<BOOL:${CMAKE_CUDA_HOST_COMPILER}>:-ccbin=${CMAKE_CUDA_HOST_COMPILER}>"
  "$<$<BOOL:${KERNELGATE_WERROR}>:-Werror=all-warnings>"
  "${CMAKE_CURRENT_SOURCE_DIR}/gpu/own_kernels.cu")
add_custom_command(OUTPUT "${own_kernels}.fatbin" "${own_kernels}.ptx"
  COMMAND ${compile_own_kernels} -fatbin -arch=all-major -o "${own_kernels}.fatbin"
  COMMAND ${compile_own_kernels} -ptx -arch=compute_75 -o "${own_kernels}.ptx"
  DEPENDS gpu/own_kernels.cu
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(kernelgate_own_kernels DEPENDS "${own_kernels}.fatbin")
set_source_files_properties(gpu/own_work.cpp PROPERTIES
  OBJECT_DEPENDS "${own_kernels}.fatbin"
  COMPILE_DEFINITIONS "KERNELGATE_OWN_KERNELS=\"${own_kernels}\"")
cmake_path(GET KERNELGATE_CUPTI_LIBRARY PARENT_PATH cupti_folder)
set_source_files_properties(gpu/cupti_places.cpp PROPERTIES
  COMPILE_DEFINITIONS "KERNELGATE_CUPTI_FOLDER=\"${cupti_folder}\"")
set(html "${CMAKE_CURRENT_SOURCE_DIR}/formats/html")
set_source_files_properties(formats/html.cpp PROPERTIES
  OBJECT_DEPENDS "${html}/charts.js;${html}/report.css;${html}/report.js;${html}/tuning.js"
  COMPILE_DEFINITIONS "KERNELGATE_HTML_FOLDER=\"${html}\"")
# Optimising CLI11 takes long, and flags are parsed only once.
set_source_files_properties(session/settings.cpp frontends/cli/arguments.cpp
  PROPERTIES COMPILE_OPTIONS -O0)

add_library(kernelgate SHARED
  base/average.cpp base/errors.cpp base/files.cpp base/glob_index.cpp base/host.cpp base/imports.cpp
  base/statistics.cpp base/text.cpp base/units.cpp
  trace/attribution.cpp trace/busy_time.cpp trace/call_log.cpp trace/idle_time.cpp
  trace/kernel_names.cpp trace/long_symbols.cpp trace/loop_totals.cpp trace/memory_ledger.cpp
  trace/launch_index.cpp trace/profile.cpp trace/range_samples.cpp
  trace/sample.cpp trace/short_names.cpp trace/timeline.cpp
  gpu/api_calls.cpp gpu/call_watcher.cpp gpu/contexts.cpp gpu/counter_refusals.cpp
  gpu/cuda_device.cpp gpu/device_info.cpp gpu/cuda_gpu.cpp gpu/cupti.cpp gpu/cupti_places.cpp gpu/cupti_tracer.cpp
  gpu/decoder.cpp gpu/driver.cpp gpu/event_timers.cpp gpu/failed_calls.cpp gpu/cubin.cpp gpu/launch_timer.cpp
  gpu/memory_calls.cpp gpu/memory_sources.cpp gpu/memory_watch.cpp
  gpu/line_table.cpp gpu/loaded_code.cpp gpu/nvml.cpp gpu/nvtx.cpp gpu/open_ranges.cpp
  gpu/own_work.cpp gpu/record_buffers.cpp gpu/shared_library.cpp gpu/stacks.cpp gpu/untraced_graphs.cpp
  measure/attached_loop.cpp measure/calibration.cpp measure/call_runner.cpp measure/conclusion.cpp
  measure/estimator.cpp measure/evidence.cpp measure/faults.cpp measure/findings.cpp measure/gaps.cpp
  measure/hidden_work.cpp measure/measurement.cpp measure/neighbours.cpp measure/output_checks.cpp
  measure/overheads.cpp measure/repeated_body.cpp measure/sampler.cpp measure/stopping.cpp
  measure/memory_metrics.cpp measure/summary.cpp measure/whole_trace.cpp
  counters/counter_passes.cpp counters/explanation.cpp counters/flaws.cpp counters/kernel_counts.cpp
  counters/advice.cpp counters/flaw_lines.cpp counters/kernel_ranges.cpp
  result/hardware_counters.cpp result/limit.cpp result/messages.cpp result/metric_table.cpp result/metrics.cpp
  result/observation.cpp result/peaks.cpp result/residency.cpp result/report.cpp result/row.cpp result/selectors.cpp
  gate/allowance.cpp gate/baseline.cpp gate/causes.cpp gate/code_changes.cpp gate/comparison.cpp gate/judge.cpp
  gate/metric_changes.cpp gate/policy.cpp gate/regression.cpp gate/shift.cpp gate/unused_rules.cpp
  gate/line_changes.cpp gate/work_changes.cpp gate/work_pairs.cpp
  formats/baseline_store.cpp formats/chrome_trace.cpp formats/console.cpp formats/console_row.cpp
  formats/by_cause.cpp formats/entries.cpp formats/html.cpp formats/markup.cpp formats/ranking.cpp formats/variants.cpp
  formats/google_benchmark_file.cpp formats/json_text.cpp formats/limits_file.cpp
  formats/nvbench_file.cpp formats/observation_json.cpp formats/result_file.cpp
  formats/result_reader.cpp formats/terminal.cpp formats/work_json.cpp
  session/ctest_gpu.cpp session/judging.cpp session/row_store.cpp session/mailbox.cpp session/meter.cpp
  session/planning.cpp session/process.cpp session/program_tracer.cpp session/progress.cpp session/result.cpp
  session/profile_json.cpp session/session.cpp session/settings.cpp session/sudden_exit.cpp
  session/sweep.cpp
  frontends/standalone/api.cpp)
add_library(kernelgate::kernelgate ALIAS kernelgate)
# The adapters compile against detail/, so no two releases share their binary interface.
set_target_properties(kernelgate PROPERTIES VERSION ${PROJECT_VERSION})
if(EXISTS "${KERNELGATE_CUPTI_INCLUDE_DIR}/cupti_range_profiler.h")
  target_sources(kernelgate PRIVATE gpu/code_profiler.cpp gpu/profiler_api.cpp gpu/range_profiler.cpp)
else()
  target_sources(kernelgate PRIVATE gpu/no_range_profiler.cpp)
endif()
add_dependencies(kernelgate kernelgate_own_kernels)
target_compile_features(kernelgate PUBLIC cxx_std_17
  INTERFACE "$<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_17>")
target_include_directories(kernelgate
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE .)
target_include_directories(kernelgate SYSTEM
  PRIVATE ${CUDAToolkit_INCLUDE_DIRS} "${KERNELGATE_CUPTI_INCLUDE_DIR}")
target_link_libraries(kernelgate PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>
  Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(kernelgate PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
# Each traced launch passes through some twenty of our functions, so they call each other directly.
target_compile_options(kernelgate PRIVATE -fno-semantic-interposition)
target_link_options(kernelgate PRIVATE "LINKER:-Bsymbolic-functions")

# GCC's libbacktrace names the function behind a stray call. Without it, failures leave that out.
find_library(KERNELGATE_BACKTRACE_LIBRARY libbacktrace.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
find_file(KERNELGATE_BACKTRACE_HEADER backtrace.h
  HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} PATH_SUFFIXES include)
if(KERNELGATE_BACKTRACE_LIBRARY AND KERNELGATE_BACKTRACE_HEADER)
  target_link_libraries(kernelgate PRIVATE "${KERNELGATE_BACKTRACE_LIBRARY}")
  set_source_files_properties(gpu/stacks.cpp PROPERTIES
    COMPILE_DEFINITIONS "KERNELGATE_BACKTRACE_HEADER=\"${KERNELGATE_BACKTRACE_HEADER}\"")
endif()

# For the command, the tests and the recording, which reach behind the public headers.
add_library(kernelgate_internals INTERFACE)
target_include_directories(kernelgate_internals INTERFACE .)
target_link_libraries(kernelgate_internals INTERFACE kernelgate)

include(../cmake/Adapters.cmake)
_kernelgate_add_adapters("${CMAKE_CURRENT_SOURCE_DIR}")

add_library(kernelgate_inject MODULE frontends/inject/inject.cpp)
target_link_libraries(kernelgate_inject PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(kernelgate_inject PRIVATE "KERNELGATE_CORE=\"$<TARGET_FILE_NAME:kernelgate>\"")

# The command without its main, so that the tests can give it a fake GPU.
add_library(kernelgate_commands STATIC
  code/cubin_kernels.cpp code/cuda_tools.cpp code/device_code.cpp code/disassembly.cpp
  code/extraction.cpp command/code_causes.cpp command/code_gate.cpp command/tools.cpp
  command/built_commit.cpp command/commit_gate.cpp command/git.cpp command/working_tree.cpp
  command/account.cpp command/counter_list.cpp command/descendants.cpp command/doctor.cpp
  command/ctest_batch.cpp command/report_shares.cpp command/stored_verdict.cpp
  command/gated_run.cpp command/launcher.cpp command/old_side.cpp command/program.cpp
  command/program_kinds.cpp command/run.cpp command/trial.cpp
  command/stored_results.cpp command/supervisor.cpp command/whole_program.cpp
  frontends/cli/arguments.cpp frontends/cli/commands.cpp
  formats/csv.cpp formats/junit.cpp formats/markdown.cpp formats/reports.cpp)
target_link_libraries(kernelgate_commands
  PUBLIC kernelgate_internals
  PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(kernelgate_commands PRIVATE "KERNELGATE_VERSION=\"${PROJECT_VERSION}\"")
add_dependencies(kernelgate_commands kernelgate_inject)

add_executable(kernelgate_cli frontends/cli/main.cpp)
target_link_libraries(kernelgate_cli PRIVATE kernelgate_commands)
set_target_properties(kernelgate_cli PROPERTIES
  OUTPUT_NAME kernelgate RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_executable(kernelgate::cli ALIAS kernelgate_cli)
