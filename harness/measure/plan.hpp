#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// How to sample one body: its options, with flags and the environment applied.
struct Plan {
  CacheMode cache = CacheMode::kCold;
  Seconds warm_up = std::chrono::milliseconds(2);
  std::optional<Seconds> max_time;
  std::optional<int> samples;
  Body reset;
  /// Called before each call of the body, outside its window.
  std::function<void()> on_progress;
};

}  // namespace kernelgate::internal
