#pragma once

#include <vector>

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// The largest share of a kernel's traced time that can be the tracer's. The worst seen is 42%.
inline constexpr double kLargestBiasShare = 0.6;

/// With fewer calls, one that differs from the rest can move their typical time.
inline constexpr std::size_t kEnoughCalls = 8;

// The most that tracing can add: to the launches of one kernel, to all kernels of a call, to its
// CUDA calls, and to the time that it takes.
Seconds MostBias(const Work& kernel, const GpuInfo& gpu);
Seconds MostKernelBias(const Sample& call, const GpuInfo& gpu);
Seconds MostDelayInCalls(const Sample& call);
Seconds MostDelay(const Sample& call, const GpuInfo& gpu);

/// What a process that has ever traced adds to a call, at most, even with tracing off.
Seconds MostLastingDelay(const Sample& call);
/// The part of that which is spent on the device.
Seconds MostLastingInGraph(const Sample& call);

/// By how much tracing lengthened a time, in seconds.
struct Slowdown {
  double proven = 0;
  double possible = 0;  ///< Beyond what is proven.
};

/// Compares the times of traced and untraced calls. A difference of more than `most` shows that the
/// two did other work, and proves nothing. `resolution` is how far they disagree without any cause.
Slowdown FindSlowdown(const std::vector<double>& traced, const std::vector<double>& untraced,
                      Seconds resolution, Seconds most);

/// The most that may be taken off the traced times. A few untraced calls can meet mostly the light
/// part of a body's cycle; then some traced calls are as quick, or some untraced ones as slow.
double MostThatIsNoCycle(const std::vector<double>& traced, std::vector<double> untraced);

}  // namespace kernelgate::internal
