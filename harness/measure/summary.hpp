#pragma once

#include <vector>

#include "result/observation.hpp"

namespace kernelgate::internal {

/// A typical call's work, the longest first.
std::vector<Work> Breakdown(const std::vector<Sample>& samples);

/// Sets every metric that the samples give, and the breakdown and ranges in `gpu`. Times are left
/// out if `seen` already says why they are invalid.
void Summarise(const std::vector<Sample>& samples, GpuDetails& gpu, ObservationData& seen);

}  // namespace kernelgate::internal
