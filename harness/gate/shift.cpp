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
// Noise seldom reaches a clear change at all, so the look at five runs may spend more.
constexpr double kAlarmTailIfClear = 2e-5;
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

// One stray run among many does not move the mean; slow runs that recur do.
std::vector<double> Usable(std::vector<double> runs, const MetricRuns& values) {
  const std::size_t count = runs.size();
  if (values.skips_first_run && count >= kRunsIfClear) runs.erase(runs.begin());
  return count >= kRunsToConfirm ? WithLargestWinsorised(std::move(runs)) : runs;
}

bool HasRunsToConfirm(const MetricRuns& values, const Shift& shift, Design design) {
  if (design == Design::kAllStored)
    return shift.knows_noise || values.kind != MetricRuns::Kind::kRough;
  if (values.kind == MetricRuns::Kind::kCount) return values.after.size() >= kRunsForNoise;
  const double clear = kClearChange * std::abs(std::min(shift.from, shift.to));
  return values.after.size() >= (std::abs(shift.rise()) > clear ? kRunsIfClear : kRunsToConfirm);
}

// An open row gets five runs, and more while it looks changed. New runs that scatter far beyond
// the old ones widen the interval themselves, so they get ten.
void DecideOnMoreRuns(const MetricRuns& values, const std::vector<double>& before, Shift& shift) {
  const std::size_t runs = values.after.size();
  if (runs >= kLooks.back() || shift.kind == Change::Kind::kRegressed ||
      shift.kind == Change::Kind::kBetter)
    return;
  const Interval without_noise = {shift.rise() + values.widening.low,
                                  shift.rise() + values.widening.high};
  const bool is_up = shift.rise() > shift.allowed && without_noise.low > 0;
  const bool is_down = -shift.rise() > shift.allowed && without_noise.high < 0;
  const Noise of_old_side =
      NoiseOf(SumOfSquares(before), before.size() - 1, 1 / Count(before) + 1 / Count(values.after));
  const bool scatters = runs < kRunsToConfirm && without_noise.low > of_old_side.Margin(kUsualTail);
  const bool looks_worse = is_up && (shift.change.low > 0 || scatters);
  const bool noise_decides = is_up || without_noise.high <= shift.allowed;
  const bool is_early = runs < kRunsIfClear;
  shift.may_prove_better = is_down && (runs < kRunsToConfirm || shift.change.high < 0);
  shift.wants_more_runs =
      looks_worse || (is_early && shift.kind == Change::Kind::kUnsure && noise_decides) ||
      (values.kind != MetricRuns::Kind::kCount && shift.change.high < -shift.allowed);
}

}  // namespace

Shift FindShift(const MetricRuns& values, Design design) {
  const std::vector<double> before = Usable(values.before, values);
  const std::vector<double> after = Usable(values.after, values);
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
    const bool is_early =
        values.kind != MetricRuns::Kind::kCount && values.after.size() < kRunsToConfirm;
    const Interval sure = interval(is_final   ? kAlarmTailOfOneLook
                                   : is_early ? kAlarmTailIfClear
                                              : kAlarmTail);
    if (sure.low > 0) shift.kind = Change::Kind::kRegressed;
    if (sure.high < 0) shift.kind = Change::Kind::kBetter;
  }
  if (!is_final) DecideOnMoreRuns(values, before, shift);
  return shift;
}

}  // namespace kernelgate::internal
