#pragma once

// The most that CUPTI can add to a time. These bounds give an interval its low end, and tell which
// clocks can matter. No value is computed from them. docs/architecture.md has what was measured.

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// The largest share of a kernel's traced time that can be the tracer's. The worst seen is 42%.
inline constexpr double kLargestBiasShare = 0.6;

/// Events see a kernel's end only in steps, and disagree with an unbiased record by up to this.
inline constexpr Seconds kEventResolution = std::chrono::nanoseconds(150);

/// What tracing adds to the launches of one kernel of a call.
Seconds MostBias(const Work& kernel, const Sample& call, const GpuInfo& gpu);

/// What tracing adds to a call outside its kernels.
Seconds MostDelay(const Sample& call);

/// What a process that has ever traced adds to a call on the host, even with tracing off.
Seconds MostLastingDelay(const Sample& call);

/// The part of that which widens the gaps on the device.
Seconds MostLastingGaps(const Sample& call);

/// What events around a whole call read beyond its span and their calibrated overhead.
Seconds MostAroundHeldCall(const Sample& call);

}  // namespace kernelgate::internal
