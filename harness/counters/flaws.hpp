#pragma once

#include <string>
#include <vector>

#include "counters/kernel_counts.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

/// Where no unit reaches this share of its peak, a kernel mostly waits.
inline constexpr double kBusyEnough = 0.6;

/// A kernel to look for flaws in.
struct Suspect {
  const Work& work;
  const GpuDetails& gpu;
  const KernelCounts* counts;  ///< Null where only the shape of its launch is known.

  /// The busiest unit's share of its peak, without the start and end of each launch; 0 without
  /// counts.
  double Busiest() const;
};

/// Those that may cost a fifth of its time or more, the costliest first.
std::vector<Flaw> FindFlaws(const Suspect& kernel, Bound bound);

/// "73%" for 0.73.
std::string Share(double share);

}  // namespace kernelgate::internal
