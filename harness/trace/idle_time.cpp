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
  for (const HostCall* call : launched.calls)
    stalled += LongGaps(busy, call->waited, kLongestWakeUp);
  return {returned - window.begin.time, done - window.begin.time,
          std::max(0ns, window.end.time - done), stalled};
}

}  // namespace kernelgate::internal
