#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "result/limit.hpp"

namespace kernelgate::internal {

/// Throws an Error that starts with `source` and the line.
std::vector<Rule> ParseRules(const std::string& yaml, const std::string& source);

std::vector<Rule> ReadLimitsFile(const std::filesystem::path& path);

}  // namespace kernelgate::internal
