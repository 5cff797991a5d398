#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

namespace kernelgate::internal {

/// The living processes that this one started, directly or not.
/// Those in `except` are left out, with their own.
std::vector<pid_t> Descendants(const std::set<pid_t>& except);

/// What they seem to be stuck on, as a sentence with the next step.
std::string DescribeStall(const std::vector<pid_t>& processes);

}  // namespace kernelgate::internal
