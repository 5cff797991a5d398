#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// What git prints in that folder, without its last newline. Throws Error where it fails.
std::string Git(const std::filesystem::path& folder, const std::vector<std::string>& arguments);

/// In the current folder's repository. Throws an Error that says what to fetch.
Commit FindCommit(const std::string& ref);

/// What is checked out in the current folder, if git can tell.
Commit CurrentCommit();

/// Such as `3f9c2ab "Simplify indexing"`.
std::string DescribeCommit(const std::string& id);

}  // namespace kernelgate::internal
