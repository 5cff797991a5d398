#pragma once

// Compares values that repeat exactly, or nearly so.

#include "gate/finding.hpp"

namespace kernelgate::internal {

/// A count that moved asks for more runs, as it may differ between processes.
Finding CompareCount(const Metric& metric, const Sides& sides);

/// For a count that misses some work: what the lines of the breakdown do tell of it.
Finding CompareRecordedPart(const Metric& metric, const Sides& sides);

/// Where the baseline has them. They repeat almost exactly, unless a kernel spins or races.
Finding CompareInstructions(const Sides& sides);

}  // namespace kernelgate::internal
