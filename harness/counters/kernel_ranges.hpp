#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "measure/call_runner.hpp"
#include "measure/evidence.hpp"

namespace kernelgate::internal {

/// CUPTI's metrics, read for one launch at a time. CUPTI calls such a reading a range.
struct KernelRanges {
  std::vector<Values> all;  ///< With any kernels by which the driver does copies and memsets.
  /// Empty where the ranges cannot be told apart.
  std::map<std::string_view, std::vector<Values>> by_kernel;
};

/// The body has one stream and no graph. Throws NoCounters.
KernelRanges ReadKernelRanges(std::set<std::string> metrics, CounterReader& reader,
                              CallRunner& runner, const Evidence& evidence);

/// Each metric of some ranges, over all of them.
Values Combined(const std::vector<Values>& ranges);

}  // namespace kernelgate::internal
