#pragma once

// How much of a change in time may be the machine's doing, and not the code's.

#include <optional>
#include <string>

#include "gate/finding.hpp"

namespace kernelgate::internal {

/// By what factor the machine's own pace may have moved a time, and how to say so.
struct Pace {
  double ratio = 1;
  std::string excuse = {};
};

Pace PaceOfGpu(const Sides& sides);

/// The GPU's pace for the time in which it works, and the host's for the rest.
Pace PaceOfBoth(const Sides& sides);

/// Why the two sides' times on the host cannot be held against each other, if so.
std::optional<std::string> WhyHostsDiffer(const Sides& sides);

/// Whether the host's pace moves that time.
bool IncludesTheHost(const std::string& metric);

/// The part of host_time in which the GPU is idle.
double IdleShare(const ObservationData& run);

}  // namespace kernelgate::internal
