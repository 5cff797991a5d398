#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "trace/sample.hpp"
#include "trace/timeline.hpp"

namespace kernelgate::internal {

using Values = std::map<std::string, double>;

enum class CacheMode : std::uint8_t { kCold, kHot };

struct GpuInfo {
  std::string name;
  std::string compute_capability;
  double peak_bytes_per_second = 0;  ///< 0 where the driver does not say.
  std::string uuid;
};

/// How the tracer's own bias was checked. It follows from what the body launches, not from times.
enum class BiasCheck : std::uint8_t {
  kNotNeeded,   ///< No kernels: copies and memsets are not instrumented.
  kSerialised,  ///< Each kernel was also timed without instrumentation.
  kWholeCall,   ///< The call as a whole was timed with and without tracing.
  kImpossible,  ///< The body ran only once.
};

/// How much too long the times may still be.
struct ResidualBias {
  Seconds gpu_time{};
  Seconds elapsed{};        ///< Of span_time and host_time.
  double kernel_share = 0;  ///< Of any kernel's time.
};

/// The part of a measurement that reports keep.
struct Summary {
  GpuInfo device;
  CacheMode cache = CacheMode::kCold;
  BiasCheck bias_check = BiasCheck::kNotNeeded;
  double trace_bias_pct = 0;
  ResidualBias residual;
  double sm_clock = 0;
  bool single_call = false;     ///< Traced for its counts, which stand without a valid time.
  bool of_program = false;      ///< Each call is a run of a whole program.
  bool partial = false;         ///< The breakdown is what was gathered before a failure.
  std::vector<Work> breakdown;  ///< Per call, the longest first.
  std::map<std::string, Seconds> ranges;  ///< The typical time of each NVTX range.
  Values least;                           ///< Of each count that varies from call to call.
  Timeline timeline;                      ///< Of one call.
  std::vector<double> gpu_times;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

enum class Outcome : std::uint8_t {
  kMeasured,
  kCountsOnly,  ///< The times cannot be trusted.
  kInvalid,
  kFault,  ///< Invalid, and CUDA is unusable for the rest of the process.
  kSkipped,
};

struct Measurement {
  Outcome outcome = Outcome::kMeasured;
  std::string reason;  ///< For any other outcome: its cause and the next step.
  Summary summary;
  std::vector<Sample> samples;
  std::size_t fullest = 0;  ///< The sample that the log shows.
  CallLog log;
  /// Of a row from a file: its metrics. Its one sample then has only the breakdown and the ranges.
  const Values* stored = nullptr;
  Values hardware;
  std::map<std::string, std::string> unread;  ///< Why a hardware counter that was asked for is not.

  bool HasCounts() const {
    return outcome == Outcome::kMeasured || outcome == Outcome::kCountsOnly;
  }
};

inline Measurement NotMeasured(Outcome outcome, std::string reason) {
  Measurement measurement;
  measurement.outcome = outcome;
  measurement.reason = std::move(reason);
  return measurement;
}

}  // namespace kernelgate::internal
