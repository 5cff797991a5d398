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

function(_kernelgate_add_adapters root)
  _kernelgate_add_adapter("${root}" benchmark benchmark::benchmark
    api.cpp collector.cpp complexity.cpp ledger.cpp outputs.cpp pauses.cpp registry.cpp
    runner.cpp translator.cpp)
  # In an object of its own, it is left out of a program that is linked without the option.
  set_source_files_properties("${root}/frontends/benchmark/pauses.cpp"
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_options(kernelgate_benchmark INTERFACE
    "LINKER:--wrap=_ZN9benchmark5State11PauseTimingEv"
    "LINKER:--undefined=__wrap__ZN9benchmark5State11PauseTimingEv")
  _kernelgate_add_adapter("${root}" gtest GTest::gtest api.cpp listener.cpp)
  # Many projects build GoogleTest without gMock, and another copy's would not fit it.
  target_link_libraries(kernelgate_gtest PUBLIC "$<TARGET_NAME_IF_EXISTS:GTest::gmock>")
  target_compile_definitions(kernelgate_gtest
    PUBLIC "$<$<NOT:$<TARGET_EXISTS:GTest::gmock>>:KERNELGATE_WITHOUT_GMOCK>")
  # Keeps the adapter in a program that has its own main, so that it can refuse to ignore limits.
  target_link_options(kernelgate_gtest INTERFACE "LINKER:--undefined=_ZN10kernelgate8RunTestsEv")
endfunction()
