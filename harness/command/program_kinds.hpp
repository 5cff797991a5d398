#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kernelgate::internal {

bool IsInterpreter(std::string file_name);

/// The name of the script or module that a command line gives to an interpreter, if it does.
std::optional<std::string> ScriptOf(const std::vector<std::string>& command);

/// Tells command lines apart, wherever the project lies and whichever cases they choose. It is
/// a hash, since it goes into baselines, and arguments may be secret.
std::string HashOfCommand(const std::vector<std::string>& command);

bool UsesGoogleBenchmark(const std::filesystem::path& program);

}  // namespace kernelgate::internal
