#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "measure/gpu.hpp"
#include "measure/precision.hpp"

namespace kernelgate::internal {

/// How to sample one body: its options, with flags and the environment applied.
struct Plan {
  CacheMode cache = CacheMode::kCold;
  Seconds warm_up = std::chrono::milliseconds(1);
  Precision precision = Precision();
  std::optional<Seconds> max_time;
  std::optional<int> samples;
  Body reset;
  std::vector<std::function<bool()>> output_checks;
  std::optional<Options::Rival> rival;  ///< It is sampled in turns with the body.
  std::string body_name = "The body";   ///< In messages.
  bool has_count_limit = false;
  /// Leaves out the calls that only correct host_time, or name the callers.
  bool needs_only_gpu_time = false;
  /// Called before each call of the body, outside its window.
  std::function<void()> on_progress;
};

}  // namespace kernelgate::internal
