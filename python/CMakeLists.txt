# The wheel: the module, the command, and the libraries that both need.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# nanobind's own code is not held to our warnings, nor compiled as one file.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
set(CMAKE_UNITY_BUILD OFF)
nanobind_add_module(kernelgate_python NB_DOMAIN kernelgate NB_SUPPRESS_WARNINGS
  native/callers.cpp native/module.cpp)
target_compile_options(kernelgate_python PRIVATE ${warnings})
target_link_libraries(kernelgate_python PRIVATE kernelgate Threads::Threads)

set_target_properties(kernelgate_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH "$ORIGIN/lib")
set_target_properties(kernelgate_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
set_target_properties(kernelgate kernelgate_inject PROPERTIES INSTALL_RPATH "$ORIGIN")

install(TARGETS kernelgate_python LIBRARY DESTINATION kernelgate COMPONENT python)
install(TARGETS kernelgate_cli kernelgate kernelgate_inject
  RUNTIME DESTINATION kernelgate/bin COMPONENT python
  LIBRARY DESTINATION kernelgate/lib COMPONENT python NAMELINK_SKIP)
# A wheel can hold no links, so each library is stored under the name that the loader asks for.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES "$<TARGET_FILE:kernelgate>"
    RESOLVED_DEPENDENCIES_VAR needed PRE_INCLUDE_REGEXES "fmt|yaml" PRE_EXCLUDE_REGEXES ".")
  foreach(library IN LISTS needed)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE "${library}" "${CMAKE_INSTALL_PREFIX}/kernelgate/lib/${name}")
  endforeach()
]] COMPONENT python)
