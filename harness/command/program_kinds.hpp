#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kernelgate::internal {

bool IsInterpreter(std::string file_name);

/// The name of the script or module that a command line gives to an interpreter, if it does.
std::optional<std::string> ScriptOf(const std::vector<std::string>& command);

/// Tells apart the commands that share a baseline, wherever the project lies and whichever cases
/// they choose. A `name` stands for the whole command. It is a hash, as arguments may be secret.
std::string HashOfCommand(const std::vector<std::string>& command, const std::string& name,
                          const std::filesystem::path& baseline);

bool UsesGoogleBenchmark(const std::filesystem::path& program);
bool IsLinkedToThisRelease(const std::filesystem::path& program);

}  // namespace kernelgate::internal
