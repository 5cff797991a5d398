# Runs inside ctest. Asks `executable` for the names of its benchmarks or tests.

# A CMake list breaks at semicolons, brackets and backslashes, so while a name is in a list, control
# characters stand in for them.
string(ASCII 1 _kernelgate_semicolon)
string(ASCII 2 _kernelgate_open)
string(ASCII 3 _kernelgate_close)
string(ASCII 4 _kernelgate_backslash)

function(_kernelgate_protect_text text result)
  string(REPLACE ";" "${_kernelgate_semicolon}" text "${text}")
  string(REPLACE "[" "${_kernelgate_open}" text "${text}")
  string(REPLACE "]" "${_kernelgate_close}" text "${text}")
  string(REPLACE "\\" "${_kernelgate_backslash}" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(_kernelgate_restore_text text result)
  string(REPLACE "${_kernelgate_semicolon}" ";" text "${text}")
  string(REPLACE "${_kernelgate_open}" "[" text "${text}")
  string(REPLACE "${_kernelgate_close}" "]" text "${text}")
  string(REPLACE "${_kernelgate_backslash}" "\\" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Both functions pass their arguments to the program, and set `rows` to the list of protected names.
# It is empty where they cannot be listed.

function(_kernelgate_list_benchmarks)
  string(RANDOM LENGTH 12 unique)
  set(file "${folder}/listing-${unique}.txt")
  file(MAKE_DIRECTORY "${folder}")
  # A program that is linked to kernelgate lists them in the file, apart from its own output.
  set(ENV{KERNELGATE_LIST_FILE} "${file}")
  execute_process(COMMAND "${executable}" ${ARGN} ${list_flag}
    OUTPUT_VARIABLE output ERROR_QUIET RESULT_VARIABLE status TIMEOUT 60)
  unset(ENV{KERNELGATE_LIST_FILE})
  if(EXISTS "${file}")
    file(READ "${file}" output)
    file(REMOVE "${file}")
  endif()
  set(rows "")
  if(status EQUAL 0)
    _kernelgate_protect_text("${output}" output)
    string(REGEX MATCHALL "[^\n]+" rows "${output}")
  endif()
  set(rows "${rows}" PARENT_SCOPE)
endfunction()

# From the XML listing: a typed suite's name may hold any text, so the printed listing cannot be told
# from the program's own output.
function(_kernelgate_list_tests)
  string(RANDOM LENGTH 12 unique)
  set(file "${folder}/listing-${unique}.xml")
  # Under these variables, the listing would hold only one shard.
  execute_process(COMMAND sh -c [[unset GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX && exec "$0" "$@"]]
    "${executable}" ${ARGN} ${list_flag} "--gtest_output=xml:${file}"
    OUTPUT_QUIET ERROR_QUIET RESULT_VARIABLE status TIMEOUT 60)
  set(xml "")
  if(status EQUAL 0 AND EXISTS "${file}")
    file(READ "${file}" xml)
  endif()
  file(REMOVE "${file}")

  _kernelgate_protect_text("${xml}" xml)
  string(REGEX MATCHALL "<test(suite|case) name=\"[^\"]*" elements "${xml}")
  set(rows "")
  foreach(element IN LISTS elements)
    if(element MATCHES "^<testsuite name=\"(.*)")
      set(suite "${CMAKE_MATCH_1}")
    elseif(element MATCHES "^<testcase name=\"(.*)")
      list(APPEND rows "${suite}.${CMAKE_MATCH_1}")
    endif()
  endforeach()
  foreach(entity IN ITEMS "lt=<" "gt=>" "quot=\"" "apos='" "#x09=\t" "amp=&")
    string(REGEX MATCH "(.*)=(.)" entity "${entity}")
    string(REPLACE "&${CMAKE_MATCH_1}${_kernelgate_semicolon}" "${CMAKE_MATCH_2}" rows "${rows}")
  endforeach()
  set(rows "${rows}" PARENT_SCOPE)
endfunction()
