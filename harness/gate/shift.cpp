#include "gate/shift.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

using Runs = std::vector<double>;

constexpr std::size_t kMostRuns = 20;

Runs Negated(Runs runs) {
  for (double& value : runs) value = -value;
  return runs;
}

// Whether the runs after lie clearly above those before.
bool StandsAbove(const Runs& before, const Runs& after, double allowed) {
  // Work with a fast and a slow mode can by chance have its quartiles apart. But if the code is
  // unchanged, one of many new runs is then as fast as the old ones.
  if (after.size() >= kRunsToConfirm && Quantile(after, 0) - Quantile(before, 0.5) <= allowed / 2)
    return false;
  return std::max(before.size(), after.size()) < kRunsForNoise ||
         Quantile(after, 0.25) > Quantile(before, 0.75);
}

// Whether many runs of unchanged code would often come out like these: the new median is among the
// old runs, and Mann and Whitney's test finds no difference at 1%.
bool LooksLikeChance(const Runs& before, const Runs& after) {
  constexpr double kOnePercent = 2.33;
  const double median = Quantile(after, 0.5);
  const auto as_slow =
      std::count_if(before.begin(), before.end(), [&](double old) { return old >= median; });
  if (after.size() < kRunsToConfirm || as_slow < 2) return false;  // One may be a stray.
  double excess = 0;
  for (const double old : before) {
    for (const double now : after) excess += now > old ? 0.5 : now < old ? -0.5 : 0;
  }
  const auto n = static_cast<double>(before.size());
  const auto m = static_cast<double>(after.size());
  return excess < kOnePercent * std::sqrt(n * m * (n + m + 1) / 12);
}

// Many runs need go on only while the two sides mix.
bool IsOpen(const Runs& before, const Runs& after, double allowed) {
  return after.size() < kRunsToConfirm ||
         (after.size() < kMostRuns && Quantile(after, 0) - Quantile(before, 1) <= allowed / 2);
}

// Work with two modes lands like this once in 1,024 at worst, and its modes are rarely so far
// apart.
bool IsFarAbove(const Runs& before, const Runs& after, double allowed) {
  constexpr double kTolerances = 12.5;
  return std::min(before.size(), after.size()) >= kRunsToConfirm / 2 &&
         Quantile(after, 0) - Quantile(before, 1) > kTolerances * allowed;
}

double SpreadOf(const Runs& runs) {
  return runs.size() >= kRunsForNoise ? InterquartileRange(runs) : 0;
}

}  // namespace

Tolerance Tolerance::From(const std::optional<Quantity>& given) {
  if (!given) return {};
  if (given->unit == Unit::kSeconds) return {0, given->value};
  return {given->value / 100, Tolerance().seconds};
}

double Tolerance::Of(double value) const { return std::max(share * std::abs(value), seconds); }

Shift FindShift(const std::vector<double>& before, const std::vector<double>& after,
                Tolerance tolerance, double clock_ratio) {
  Shift shift;
  shift.from = Quantile(before, 0.5);
  shift.to = Quantile(after, 0.5);
  shift.noise_measured = std::min(before.size(), after.size()) >= kRunsForNoise;
  const double rise = shift.to - shift.from;
  const double allowed = tolerance.Of(shift.from);
  const double by_clock = std::abs(shift.from) * (clock_ratio - 1);
  double spread = std::max(SpreadOf(before), SpreadOf(after));
  if (rise > allowed) {
    shift.wants_more_runs = IsOpen(before, after, allowed);
    if (StandsAbove(before, after, allowed)) {
      shift.kind = rise - by_clock <= allowed ? Shift::Kind::kUpWithClock : Shift::Kind::kUp;
      shift.is_decisive = IsFarAbove(before, after, allowed + std::max(0.0, by_clock));
    } else if (LooksLikeChance(before, after)) {
      spread = std::max(spread, rise);
    } else {
      shift.kind = Shift::Kind::kUpWithinNoise;
    }
  } else if (-rise > allowed) {
    shift.wants_more_runs = IsOpen(Negated(before), Negated(after), allowed);
    if (StandsAbove(Negated(before), Negated(after), allowed) && by_clock - rise > allowed)
      shift.kind = Shift::Kind::kDown;
  } else {
    // One lucky run must not hide a regression, so half the tolerance already makes a suspect.
    const std::size_t needed = rise > 0 ? kRunsToConfirm : kRunsForNoise;
    shift.wants_more_runs = after.size() < needed && std::abs(rise) > allowed / 2;
  }
  shift.is_up_for_the_clock = rise <= allowed && rise - by_clock > allowed;
  if (spread > allowed / 2) {
    shift.blurred_to = allowed / 2 + 2 * spread;
    shift.wants_more_runs = shift.wants_more_runs || after.size() < kRunsToConfirm / 2;
  }
  return shift;
}

}  // namespace kernelgate::internal
