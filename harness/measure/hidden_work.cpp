#include "measure/hidden_work.hpp"

#include <algorithm>

#include "base/statistics.hpp"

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
  const Seconds negligible(kNegligible * InterquartileMean(TimesOf(samples)));
  return InEveryCall(samples, &IdleTime::tail) > std::max(kLateEnd, negligible);
}

bool EmptiesPool(const std::vector<Sample>& samples) {
  return AnyHas(samples, Trait::kPoolFree) && EndsLate(samples);
}

std::optional<Seconds> FindHiddenWork(const Evidence& evidence) {
  const std::vector<Sample>& samples = evidence.samples;
  if (!IsSampled(evidence.origin)) return std::nullopt;
  // With these, the device is idle for a known reason.
  if (AnyHas(samples, Trait::kHostWork) || AnyHas(samples, Trait::kPoolFree)) return std::nullopt;

  Seconds hidden = std::max<Seconds>(
      0s, InEveryCall(samples, &IdleTime::stalled) - 2 * evidence.calibration.stalled);
  const std::vector<double>& whole_calls = evidence.untraced.whole_calls;
  if (EndsLate(samples) && !whole_calls.empty()) {
    const Seconds beyond(Quantile(whole_calls, 0) -
                         Quantile(IdleTimesOf(samples, &IdleTime::accounted), 0.75));
    if (beyond - evidence.calibration.whole_call_overhead > kLateEnd / 2)
      hidden += std::min(beyond, InEveryCall(samples, &IdleTime::tail));
  }
  if (hidden.count() <= kNegligible * InterquartileMean(TimesOf(samples))) return std::nullopt;
  return hidden;
}

}  // namespace kernelgate::internal
