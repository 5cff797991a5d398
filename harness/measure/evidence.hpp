#pragma once

#include <vector>

#include "measure/gpu.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

/// What the two bias checks read when there is nothing to time. Constant for a device.
struct Calibration {
  Seconds serialised_overhead{};  ///< Serialised less concurrent time of an empty kernel.
  Seconds whole_call_overhead{};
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
  std::vector<Sample> serialised;
  std::vector<Sample> checked;  ///< Taken in turns with the serialised, where the samples were not.
  std::vector<double> whole_call_traced;  ///< In seconds, as are the next two.
  std::vector<double> whole_call_untraced;
  std::vector<double> probe_delays;
  std::vector<double> sm_clocks;
  Conditions conditions;

  /// Where and how it was gathered.
  GpuDetails Details() const;

  /// Attributes the batch and files its samples by its mode. Throws Error.
  void Add(const Batch& batch);

  /// Sets the conditions that the current device shows, after the last batch.
  void Observe(Device& device);
};

/// One time of each sample, in seconds.
std::vector<double> TimesOf(const std::vector<Sample>& samples,
                            Seconds Sample::*time = &Sample::gpu_time);

}  // namespace kernelgate::internal
