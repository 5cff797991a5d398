#pragma once

#include <optional>
#include <vector>

#include "measure/gpu.hpp"
#include "measure/precision.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

/// What the checks read where there is nothing to find. Constant for a device.
struct Calibration {
  /// Events around a short kernel, less its record. Missing if too few launches could be timed.
  std::optional<Seconds> launch_timer_overhead;
  Seconds whole_call_overhead{};
  Seconds first_launch_delay{};  ///< What tracing adds to host_time outside the span of the work.
  Seconds
      stalled{};  ///< IdleTime::stalled of an empty kernel, where the driver is slow to start work.
};

/// The calls that no tracer slowed, against which the samples are checked. Times are in seconds.
struct Untraced {
  std::vector<double> host_times;
  std::vector<std::vector<Work>> launches;  ///< Of each call, by kernel.
  std::vector<double> whole_calls;          ///< By Device::TimeWholeCall.
  std::vector<double> traced_whole_calls;   ///< The same with tracing, to compare with.
};

/// Everything that sampling observed, before any conclusion is drawn.
struct Evidence {
  GpuInfo gpu;
  CacheMode cache = CacheMode::kCold;
  Calibration calibration;
  BiasCheck bias_check = BiasCheck::kNotNeeded;
  std::vector<Sample> samples;
  std::size_t fullest = 0;  ///< The sample with the most in it.
  CallLog log;
  Sampling sampling = Sampling::kRepeated;
  Untraced untraced;
  std::vector<Sample> checked;  ///< Taken in turns with the untraced, where the samples were not.
  Seconds first_call{};         ///< Its gpu_time.
  Precision precision = Precision();
  bool has_reset = false;
  bool is_attached = false;          ///< The samples are iterations of a benchmark's own loop.
  bool is_range = false;             ///< They are entries into an NVTX range.
  std::vector<double> probe_delays;  ///< In seconds.
  std::vector<double> sm_clocks;
  Seconds launch_cost{};
  Conditions conditions;
  std::optional<std::string> why_untimed;  ///< Where that was known beforehand.

  /// The traced calls to hold against the untraced ones.
  const std::vector<Sample>& compared() const { return checked.empty() ? samples : checked; }

  /// Where and how it was gathered.
  GpuDetails Details() const;

  /// Attributes the batch and keeps its samples. Throws Error.
  void Add(const Batch& batch);

  /// Sets the conditions that the current device shows, after the last batch. Turns tracing off.
  void Observe(Device& device, Tracer& tracer);
};

/// One time of each sample, in seconds.
std::vector<double> TimesOf(const std::vector<Sample>& samples,
                            Seconds Sample::*time = &Sample::gpu_time);

std::vector<double> IdleTimesOf(const std::vector<Sample>& samples, Seconds IdleTime::*time);

}  // namespace kernelgate::internal
