#pragma once

#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// A time that a benchmark gave for an iteration, and the events that it read since the one before.
struct ReportedTime {
  Seconds time;
  std::vector<EventSpan> spans;
};

/// The spans that the times were read from. Empty unless every time came from some. Where each
/// time may be that of the slowest of several streams, the spans of all of them.
std::vector<EventSpan> SpansBehind(const std::vector<ReportedTime>& reports);

}  // namespace kernelgate::internal
