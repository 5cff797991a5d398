#pragma once

// When sampling has gone on long enough.

#include <algorithm>
#include <vector>

#include "base/statistics.hpp"
#include "kernelgate/options.hpp"

namespace kernelgate::internal {

inline constexpr std::size_t kSampleFloor = 20;  ///< Precision is not trusted on fewer.
/// The tracer's own overhead moves between levels every few hundred launches.
inline constexpr Seconds kTimeFloor = std::chrono::milliseconds(15);

/// For times in seconds.
inline bool IsPrecise(const std::vector<double>& times) {
  constexpr double kRelative = 0.002;
  constexpr double kAbsolute = 10e-9;
  return StandardError(times) <= std::max(kRelative * MiddleMean(times), kAbsolute);
}

}  // namespace kernelgate::internal
