#pragma once

#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// A time that a benchmark gave for an iteration, and the events that it read since the one before.
struct ReportedTime {
  Seconds time;
  std::vector<EventSpan> spans;
};

struct TimedSpans {
  /// Those that the times were read from. Empty unless every time came from some.
  std::vector<EventSpan> reported;
  /// The others that were read outside a pause, if they may run beside those on other streams. They
  /// add no time. Only a traced pass can tell.
  std::vector<EventSpan> beside;
  /// One of those took longer than it reported, so it does not report the slowest stream.
  bool read_longer_time = false;
};

TimedSpans SpansBehind(const std::vector<ReportedTime>& reports, const Batch& batch);

}  // namespace kernelgate::internal
