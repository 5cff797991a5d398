#pragma once

#include <filesystem>
#include <string>

#include "command/built_commit.hpp"

namespace kernelgate::internal {

/// Runs the build in the current folder, and has it make again what may be out of date. The
/// clean build of `old` shows where it writes. Throws Error, or BuildError.
void BuildWorkingTree(const std::string& build, const std::filesystem::path& program,
                      const BuiltCommit& old);

}  // namespace kernelgate::internal
