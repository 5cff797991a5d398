#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kernelgate::internal {

bool IsInterpreter(std::string file_name);

/// The name of the script or module that a command line gives to an interpreter, if it does.
std::optional<std::string> ScriptOf(const std::vector<std::string>& command);

bool UsesGoogleBenchmark(const std::filesystem::path& program);

}  // namespace kernelgate::internal
