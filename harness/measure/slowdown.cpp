#include "measure/slowdown.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

// Each is about four times the most seen on an H100.
constexpr Seconds kForEachBlock = 500ns;  // On one multiprocessor.
constexpr Seconds kForEachCall = 5us;     // Of CUDA's API, or node of a graph.

double CallsOf(const Sample& call) {
  return static_cast<double>(call.activities() + call.waits + call.allocations);
}

}  // namespace

Seconds MostBias(const Work& kernel, const GpuInfo& gpu) {
  return std::min(kLargestBiasShare * kernel.time,
                  kForEachBlock * kernel.blocks / gpu.multiprocessors);
}

Seconds MostKernelBias(const Sample& call, const GpuInfo& gpu) {
  constexpr int kFewestInGreenContext = 8;
  GpuInfo used;
  used.multiprocessors =
      std::min(gpu.multiprocessors, call.in_other_context ? kFewestInGreenContext : INT32_MAX);
  Seconds most{};
  for (const Work& work : call.work) most += MostBias(work, used);
  return most;
}

Seconds MostDelayInCalls(const Sample& call) { return kForEachCall * (CallsOf(call) + 3); }

Seconds MostDelay(const Sample& call, const GpuInfo& gpu) {
  return MostKernelBias(call, gpu) + MostDelayInCalls(call);
}

Seconds MostLastingInGraph(const Sample& call) {
  constexpr Seconds kForEachNode = 750ns;  // 0.25 to 0.67 us were seen.
  return call.has_graph_kernels ? kForEachNode * call.activities() : Seconds();
}

Seconds MostLastingDelay(const Sample& call) {
  // Waiting for every context costs us more than one cudaDeviceSynchronize.
  constexpr Seconds kForOurWait = 4us;
  // A launch stays slower by 0.5 to 1.7 us, the more so on a slow host.
  const Seconds in_calls = std::clamp<Seconds>(0.35 * std::min(call.idle.queueing, call.host_time),
                                               0s, Seconds(2500ns) * CallsOf(call));
  // CUPTI sets up each thread at its first call, in 100 to 190 us; on a loaded host, in over 300.
  constexpr Seconds kForEachThread = 1ms;
  return kForOurWait + in_calls + kForEachThread * call.new_threads + MostLastingInGraph(call);
}

Slowdown FindSlowdown(const std::vector<double>& traced, const std::vector<double>& untraced,
                      Seconds resolution, Seconds most) {
  if (untraced.empty()) return {0, most.count()};
  const double excess = MiddleMean(traced) - MiddleMean(untraced) - resolution.count();
  double error = std::hypot(StandardError(traced), StandardError(untraced));
  double proven = 0;
  if (untraced.size() >= kEnoughCalls) {
    // What may be chance fades in between two and four standard errors.
    const double trust =
        error > 0 ? std::clamp((excess + resolution.count()) / error / 2 - 1, 0.0, 1.0) : 1;
    // Tracing slows the quick calls too. If it seems not to, the untraced calls met mostly the
    // light part of a body's cycle.
    const double in_quick_calls = Quantile(traced, 0.1) - Quantile(untraced, 0);
    proven = std::min(trust * excess, in_quick_calls);
  } else {
    // So few may all have met the light part of a body's cycle, and cannot show their own spread.
    const double ratio = static_cast<double>(traced.size()) / static_cast<double>(untraced.size());
    error = std::max(error, StandardError(traced) * std::sqrt(1 + ratio));
    if (untraced.size() > 1)
      proven = Quantile(traced, 0) - Quantile(untraced, 1) - resolution.count();
  }
  if (excess > most.count() + 4 * error + resolution.count()) return {0, most.count()};
  proven = std::clamp(proven, 0.0, most.count());
  return {proven, std::clamp(excess + 2 * error, proven, most.count()) - proven};
}

double MostThatIsNoCycle(const std::vector<double>& traced, std::vector<double> untraced) {
  const double typical = MiddleMean(traced);
  const double within_noise = std::max(0.01 * typical, Seconds(500ns).count());
  const auto has_stalled = [&](double time) { return time > 1.05 * typical; };
  untraced.erase(std::remove_if(untraced.begin(), untraced.end(), has_stalled), untraced.end());
  if (untraced.empty()) return within_noise;
  const double in_quick_calls = Quantile(traced, 0.05) - Quantile(untraced, 0);
  // Doubled, so that a clear slowdown loses nothing to the spread of the untraced calls.
  const double in_slow_calls = 2 * (typical - Quantile(untraced, 0.9));
  return within_noise + std::max(0.0, std::min(in_quick_calls, in_slow_calls));
}

}  // namespace kernelgate::internal
