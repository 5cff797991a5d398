#pragma once

#include <map>
#include <set>
#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// Tells which of the spans that a program timed by events may have run side by side.
class SpanOrder {
 public:
  explicit SpanOrder(const Records& records);

  /// Those of `others` that may run beside one of `spans`, or beside another that does.
  std::vector<EventSpan> Beside(std::vector<EventSpan> spans, std::vector<EventSpan> others) const;

 private:
  bool Precedes(const EventSpan& earlier, const EventSpan& later) const;
  Period BusyPeriod(const EventSpan& span) const;

  // By correlation id.
  std::set<std::uint32_t> waits_;
  std::multimap<std::uint32_t, const DeviceRecord*> activities_;
};

}  // namespace kernelgate::internal
