#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// Reads a result of ours, or of Google Benchmark, NVBench or pytest-benchmark. Throws Error.
Report ParseResult(std::string text);

/// Reads files, and the .json files in and below folders, into one report in which the processes
/// of each file stay apart. Throws an Error that names the file.
Report ReadResults(const std::vector<std::filesystem::path>& paths);

}  // namespace kernelgate::internal
