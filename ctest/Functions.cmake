# The functions that docs/ci.md describes. Each leaves a script that adds its tests when ctest
# starts, so building runs nothing, and the tests fit the machine that runs them.
include_guard(GLOBAL)

function(kernelgate_discover_benchmarks target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REQUIRED;BATCH" "BASELINE"
    "LIMITS;LIMIT;ARGS;PROPERTIES")
  if(arg_BATCH)
    _kernelgate_refuse_what_no_batch_can_do()
  endif()
  _kernelgate_discover(benchmarks "${target}")
endfunction()

function(kernelgate_discover_tests target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REQUIRED" "BASELINE" "LIMITS;LIMIT;ARGS;PROPERTIES")
  _kernelgate_discover(tests "${target}")
endfunction()

function(kernelgate_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "REQUIRED" "NAME;RUNS;BASELINE"
    "COMMAND;LIMITS;LIMIT;ARGS;PROPERTIES")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    message(FATAL_ERROR "kernelgate_add_test: give it NAME and COMMAND.")
  endif()
  list(POP_FRONT arg_COMMAND program)
  if(TARGET "${program}")
    _kernelgate_build_command_for("${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  list(PREPEND arg_ARGS ${arg_COMMAND})
  _kernelgate_defer(kernelgate_add_test program "${arg_NAME}" "${program}")
endfunction()

function(_kernelgate_discover kind target)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "kernelgate_discover_${kind}: '${target}' is not a target. Name an "
                        "executable target first.")
  endif()
  _kernelgate_build_command_for("${target}")
  _kernelgate_defer(kernelgate_discover_${kind} ${kind} "${target}" "$<TARGET_FILE:${target}>")
endfunction()

# Reads the caller's arg_ variables.
function(_kernelgate_refuse_what_no_batch_can_do)
  set(refusal "kernelgate_discover_benchmarks: BATCH cannot work with")
  if(";${arg_PROPERTIES};" MATCHES ";(WILL_FAIL|SKIP_RETURN_CODE);")
    message(FATAL_ERROR "${refusal} ${CMAKE_MATCH_1}, which could pass a benchmark that the batch "
                        "did not measure. Remove one of the two.")
  endif()
  if(";${arg_PROPERTIES};" MATCHES ";((PASS|FAIL|SKIP)_REGULAR_EXPRESSION|TIMEOUT_AFTER_MATCH);")
    message(FATAL_ERROR "${refusal} ${CMAKE_MATCH_1}, as a benchmark's test does not see what the "
                        "program prints. Remove one of the two.")
  endif()
  if(";${arg_ARGS};" MATCHES ";--gpu_(out|strict)[=;]")
    string(TOUPPER "KERNELGATE_${CMAKE_MATCH_1}" variable)
    message(FATAL_ERROR "${refusal} --gpu_${CMAKE_MATCH_1} in ARGS, as the program does not give "
                        "the verdicts. Set the variable ${variable} in its place.")
  endif()
endfunction()

# The tests need the command, which a parent project may have left out of `all`.
function(_kernelgate_build_command_for target)
  if(TARGET kernelgate_cli AND NOT kernelgate_IS_TOP_LEVEL)
    get_target_property(real "${target}" ALIASED_TARGET)
    if(NOT real)
      set(real "${target}")
    endif()
    add_dependencies("${real}" kernelgate_cli)
  endif()
endfunction()

# Reads the caller's arg_ variables.
function(_kernelgate_defer caller kind name executable)
  # Among the program's own arguments, the word may be meant for the program.
  set(keywords_and_values ${arg_UNPARSED_ARGUMENTS} ${arg_LIMITS} ${arg_LIMIT} ${arg_PROPERTIES})
  if("BATCH" IN_LIST keywords_and_values)
    message(FATAL_ERROR "${caller}: BATCH is only for kernelgate_discover_benchmarks. Remove it.")
  endif()
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    set(own_options "")
    if(kind STREQUAL "benchmarks")
      set(own_options "BATCH, ")
    endif()
    message(FATAL_ERROR "${caller}: unexpected '${arg_UNPARSED_ARGUMENTS}'. It takes LIMITS, "
                        "LIMIT, BASELINE, ${own_options}ARGS, PROPERTIES and REQUIRED.")
  endif()
  foreach(keyword LIMITS LIMIT BASELINE)
    if(keyword IN_LIST arg_KEYWORDS_MISSING_VALUES)
      message(FATAL_ERROR "${caller}: ${keyword} has no value, so nothing would be gated. Give it "
                          "one, or remove it.")
    endif()
  endforeach()
  string(SHA1 key "${name}")
  get_property(taken GLOBAL PROPERTY _kernelgate_${key})
  if(taken)
    message(FATAL_ERROR "${caller}: '${name}' is added twice. Merge the two calls.")
  endif()
  set_property(GLOBAL PROPERTY _kernelgate_${key} TRUE)

  list(TRANSFORM arg_LIMITS PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/$]")
  list(TRANSFORM arg_BASELINE PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/$]")
  set(cli "$<TARGET_FILE:kernelgate::cli>")
  set(folder "${CMAKE_BINARY_DIR}/kernelgate-ctest")
  set(script "include([====[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/AddTests.cmake]====])\n")
  foreach(variable kind name executable cli folder arg_LIMITS arg_LIMIT arg_ARGS arg_PROPERTIES
                   arg_REQUIRED arg_BASELINE arg_RUNS arg_BATCH)
    string(APPEND script "set(_kernelgate_${variable} [====[${${variable}}]====])\n")
  endforeach()
  set(stem "${folder}/${key}")
  file(GENERATE OUTPUT "${stem}-$<CONFIG>.cmake" CONTENT "${script}_kernelgate_add_tests()\n")

  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(multi_config)
    file(WRITE "${stem}.cmake"
"if(NOT CTEST_CONFIGURATION_TYPE)
  message(FATAL_ERROR \"Choose a configuration, as in 'ctest -C Release'.\")
endif()
include(\"\${CMAKE_CURRENT_LIST_DIR}/${key}-\${CTEST_CONFIGURATION_TYPE}.cmake\")
")
  else()
    file(WRITE "${stem}.cmake" "include([====[${stem}-${CMAKE_BUILD_TYPE}.cmake]====])\n")
  endif()
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.cmake")
endfunction()
