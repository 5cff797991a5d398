// The interval is Student's t interval for a difference of means: paired where the sides ran in
// turns, so that what a pair has in common cancels, and otherwise with a pooled variance.

#include "gate/shift.hpp"

#include <functional>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

// The chance that the truth lies beyond one end of an interval.
constexpr double kUsualTail = 0.025;
// One false alarm in 100,000, shared by Bonferroni's rule among five looks and two directions.
constexpr double kAlarmTail = 1e-6;
// Noise seldom looks like a clear change at five runs, so that look may spend more.
constexpr double kAlarmTailOfRareLook = 2e-5;
// A few stored runs get one look, and would confirm nothing at that level.
constexpr double kAlarmTailOfOneLook = 1e-3;

// Work with a fast and a slow mode has five pairs in opposite modes once in 1,024 at worst, and no
// variance warns of that. So five confirm only a change that is larger than modes tend to be.
constexpr std::size_t kRunsIfClear = 5;
constexpr std::size_t kRunsToConfirm = 10;
constexpr double kClearChange = 0.2;

struct Noise {
  double error = 0;  // Of the difference of the means.
  std::size_t degrees = 0;

  double Margin(double tail) const {
    return error > 0 ? StudentsQuantile(tail, degrees) * error : 0;
  }
};

double Count(const std::vector<double>& runs) { return static_cast<double>(runs.size()); }

Noise NoiseOf(double squares, std::size_t degrees, double weight) {
  return {degrees > 0 ? std::sqrt(squares / static_cast<double>(degrees) * weight) : 0, degrees};
}

Noise NoiseBetween(const std::vector<double>& before, std::vector<double> after, Design design) {
  if (design != Design::kInTurns || before.size() != after.size()) {
    return NoiseOf(SumOfSquares(before) + SumOfSquares(after), before.size() + after.size() - 2,
                   1 / Count(before) + 1 / Count(after));
  }
  std::transform(after.begin(), after.end(), before.begin(), after.begin(), std::minus<>());
  return NoiseOf(SumOfSquares(after), after.size() - 1, 1 / Count(after));
}

// Whether the slowest run lies far beyond the spread of all the others.
bool HasStray(std::vector<double> runs) {
  constexpr double kSpreads = 4;
  if (runs.size() < kRunsIfClear) return false;
  std::sort(runs.begin(), runs.end());
  const double next = runs[runs.size() - 2];
  return runs.back() - next > kSpreads * (next - runs.front());
}

// One stray run among many does not move the mean; slow runs that recur do. A stored side never
// gets to many.
std::vector<double> Usable(std::vector<double> runs, const MetricRuns& values, bool is_stored) {
  const bool is_tamed = runs.size() >= kRunsToConfirm || (is_stored && HasStray(runs));
  if (values.skips_first_run && runs.size() >= kRunsIfClear) runs.erase(runs.begin());
  return is_tamed ? WithLargestWinsorised(std::move(runs)) : runs;
}

bool HasRunsToConfirm(const MetricRuns& values, const Shift& shift, Design design) {
  if (design == Design::kAllStored)
    return shift.knows_noise || values.kind != MetricRuns::Kind::kRough;
  if (values.kind == MetricRuns::Kind::kCount) return values.after.size() >= kRunsForNoise;
  const double clear = kClearChange * std::abs(std::min(shift.from, shift.to));
  return values.after.size() >= (std::abs(shift.rise()) > clear ? kRunsIfClear : kRunsToConfirm);
}

// New runs that scatter widen the interval themselves, as does one stray old run.
bool IsBeyondOldRuns(const MetricRuns& values, const Shift& shift) {
  const std::vector<double> before = Usable(values.before, values, true);
  const double rise = shift.to - Mean(before);
  const Noise noise =
      NoiseOf(SumOfSquares(before), before.size() - 1, 1 / Count(before) + 1 / Count(values.after));
  return rise > shift.allowed && rise + values.widening.low > noise.Margin(kUsualTail);
}

// An open row gets five runs, and more while it looks changed.
void DecideOnMoreRuns(const MetricRuns& values, Shift& shift) {
  const std::size_t runs = values.after.size();
  if (runs >= kLooks.back() || shift.kind == Change::Kind::kRegressed ||
      shift.kind == Change::Kind::kBetter)
    return;
  const bool is_up = shift.rise() > shift.allowed && shift.rise() + values.widening.low > 0;
  const bool looks_worse = (is_up && shift.change.low > 0) ||
                           (runs < kRunsToConfirm && shift.kind == Change::Kind::kUnsure &&
                            IsBeyondOldRuns(values, shift));
  const bool noise_decides = is_up || shift.rise() + values.widening.high <= shift.allowed;
  const double fall =
      std::max(-shift.rise(), Quantile(values.before, 0.5) - Quantile(values.after, 0.5));
  shift.may_prove_better = fall > std::max(shift.allowed, values.widening.high) &&
                           (runs < kRunsToConfirm || shift.change.high < 0);
  shift.wants_more_runs =
      looks_worse ||
      (runs < kRunsIfClear && shift.kind == Change::Kind::kUnsure && noise_decides) ||
      (values.kind != MetricRuns::Kind::kCount && shift.change.high < -shift.allowed);
}

}  // namespace

Shift FindShift(const MetricRuns& values, Design design) {
  const std::vector<double> before = Usable(values.before, values, design != Design::kInTurns);
  const std::vector<double> after = Usable(values.after, values, false);
  Shift shift;
  shift.from = Mean(before);
  shift.to = Mean(after);
  shift.allowed = values.tolerance.Of(shift.from);
  shift.knows_noise = values.before.size() + values.after.size() >= 2 * kRunsForNoise;
  const bool is_final = design == Design::kAllStored;
  const Noise noise =
      is_final && !shift.knows_noise ? Noise() : NoiseBetween(before, after, design);
  const auto interval = [&](double tail) {
    const double margin = noise.Margin(tail);
    return Interval{shift.rise() - margin + values.widening.low,
                    shift.rise() + margin + values.widening.high};
  };
  shift.change = interval(kUsualTail);
  shift.noise = noise.Margin(kUsualTail);
  shift.kind = shift.change.high <= shift.allowed ? Change::Kind::kSame : Change::Kind::kUnsure;
  if (std::abs(shift.rise()) > shift.allowed && HasRunsToConfirm(values, shift, design)) {
    const bool is_rare =
        values.kind != MetricRuns::Kind::kCount && values.after.size() < kRunsToConfirm;
    const Interval sure = interval(is_final  ? kAlarmTailOfOneLook
                                   : is_rare ? kAlarmTailOfRareLook
                                             : kAlarmTail);
    if (sure.low > 0) shift.kind = Change::Kind::kRegressed;
    if (sure.high < 0) shift.kind = Change::Kind::kBetter;
  }
  if (!is_final) DecideOnMoreRuns(values, shift);
  return shift;
}

}  // namespace kernelgate::internal
