#include "measure/hidden_work.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.hpp"
#include "base/units.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

constexpr Seconds kLateEnd = 30us;
constexpr double kNegligible = 0.02;  // Of gpu_time.

// A busy host delays some calls, but hardly all.
Seconds InEveryCall(const std::vector<Sample>& samples, Seconds IdleTime::*time) {
  return Seconds(Quantile(IdleTimesOf(samples, time), 0));
}

}  // namespace

bool EndsLate(const std::vector<Sample>& samples) {
  const Seconds negligible(kNegligible * MiddleMean(TimesOf(samples)));
  return InEveryCall(samples, &IdleTime::tail) > std::max(kLateEnd, negligible);
}

std::optional<std::string> FindHiddenWork(const Evidence& evidence) {
  const std::vector<Sample>& samples = evidence.compared();
  // With these, the device is idle for a known reason.
  if (samples.size() < 3 || AnyHas(samples, Trait::kHostWork) || AnyHas(samples, Trait::kPoolFree))
    return std::nullopt;

  Seconds hidden = std::max<Seconds>(
      0s, InEveryCall(samples, &IdleTime::stalled) - 2 * evidence.calibration.stalled);
  const std::vector<double>& whole_calls = evidence.untraced.whole_calls;
  if (EndsLate(samples) && !whole_calls.empty()) {
    const Seconds beyond(Quantile(whole_calls, 0) -
                         Quantile(IdleTimesOf(samples, &IdleTime::accounted), 0.75));
    if (beyond - evidence.calibration.whole_call_overhead > kLateEnd / 2)
      hidden += std::min(beyond, InEveryCall(samples, &IdleTime::tail));
  }
  if (hidden.count() <= kNegligible * MiddleMean(TimesOf(samples))) return std::nullopt;
  return fmt::format(
      "In every call the GPU is held up for {} or more by work that leaves no record, so its times "
      "are invalid. Look for launches from the device, migrations of managed memory, or waits for "
      "another process, and do those outside the body.",
      Format(hidden));
}

}  // namespace kernelgate::internal
