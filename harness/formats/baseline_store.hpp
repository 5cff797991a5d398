#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// Gives a file's new contents from what it holds and the fresh rows that belong in it.
using BaselineMerge = std::function<std::vector<Judged>(const std::vector<Judged>& old,
                                                        const std::vector<Judged>& fresh)>;

/// A path that ends in .json is one file; any other is a folder with a file GPU/EXECUTABLE.json for
/// each. Safe beside other processes that do the same. Returns the files. Throws Error.
std::vector<std::filesystem::path> UpdateBaseline(const std::filesystem::path& path,
                                                  const std::vector<Judged>& rows,
                                                  const BaselineMerge& merge);

}  // namespace kernelgate::internal
