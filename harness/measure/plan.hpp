#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "measure/gpu.hpp"

namespace kernelgate::internal {

class MemoryWatch;

/// How to sample: the options, with flags and the environment applied.
struct Plan {
  static constexpr double kDefaultPrecision = 0.005;

  CacheMode cache = CacheMode::kCold;
  Seconds warm_up = std::chrono::milliseconds(1);
  double precision = kDefaultPrecision;  ///< The margin of error that is wanted, as a share.
  std::optional<Seconds> max_time;
  std::optional<int> samples;
  Body reset;
  std::vector<std::function<bool()>> output_checks;
  std::optional<Options::Rival> rival;  ///< It is sampled in turns with the body.
  /// They follow the calls of the body and of the rival. Either may be null.
  MemoryWatch* memory = nullptr;
  MemoryWatch* rivals_memory = nullptr;
  std::string body_name = "The body";  ///< In messages.
  /// A limit on a count, or a check of the output, must hold in every call.
  bool looks_for_rare_calls = false;
  /// Leaves out the calls that only give host_time, or name the callers.
  bool needs_only_gpu_time = false;
  bool is_explained = false;
  /// The gate averages at least three runs, so each may stop sooner.
  bool is_one_of_several = false;
  unsigned seed = 1;  ///< Of the order of the clocks. It is fixed, so that runs repeat.
  /// Called before each call of the body, outside its window.
  std::function<void()> on_progress;

  /// Above 1 where the precision is finer than the default.
  double fineness() const { return kDefaultPrecision / precision; }
  /// From fewer calls, an estimate of the error is not trusted.
  double calls_for_precision() const { return std::clamp(16 * fineness(), 8.0, 16.0); }
  /// A warm-up of this length is meant to bring the GPU to its power limit.
  bool is_sustained() const { return warm_up > std::chrono::milliseconds(40); }
};

}  // namespace kernelgate::internal
