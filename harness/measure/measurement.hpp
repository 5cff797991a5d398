#pragma once

#include <optional>
#include <vector>

#include "result/limit.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

/// What measuring a body gave. A new one has no values, and so is invalid.
struct Measurement {
  ObservationData seen;       ///< Without the row's name and the benchmark's own counters.
  std::vector<Limit> limits;  ///< From the body's options.
  // Only the process that measured has these.
  Sample fullest;         ///< The call that did the most.
  CallLog log;            ///< Of that call.
  double rate_share = 1;  ///< As in Measured.

  bool HasCounts() const { return !seen.values.empty(); }
  bool Ended(Failure::Kind kind) const { return seen.failure && seen.failure->kind == kind; }
  /// Sets the limits, the Time and CPU columns or why there are none, and the rates.
  void Apply(const Options::Values& options);
  /// After Apply, sets versus_time and speedup, or why there are none.
  void HoldAgainst(const std::string& name, Measurement rival, const Options::Values& options);
};

Measurement NotMeasured(const Failure& failure);

/// Completes what was seen with its case: the names, and the benchmark's own counters.
Observation Observe(ObservationData seen, const Case& which);

}  // namespace kernelgate::internal
