# The adapters compile in the user's build, against the user's Google Benchmark and GoogleTest.
include_guard(GLOBAL)

# `root` holds frontends/. Further arguments are its sources.
function(_kernelgate_add_adapter root name framework)
  set(adapter kernelgate_${name})
  set(folder "${root}/frontends/${name}")
  list(TRANSFORM ARGN PREPEND "${folder}/")
  add_library(${adapter} STATIC EXCLUDE_FROM_ALL ${ARGN})
  # Without the framework, only a program that links the adapter fails, and is told why.
  target_link_libraries(${adapter}
    PUBLIC kernelgate::kernelgate "$<TARGET_NAME_IF_EXISTS:${framework}>")
  target_include_directories(${adapter} BEFORE PRIVATE "${root}")

  add_library(${adapter}_main STATIC EXCLUDE_FROM_ALL "${folder}/main.cpp")
  target_link_libraries(${adapter}_main PUBLIC ${adapter})
  set_target_properties(${adapter} ${adapter}_main PROPERTIES POSITION_INDEPENDENT_CODE ON)
  add_library(kernelgate::${name} ALIAS ${adapter})
  add_library(kernelgate::${name}_main ALIAS ${adapter}_main)
endfunction()

# frontends/attach/wraps.cpp takes the program's calls of these.
function(_kernelgate_add_attach root)
  set(folder "${root}/frontends/attach")
  add_library(kernelgate_attach_code OBJECT EXCLUDE_FROM_ALL
    "${folder}/passes.cpp" "${folder}/program.cpp" "${folder}/wraps.cpp")
  target_link_libraries(kernelgate_attach_code PRIVATE kernelgate_benchmark)
  target_include_directories(kernelgate_attach_code BEFORE PRIVATE "${root}")
  target_compile_options(kernelgate_attach_code PRIVATE -fno-access-control)
  set_target_properties(kernelgate_attach_code PROPERTIES POSITION_INDEPENDENT_CODE ON)

  # Objects come before every library, so main is found in whichever has it.
  add_library(kernelgate_attach INTERFACE)
  add_library(kernelgate::attach ALIAS kernelgate_attach)
  add_dependencies(kernelgate_attach kernelgate_attach_code)
  target_link_libraries(kernelgate_attach INTERFACE
    "$<TARGET_OBJECTS:kernelgate_attach_code>" kernelgate_benchmark ${CMAKE_DL_LIBS})

  set(state _ZN9benchmark5State)
  set(run _ZN9benchmark22RunSpecifiedBenchmarksE)
  set(reporter PNS_17BenchmarkReporterE)
  set(string NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
  set(register _ZN9benchmark8internal25RegisterBenchmarkInternalE)
  set(wrapped main _exit _Exit quick_exit
    _ZN9benchmark23MaybeReenterWithoutASLREiPPc _ZN9benchmark25ClearRegisteredBenchmarksEv
    ${state}16StartKeepRunningEv ${state}17FinishKeepRunningEv ${state}12ResumeTimingEv
    ${state}16SetIterationTimeEd
    ${run}v ${run}${string} ${run}${reporter} ${run}${reporter}${string} ${run}${reporter}S1_
    ${run}${reporter}S1_${string}
    ${register}PNS0_9BenchmarkE ${register}St10unique_ptrINS0_9BenchmarkESt14default_deleteIS2_EE
    ${register}St10unique_ptrINS_9BenchmarkESt14default_deleteIS2_EE)
  list(TRANSFORM wrapped PREPEND "LINKER:--wrap=")
  target_link_options(kernelgate_attach INTERFACE ${wrapped})
endfunction()

# GCC's LTO binds calls of Google Benchmark before --wrap can redirect them. Only that library does
# without it; the code that is measured keeps its flags.
function(_kernelgate_keep_benchmark_from_lto)
  if(TARGET benchmark::benchmark)
    get_target_property(library benchmark::benchmark ALIASED_TARGET)
    get_target_property(imported benchmark::benchmark IMPORTED)
    if(library AND NOT imported)
      target_compile_options(${library} PRIVATE -fno-lto)
    endif()
  endif()
endfunction()

function(_kernelgate_add_adapters root)
  # Only at the end, as the project may yet bring its own copy.
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _kernelgate_keep_benchmark_from_lto)
  _kernelgate_add_adapter("${root}" benchmark benchmark::benchmark
    api.cpp collector.cpp complexity.cpp ledger.cpp outputs.cpp pauses.cpp rates.cpp registry.cpp
    runner.cpp translator.cpp)
  # In an object of its own, it is left out of a program that is linked without the option.
  set_source_files_properties("${root}/frontends/benchmark/pauses.cpp"
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_options(kernelgate_benchmark INTERFACE
    "LINKER:--wrap=_ZN9benchmark5State11PauseTimingEv"
    "LINKER:--undefined=__wrap__ZN9benchmark5State11PauseTimingEv")
  _kernelgate_add_attach("${root}")
  _kernelgate_add_adapter("${root}" gtest GTest::gtest api.cpp listener.cpp)
  # Many projects build GoogleTest without gMock, and another copy's would not fit it.
  target_link_libraries(kernelgate_gtest PUBLIC "$<TARGET_NAME_IF_EXISTS:GTest::gmock>")
  target_compile_definitions(kernelgate_gtest
    PUBLIC "$<$<NOT:$<TARGET_EXISTS:GTest::gmock>>:KERNELGATE_WITHOUT_GMOCK>")
  # Keeps the adapter in a program that has its own main, so that it can refuse to ignore limits.
  target_link_options(kernelgate_gtest INTERFACE "LINKER:--undefined=_ZN10kernelgate8RunTestsEv")
endfunction()
