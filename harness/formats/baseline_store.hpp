#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// Puts the rows in the place of their namesakes, and drops the other rows of the same executables
/// and GPUs for which `drop` says so. A path that ends in .json is one file; any other is a folder
/// with a file GPU/EXECUTABLE.json for each. Safe beside other processes that do the same.
/// Returns the files. Throws Error.
std::vector<std::filesystem::path> UpdateBaseline(const std::filesystem::path& path,
                                                  const std::vector<Row>& rows,
                                                  const std::function<bool(const Row&)>& drop);

}  // namespace kernelgate::internal
