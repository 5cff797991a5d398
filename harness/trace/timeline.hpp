#pragma once

#include <cstddef>
#include <vector>

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// One activity on a timeline, with its times as they were traced.
struct Span {
  WorkKey key;
  std::uint32_t stream = 0;
  Nanoseconds start{};
  Nanoseconds length{};
  std::uint64_t bytes = 0;
  Ranges ranges;
};

using Timeline = std::vector<Span>;

/// What a result file keeps of a timeline.
inline constexpr std::size_t kMostStoredSpans = 200;

/// Of the steps that have times.
Timeline SpansOf(const std::vector<Step>& steps);

/// Sorts the spans, and makes the first start at zero.
void StartAtZero(Timeline& timeline);

}  // namespace kernelgate::internal
