#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace kernelgate::internal {

/// Throws Error where the name is that of a source file, whether or not it exists.
void RefuseSource(const std::string& program);

/// The file that a shell would execute. Throws an Error that says why there is none.
std::filesystem::path FindProgram(const std::string& program);

/// True for a compiled program or shared library, and false for a script.
bool IsExecutableElf(const std::filesystem::path& file);

/// Why the system would not execute a program that FindProgram found.
std::string ExplainExecError(const std::filesystem::path& program, int error);

/// The shared libraries that the loader finds for a program that runs in that folder.
std::set<std::filesystem::path> LibrariesOf(const std::filesystem::path& program,
                                            const std::filesystem::path& folder = ".");

struct LoaderProblem {
  std::string message;
  bool is_only_driver = false;  ///< Nothing is missing but the NVIDIA driver's library.
};

/// The shared libraries or symbols that the program needs and the loader cannot find, if any.
std::optional<LoaderProblem> FindLoaderProblem(const std::filesystem::path& program);

}  // namespace kernelgate::internal
