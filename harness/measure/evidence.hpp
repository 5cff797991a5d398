#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/average.hpp"
#include "measure/gpu.hpp"
#include "result/observation.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {

/// What the clocks read where there is nothing to find. Constant for a device.
struct Calibration {
  /// Events around a short kernel, less its record. Missing if too few launches could be timed.
  std::optional<Seconds> launch_timer_overhead;
  Seconds whole_call_overhead{};
  /// IdleTime::stalled of an empty kernel, where the driver is slow to start work.
  Seconds stalled{};
};

/// What the clocks read in calls that were not traced. Each entry is a call; times are in seconds.
struct Untraced {
  std::vector<double> host_times;
  std::vector<TimedKernels> launches;
  std::vector<double> whole_calls;
  /// Of those, the ones that were queued in full before the GPU began with them.
  std::size_t held_calls = 0;
};

/// Everything that was observed of one row, before any conclusion is drawn.
struct Evidence {
  Origin origin = Origin::kMeasure;
  GpuInfo gpu;
  CacheMode cache = CacheMode::kHot;
  Versions versions;
  Calibration calibration;

  std::vector<Sample> samples;  ///< The traced calls.
  std::size_t fullest = 0;      ///< The sample with the most in it.
  CallLog log;                  ///< Of that sample.
  Untraced untraced;
  /// Of a loop, a sample is the mean of so many iterations, with its counts rounded up.
  std::int64_t iterations = 1;
  std::vector<Sample> totals;  ///< Of a loop, what each sample is the mean of.
  Seconds first_call{};        ///< Its gpu_time, where no Reset makes it like the others.

  bool is_sustained = false;         ///< As in Plan.
  std::vector<double> probe_delays;  ///< In seconds.
  std::vector<double> sm_clocks;
  Seconds launch_cost{};
  Conditions conditions;
  std::vector<Message> messages;  ///< What the gatherer already knows.

  /// Where and how it was gathered.
  GpuDetails Details() const;

  /// Keeps the samples of a traced block.
  void Add(Attribution block, double sm_clock);
  void Say(MessageKind kind, const std::vector<std::string>& arguments = {}) {
    messages.push_back(internal::Say(kind, origin, arguments));
  }

  /// Sets the conditions that the current device shows, after the last block. Turns tracing off.
  void Observe(Device& device, Tracer& tracer);
};

/// One time of each sample, in seconds.
template <typename TimeOf = Seconds Sample::*>
std::vector<double> TimesOf(const std::vector<Sample>& samples, TimeOf time = &Sample::gpu_time) {
  std::vector<double> series;
  series.reserve(samples.size());
  for (const Sample& call : samples) series.push_back(Seconds(std::invoke(time, call)).count());
  return series;
}

/// A call that did other work than the rest is no outlier.
inline Outlier OutlierOf(const std::vector<Sample>& samples) {
  return AllCountsEqual(samples) ? Outlier::kLeftOut : Outlier::kCounted;
}

inline std::vector<double> IdleTimesOf(const std::vector<Sample>& samples,
                                       Seconds IdleTime::*time) {
  return TimesOf(samples, [&](const Sample& call) { return call.idle.*time; });
}

}  // namespace kernelgate::internal
