#include "trace/idle_time.hpp"

#include <algorithm>

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

// Queued work starts within some microseconds of the work before it.
constexpr Nanoseconds kLongestHandOver = 100us;
// A wait returns later where the host sleeps in it, or prints a kernel's output.
constexpr Nanoseconds kLongestWakeUp = 300us;

// In order, and without overlap.
std::vector<Period> BusyPeriods(const std::vector<const DeviceRecord*>& activities) {
  std::vector<Period> all;
  all.reserve(activities.size());
  for (const DeviceRecord* activity : activities) all.push_back({activity->start, activity->end});
  std::sort(all.begin(), all.end(), [](Period a, Period b) { return a.start < b.start; });
  std::size_t kept = 0;
  for (const Period period : all) {
    if (kept > 0 && period.start <= all[kept - 1].end) {
      all[kept - 1].end = std::max(all[kept - 1].end, period.end);
    } else {
      all[kept++] = period;
    }
  }
  all.resize(kept);
  return all;
}

// The sum of the idle gaps within `during`, less the allowance for each.
Nanoseconds LongGaps(const std::vector<Period>& busy, Period during, Nanoseconds allowance) {
  Nanoseconds total{};
  Nanoseconds idle_since = during.start;
  auto next = std::partition_point(busy.begin(), busy.end(),
                                   [&](Period period) { return period.end <= during.start; });
  for (; next != busy.end() && next->start < during.end; ++next) {
    total += std::max(0ns, next->start - idle_since - allowance);
    idle_since = next->end;
  }
  return total + std::max(0ns, during.end - idle_since - allowance);
}

}  // namespace

IdleTime FindIdleTime(const Window& window, const Launched& launched) {
  const std::vector<Period> busy = BusyPeriods(launched.activities);
  const Nanoseconds returned = std::max(window.returned, window.begin.time);
  const Nanoseconds done = busy.empty() ? returned : std::max(returned, busy.back().end);
  Nanoseconds stalled = LongGaps(busy, {returned, done}, kLongestHandOver);
  // A blocking copy also works on the host, but not before its transfer from the device starts.
  std::map<std::uint32_t, Nanoseconds> transfers;
  for (const DeviceRecord* activity : launched.activities) {
    if (activity->direction == Direction::kDeviceToHost)
      transfers.emplace(activity->correlation, activity->start);
  }
  for (const HostCall* call : launched.calls) {
    Period waited = call->waited;
    if (call->kind == CallKind::kBlockingCopy) {
      const auto transfer = transfers.find(call->correlation);
      waited.end =
          transfer != transfers.end() ? std::min(waited.end, transfer->second) : waited.start;
    }
    stalled += LongGaps(busy, waited, kLongestWakeUp);
  }
  return {returned - window.begin.time, done - window.begin.time,
          std::max(0ns, window.end.time - done), stalled};
}

std::map<GapPlace, Seconds> FindGaps(const Window& window, const Launched& launched) {
  std::vector<const DeviceRecord*> activities = launched.activities;
  std::sort(activities.begin(), activities.end(),
            [](const DeviceRecord* a, const DeviceRecord* b) { return a->start < b->start; });
  std::map<GapPlace, Seconds> gaps;
  std::optional<WorkKey> last;
  Nanoseconds until = window.begin.time;
  for (const DeviceRecord* activity : activities) {
    if (activity->start > until) gaps[{last, KeyOf(*activity)}] += activity->start - until;
    if (activity->end <= until) continue;
    until = activity->end;
    last = KeyOf(*activity);
  }
  if (window.end.time > until) gaps[{last, std::nullopt}] += window.end.time - until;
  return gaps;
}

}  // namespace kernelgate::internal
