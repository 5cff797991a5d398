#pragma once

// What does not cancel between the two sides, and so widens the interval of a change.

#include <string>
#include <vector>

#include "gate/sides.hpp"

namespace kernelgate::internal {

struct Allowance {
  Interval widening = {0, 0};
  std::vector<std::string> reasons = {};

  void Add(Interval more, const std::string& reason);
};

/// Whether tracing can be expected to slow both alike.
bool IsSameWork(const Work& before, const Work& after);
bool IsSameWork(const Sides& sides);

/// For two readings, either of which may be off by its own interval.
void AllowForReadings(const Estimate& before, const Estimate& after, Allowance& allowance);

/// For another SM clock or host than that of a stored baseline, whose time `name` was `before`.
void AllowForMachine(const Sides& sides, const std::string& name, double before,
                     Allowance& allowance);

/// Whether the host's pace moves that time.
inline bool IncludesTheHost(const std::string& metric) {
  return metric == "host_time" || metric == "span_time";
}

}  // namespace kernelgate::internal
