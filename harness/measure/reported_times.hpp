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
  /// The others that were read, if they may run beside those on other streams. They add no time.
  std::vector<EventSpan> beside;
  /// It read a longer time than it reported, so it does not report the slowest stream.
  bool read_longer_time = false;
};

TimedSpans SpansBehind(const std::vector<ReportedTime>& reports, const Records& records);

}  // namespace kernelgate::internal
