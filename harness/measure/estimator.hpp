#pragma once

#include <map>
#include <string>

#include "measure/evidence.hpp"

namespace kernelgate::internal {

/// What an untraced call takes, in seconds.
struct TimeEstimates {
  std::map<std::string, Estimate> metrics;  ///< Every time, and "range_time[name]" for each range.
  std::map<WorkKey, Estimate> lines;        ///< Of the breakdown.
};

/// Each clock gives an upper bound, and a time is the least of its bounds. Its interval reaches
/// down by what CUPTI's overheads could explain, and both ways by the error of sampling.
TimeEstimates EstimateTimes(const Evidence& evidence);

}  // namespace kernelgate::internal
