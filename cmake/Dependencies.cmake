# Each dependency is the parent project's, else an installed one, else a pinned release.
include(FetchContent)

find_package(CUDAToolkit 12 REQUIRED)
find_package(Threads REQUIRED)

# CUPTI is loaded at run time; only its headers and its place are needed here.
find_path(KERNELGATE_CUPTI_INCLUDE_DIR cupti_activity.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include")
find_library(KERNELGATE_CUPTI_LIBRARY cupti
  HINTS "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_BIN_DIR}/../extras/CUPTI/lib64"
        "${CUDAToolkit_BIN_DIR}/../lib64" "${CUDAToolkit_BIN_DIR}/../lib")
if(NOT KERNELGATE_CUPTI_INCLUDE_DIR OR NOT KERNELGATE_CUPTI_LIBRARY)
  message(FATAL_ERROR "The CUDA Toolkit at ${CUDAToolkit_BIN_DIR} has no CUPTI. Install its "
    "cuda-cupti-dev package, or set KERNELGATE_CUPTI_INCLUDE_DIR and KERNELGATE_CUPTI_LIBRARY.")
endif()

# Further arguments go to FetchContent_Declare.
function(_kernelgate_fetch name)
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  foreach(option BENCHMARK_ENABLE_INSTALL BENCHMARK_ENABLE_TESTING BENCHMARK_ENABLE_WERROR
      FMT_INSTALL INSTALL_GTEST YAML_CPP_BUILD_CONTRIB YAML_CPP_BUILD_TOOLS YAML_CPP_INSTALL)
    set(${option} OFF)
  endforeach()
  FetchContent_Declare(${name} SYSTEM ${ARGN})
  FetchContent_MakeAvailable(${name})
endfunction()

# A copy that is found stays in this folder's scope, so the parent can still bring its own.
function(_kernelgate_need_privately package version target)
  if(NOT TARGET ${target})
    find_package(${package} ${version} QUIET)
    if(NOT ${package}_FOUND)
      _kernelgate_fetch(${package} ${ARGN})
    endif()
  endif()
endfunction()

set(git GIT_SHALLOW TRUE GIT_REPOSITORY)
_kernelgate_need_privately(CLI11 2.1 CLI11::CLI11
  ${git} https://github.com/CLIUtils/CLI11.git GIT_TAG v2.6.2)
_kernelgate_need_privately(fmt 9 fmt::fmt ${git} https://github.com/fmtlib/fmt.git GIT_TAG 12.1.0)
_kernelgate_need_privately(nlohmann_json 3.10 nlohmann_json::nlohmann_json
  URL https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
  URL_HASH SHA256=d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
_kernelgate_need_privately(yaml-cpp 0.7 yaml-cpp::yaml-cpp
  ${git} https://github.com/jbeder/yaml-cpp.git GIT_TAG yaml-cpp-0.9.0)

# A program can have only one copy of these. A parent's own FetchContent_Declare wins.
if(KERNELGATE_BUILD_SAMPLES OR KERNELGATE_BUILD_TESTS OR NOT PROJECT_IS_TOP_LEVEL)
  if(NOT TARGET benchmark::benchmark)
    _kernelgate_fetch(benchmark ${git} https://github.com/google/benchmark.git GIT_TAG v1.9.5
      FIND_PACKAGE_ARGS 1.7 GLOBAL)
  endif()
  if(NOT TARGET GTest::gtest)
    _kernelgate_fetch(googletest ${git} https://github.com/google/googletest.git GIT_TAG v1.17.0
      FIND_PACKAGE_ARGS NAMES GTest GLOBAL)
  endif()
endif()
