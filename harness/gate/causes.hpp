#pragma once

#include <string>
#include <vector>

#include "gate/finding.hpp"

namespace kernelgate::internal {

/// What can explain the findings, a line for each and the largest effect first: work that changed,
/// gaps that opened or closed and the calls in them, and hardware counters.
std::vector<std::string> FindCauses(const Sides& sides, const std::vector<Finding>& findings);

}  // namespace kernelgate::internal
