#include "trace/timeline.hpp"

#include <algorithm>

namespace kernelgate::internal {

Timeline SpansOf(const std::vector<Step>& steps) {
  Timeline timeline;
  for (const auto& [record, site] : steps) {
    if (!record.finished()) continue;
    timeline.push_back({KeyOf(record), record.stream, record.start, record.end - record.start,
                        record.bytes, site.ranges});
  }
  return timeline;
}

void StartAtZero(Timeline& timeline) {
  std::stable_sort(timeline.begin(), timeline.end(),
                   [](const Span& a, const Span& b) { return a.start < b.start; });
  const Nanoseconds zero = timeline.empty() ? Nanoseconds() : timeline.front().start;
  for (Span& span : timeline) span.start -= zero;
}

}  // namespace kernelgate::internal
