#pragma once

#include <filesystem>

#include "command/run.hpp"

namespace kernelgate::internal {

/// What --against runs. `against` is a program, a Python environment that has the command, or a
/// checkout in which the same command is run. Throws Error.
RunRequest OldSide(RunRequest request, const std::filesystem::path& against);

/// Whether it is Python or pytest, whose code comes from the folder that it runs in.
bool IsPython(const std::filesystem::path& program);

}  // namespace kernelgate::internal
