#include "trace/span_order.hpp"

#include <algorithm>

namespace kernelgate::internal {

SpanOrder::SpanOrder(const Records& records) {
  for (const HostCall& call : records.calls) {
    if (call.kind == CallKind::kWait || call.kind == CallKind::kBlockingCopy)
      waits_.insert(call.correlation);
  }
  for (const DeviceRecord& record : records.activities)
    activities_.emplace(record.correlation, &record);
}

std::vector<EventSpan> SpanOrder::Beside(std::vector<EventSpan> spans,
                                         std::vector<EventSpan> others) const {
  std::vector<EventSpan> beside;
  while (!spans.empty()) {
    const EventSpan one = spans.back();
    spans.pop_back();
    const auto found = std::partition(others.begin(), others.end(), [&](const EventSpan& other) {
      return one.stream == other.stream || Precedes(one, other) || Precedes(other, one);
    });
    beside.insert(beside.end(), found, others.end());
    spans.insert(spans.end(), found, others.end());
    others.erase(found, others.end());
  }
  return beside;
}

// The host must wait between them, and their work must not overlap. A wait alone may be for another
// stream, and short work may fail to overlap by chance.
bool SpanOrder::Precedes(const EventSpan& earlier, const EventSpan& later) const {
  const auto wait = waits_.upper_bound(earlier.start);
  return earlier.stop < later.start && wait != waits_.end() && *wait < later.start &&
         BusyPeriod(earlier).end <= BusyPeriod(later).start;
}

Period SpanOrder::BusyPeriod(const EventSpan& span) const {
  Period period = {Nanoseconds::max(), {}};
  for (auto at = activities_.lower_bound(span.start);
       at != activities_.end() && at->first <= span.stop; ++at)
    period = {std::min(period.start, at->second->start), std::max(period.end, at->second->end)};
  return period;
}

}  // namespace kernelgate::internal
