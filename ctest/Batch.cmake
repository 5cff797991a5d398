# Runs inside ctest. For BATCH: a fixture measures the benchmarks, and a test shows each verdict.
include("${CMAKE_CURRENT_LIST_DIR}/CommandLine.cmake")

# Sets `batched` to those of `rows` that the fixture measures. Any other keeps a process of its own,
# so a wrong guess at what ctest will run costs only time.
function(_kernelgate_choose_batched)
  set(batched "" PARENT_SCOPE)
  _kernelgate_read_command_line()
  # A retry needs a new measurement of only the tests that failed.
  if(command_line MATCHES "\n--(rerun-failed|repeat[\n=](until-pass|after-timeout))")
    return()
  endif()
  # These hide which tests run, and an update must not store the rows of the others.
  if("$ENV{KERNELGATE_UPDATE_BASELINE}" STREQUAL "1" AND arg_BASELINE AND command_line MATCHES
     "\n(-[IS]|-[RE][^\n]|--(tests-information|preset|script|(tests|exclude)-from-file))")
    return()
  endif()
  _kernelgate_value_of_flag("-R|--tests-regex" wanted)
  _kernelgate_value_of_flag("-E|--exclude-regex" unwanted)

  foreach(row IN LISTS rows)
    string(SHA1 key "${row}")
    string(APPEND uses_${key} x)
  endforeach()
  set(chosen "")
  foreach(row IN LISTS rows)
    string(SHA1 key "${row}")
    _kernelgate_restore_text("${name}.${row}" test)
    # A restart after a crash goes by names, so it could pass over a namesake.
    if(uses_${key} STREQUAL "x" AND (wanted STREQUAL "" OR test MATCHES "${wanted}"))
      if(unwanted STREQUAL "" OR NOT test MATCHES "${unwanted}")
        list(APPEND chosen "${row}")
      endif()
    endif()
  endforeach()
  set(batched "${chosen}" PARENT_SCOPE)
endfunction()

# Sets `batch_folder` to a new name, so that no test can read what another ctest run has left.
function(_kernelgate_name_batch_folder)
  cmake_host_system_information(RESULT host QUERY HOSTNAME)
  string(MD5 host "${host}")
  file(GLOB earlier LIST_DIRECTORIES TRUE RELATIVE "${folder}/batches" "${folder}/batches/${host}-*")
  foreach(one IN LISTS earlier)
    if(one MATCHES "^${host}-([0-9]+)-")
      if(NOT EXISTS "/proc/${CMAKE_MATCH_1}")
        file(REMOVE_RECURSE "${folder}/batches/${one}")
      endif()
    endif()
  endforeach()
  file(READ_SYMLINK /proc/self process)
  string(TIMESTAMP now "%s%f" UTC)
  string(RANDOM LENGTH 12 unique)
  set(batch_folder "${folder}/batches/${host}-${process}-${now}-${unique}" PARENT_SCOPE)
endfunction()

function(_kernelgate_write_names file names)
  list(JOIN names "\n" text)
  _kernelgate_restore_text("${text}\n" text)
  file(WRITE "${file}" "${text}")
endfunction()

# Gives a test the user's PROPERTIES, but for those whose names match `except`.
function(_kernelgate_pass_properties test except)
  set(property "")
  foreach(word IN LISTS arg_PROPERTIES)
    if(property STREQUAL "")
      set(property "${word}")
      continue()
    endif()
    if(NOT property MATCHES "^(${except})$")
      set_tests_properties("${test}" PROPERTIES "${property}" "${word}")
    endif()
    set(property "")
  endforeach()
endfunction()

# Sets `seconds` to the time that ctest would allow each benchmark; 0 is no limit.
function(_kernelgate_find_timeout)
  _kernelgate_read_command_line()
  _kernelgate_value_of_flag("--timeout" seconds)
  if(";${arg_PROPERTIES}" MATCHES ".*;TIMEOUT;([^;]+)")
    set(seconds "${CMAKE_MATCH_1}")
  elseif(seconds STREQUAL "")
    set(seconds 1500)  # The default of include(CTest).
  endif()
  set(seconds "${seconds}" PARENT_SCOPE)
endfunction()

# Adds the fixture that measures `batched`, and sets `batch_folder`.
function(_kernelgate_add_batch)
  set(test "${name}_BATCH")
  if(batched STREQUAL "")
    # It keeps its place, since -I and --rerun-failed go by the numbers of tests.
    add_test("${test}" "${cli}" --version)
    set_tests_properties("${test}" PROPERTIES LABELS gpu DISABLED TRUE)
    return()
  endif()

  _kernelgate_name_batch_folder()
  set(batch_folder "${batch_folder}" PARENT_SCOPE)
  set(others "${rows}")
  list(REMOVE_ITEM others ${batched})
  _kernelgate_write_names("${batch_folder}/names" "${batched}")
  _kernelgate_write_names("${batch_folder}/others" "${others}")
  set(batch_flags "--batch=${batch_folder}" "--leave-out=${batch_folder}/others")
  _kernelgate_find_timeout()
  if(seconds GREATER 0)
    list(APPEND batch_flags "--timeout=${seconds}s")
  endif()
  # The rows that are gone from a baseline belong to the target's first test, in the batch or not.
  list(GET rows 0 first)
  if(NOT first IN_LIST batched)
    set(added_one TRUE)
  endif()

  _kernelgate_add_command("${test}" "")
  # The command times each benchmark, so the batch as a whole gets ctest's longest time.
  set_tests_properties("${test}"
    PROPERTIES LABELS gpu FIXTURES_SETUP "${batch_folder}" TIMEOUT 10000000 ${sharing})
  _kernelgate_pass_properties("${test}" TIMEOUT)
endfunction()

# `place` counts from 0 in `batched`.
function(_kernelgate_add_verdict row place)
  set(test "${name}.${row}")
  add_test("${test}" "${cli}" ctest-verdict "--name=${name}" "${batch_folder}/${place}")
  set_tests_properties("${test}"
    PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 FIXTURES_REQUIRED "${batch_folder}")
  _kernelgate_pass_properties("${test}"
    "RESOURCE_LOCK|RESOURCE_GROUPS|RUN_SERIAL|PROCESSORS|PROCESSOR_AFFINITY")
endfunction()
