# Runs inside ctest, which tells its scripts nothing of how it was started.

# Sets `command_line` to ctest's own, with a word on each line. A list would break at a pattern.
function(_kernelgate_read_command_line)
  file(READ_SYMLINK /proc/self process)
  execute_process(COMMAND tr "\\0" "\\n" INPUT_FILE "/proc/${process}/cmdline" OUTPUT_VARIABLE words)
  set(command_line "${words}" PARENT_SCOPE)
endfunction()

# The last value in `command_line` of the flag, whose spellings are parted by `|`; or else empty.
function(_kernelgate_value_of_flag spellings result)
  set(${result} "" PARENT_SCOPE)
  if(command_line MATCHES ".*\n(${spellings})[\n=]([^\n]*)")
    set(${result} "${CMAKE_MATCH_2}" PARENT_SCOPE)
  endif()
endfunction()
