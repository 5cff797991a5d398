#include "trace/window_calls.hpp"

#include <algorithm>
#include <utility>

#include "kernelgate/error.hpp"
#include "trace/launch_index.hpp"

namespace kernelgate::internal {
namespace {

bool IsBetween(std::uint32_t id, std::uint32_t first, std::uint32_t last) {
  return id - first <= last - first;
}

bool IsInSpans(std::uint32_t id, const std::vector<EventSpan>& spans) {
  return std::any_of(spans.begin(), spans.end(),
                     [&](const EventSpan& span) { return IsBetween(id, span.start, span.stop); });
}

// Where the calls of one kind lie, as to the events.
struct Sides {
  bool inside = false;
  bool outside = false;
};

Sides SidesOf(CallKind kind, const Launched& launched, const std::vector<EventSpan>& spans) {
  Sides sides;
  for (const HostCall* call : launched.calls) {
    if (call->kind == kind)
      (IsInSpans(call->correlation, spans) ? sides.inside : sides.outside) = true;
  }
  return sides;
}

}  // namespace

bool Holds(const Window& window, std::uint32_t id) {
  return IsBetween(id, window.begin.correlation, window.end.correlation);
}

void Gather(const Launched& more, Launched& all) {
  all.activities.insert(all.activities.end(), more.activities.begin(), more.activities.end());
  all.calls.insert(all.calls.end(), more.calls.begin(), more.calls.end());
}

ByCall SortByCall(const Window& window, Launched launched) {
  std::sort(launched.activities.begin(), launched.activities.end(),
            [](const DeviceRecord* a, const DeviceRecord* b) { return a->start < b->start; });
  const std::uint32_t origin = window.begin.correlation;
  const auto has_id = [&](const DeviceRecord* record) {
    return Holds(window, record->correlation);
  };
  const auto first = std::find_if(launched.activities.begin(), launched.activities.end(), has_id);
  std::uint32_t id = first != launched.activities.end() ? (*first)->correlation : origin;
  ByCall by_call;
  for (const DeviceRecord* activity : launched.activities) {
    if (has_id(activity)) id = activity->correlation;
    by_call[id - origin].activities.push_back(activity);
  }
  for (const HostCall* call : launched.calls)
    by_call[call->correlation - origin].calls.push_back(call);
  return by_call;
}

Launched LaunchedInSpans(const Window& window, const Launched& launched,
                         const std::vector<EventSpan>& spans) {
  const LaunchIndex index(launched.calls);
  const Sides graphs = SidesOf(CallKind::kGraphLaunch, launched, spans);
  const Sides batches = SidesOf(CallKind::kBatchedCopy, launched, spans);
  Launched in_spans;
  Launched by_id = {{}, launched.calls};
  for (const DeviceRecord* activity : launched.activities) {
    // The record of a conditional graph or a batched copy may be of any such launch.
    Sides suspects;
    if ((activity->in_graph || activity->kind == ActivityKind::kCopy) &&
        !index.HasCallOf(*activity))
      suspects = activity->in_graph ? graphs : batches;
    if (suspects.inside && suspects.outside) {
      throw Error(
          "It launches graphs or batched copies both between its events and outside them, and "
          "CUPTI's records do not say which launch they are of. Put the untimed ones under "
          "PauseTiming.");
    }
    if (!suspects.outside) (suspects.inside ? in_spans : by_id).activities.push_back(activity);
  }
  for (const auto& [offset, caused] : SortByCall(window, std::move(by_id))) {
    // Where it is not known which call launched it, the work counts.
    if (offset == 0 || IsInSpans(window.begin.correlation + offset, spans))
      Gather(caused, in_spans);
  }
  return in_spans;
}

}  // namespace kernelgate::internal
