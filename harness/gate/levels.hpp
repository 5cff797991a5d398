#pragma once

// Compares values that are noisy, and so are judged by one figure from each process.

#include "gate/finding.hpp"
#include "gate/policy.hpp"
#include "gate/shift.hpp"

namespace kernelgate::internal {

/// What the Time column shows.
std::string TimeName(const ObservationData& run);

Finding CompareTimeColumn(const Sides& sides, const Terms& terms);

/// It fails only once confirmed, and only between hosts that are alike.
Finding CompareHostTime(const Sides& sides, Tolerance of_time_column);

/// With a tolerance so small that a few more launches exceed it.
Finding CompareHostTimeClosely(const Sides& sides);

/// Why it cannot be told whether more work costs the host more than the GPU gains, if so.
std::optional<std::string> WhyHostsCostIsUnknown(const Sides& sides);

/// For a metric that both sides have.
Finding CompareLevel(const Metric& metric, const Sides& sides, Tolerance tolerance);

}  // namespace kernelgate::internal
