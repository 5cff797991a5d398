# What `cmake --install` and `cpack` give. No path in it is absolute, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(cmake_folder "${CMAKE_INSTALL_LIBDIR}/cmake/kernelgate")
set(adapter_folder "${CMAKE_INSTALL_DATADIR}/kernelgate/adapters")

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(kernelgate_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}" EXPORT_NAME cli)
set_target_properties(kernelgate kernelgate_inject PROPERTIES INSTALL_RPATH "$ORIGIN")
set_target_properties(kernelgate kernelgate_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS kernelgate kernelgate_cli EXPORT kernelgate
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS kernelgate_inject LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(DIRECTORY harness/include/kernelgate TYPE INCLUDE)

install(DIRECTORY harness/frontends/attach harness/frontends/benchmark harness/frontends/gtest
  DESTINATION "${adapter_folder}/frontends")
install(FILES harness/frontends/exit.hpp DESTINATION "${adapter_folder}/frontends")

configure_package_config_file(cmake/Config.cmake.in package/kernelgateConfig.cmake
  INSTALL_DESTINATION "${cmake_folder}" PATH_VARS adapter_folder
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/kernelgateConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT kernelgate NAMESPACE kernelgate:: FILE Targets.cmake DESTINATION "${cmake_folder}")
install(DIRECTORY ctest/ "${PROJECT_BINARY_DIR}/package/" DESTINATION "${cmake_folder}")
install(FILES cmake/Adapters.cmake DESTINATION "${cmake_folder}")

install(PROGRAMS ci/gate DESTINATION "${CMAKE_INSTALL_DATADIR}/kernelgate/ci")
install(FILES ci/github-workflow.yml ci/gitlab-pipeline.yml
  DESTINATION "${CMAKE_INSTALL_DATADIR}/kernelgate/ci")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The kernelgate authors")
  set(CPACK_PACKAGE_VENDOR "The kernelgate authors")
  set(CPACK_PACKAGE_DESCRIPTION "A harness for Google Benchmark and GoogleTest, and its command.")
  # It loads the CUPTI of that major version.
  set(CPACK_SYSTEM_NAME "cuda${CUDAToolkit_VERSION_MAJOR}-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake (>= 3.25), libbenchmark-dev, libgmock-dev")
  include(CPack)
endif()
