#pragma once

#include "counters/kernel_counts.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

/// False where no kernel that takes enough of the time is judged by its counters. Reading them
/// takes 10 ms for each launch.
bool NeedsCountersToExplain(const std::vector<Work>& breakdown);

/// Says of the work that matters in a timed row what bounds it, and what to try. A kernel that has
/// no counts is judged by the shape of its launch.
void AddExplanation(const CountsByKernel& counts, const CallLog& log, ObservationData& seen);

}  // namespace kernelgate::internal
