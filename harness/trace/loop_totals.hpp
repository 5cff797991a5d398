#pragma once

#include <cstdint>
#include <vector>

#include "trace/attribution.hpp"

namespace kernelgate::internal {

/// One run of a benchmark's own loop.
struct LoopRun {
  std::int64_t iterations = 0;
  Batch batch;  ///< Its windows follow each other. Paused ones are Purpose::kUnmeasured.
  bool reports_times = false;
  /// If each iteration read one pair of events and reported that time, those pairs in order. Only
  /// the work between them then counts.
  std::vector<EventSpan> spans;
};

/// The host_time of the mean iteration of any run.
Seconds MeanHostTime(const LoopRun& run);

struct MeanIteration {
  /// One sample, whose counts are rounded up. Its log has as much of the loop as that counts.
  Attribution mean;
  Sample total;
};

/// The totals of a traced run, divided by its iterations. Throws Error like Attribute, and where it
/// is unclear which work counts.
MeanIteration DivideByIterations(const LoopRun& run);

}  // namespace kernelgate::internal
