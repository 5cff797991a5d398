#pragma once

#include <functional>
#include <string>
#include <vector>

#include "result/observation.hpp"

namespace kernelgate::internal {

/// The gaps of the average call, the longest first.
std::vector<Gap> AverageGaps(const std::vector<Sample>& samples);

/// Puts the log's waits and allocations into their gaps, as `describe` words them. Keeps only the
/// longest gaps, and the longest of those that have calls.
std::vector<Gap> WithCalls(
    std::vector<Gap> gaps, const CallLog& log,
    const std::function<std::vector<std::string>(const std::vector<const HostCall*>&)>& describe);

}  // namespace kernelgate::internal
