#pragma once

#include <string>

#include "gate/shift.hpp"
#include "result/row.hpp"

namespace kernelgate::internal {

/// A row and its baseline. Neither has a failure.
struct Sides {
  const Row& before;
  const Row& after;
  Design design;
  const ObservationData& old_run = before.Typical();
  const ObservationData& new_run = after.Typical();
};

/// What the Time column shows.
inline std::string TimeName(const ObservationData& run) {
  return run.time_metric.empty() ? "real_time" : run.time_metric;
}

}  // namespace kernelgate::internal
