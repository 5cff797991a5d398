#include "gate/shift.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::size_t kRunsForNoise = 3;
// Work that lands in one of two modes in each process is in the slower one three times running
// once in eight, but ten times running once in 1,024.
constexpr std::size_t kRunsToConfirm = 10;
constexpr std::size_t kMostRuns = 20;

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
  const bool has_spread = std::max(before.size(), after.size()) >= kRunsForNoise;
  // Work with a fast and a slow mode can by chance have its quartiles apart. But if the code is
  // unchanged, one of many new runs is then as fast as the old ones.
  const bool reaches_old_time =
      after.size() >= kRunsToConfirm && Quantile(after, 0) - shift.from <= allowed / 2;
  const bool overlap =
      reaches_old_time || (has_spread && Quantile(after, 0.25) <= Quantile(before, 0.75));
  if (rise > allowed) {
    const bool excused = rise - shift.from * (clock_ratio - 1) <= allowed;
    shift.kind = overlap   ? Shift::Kind::kUpWithinNoise
                 : excused ? Shift::Kind::kUpWithClock
                           : Shift::Kind::kUp;
  } else if (-rise > allowed && !(has_spread && Quantile(after, 0.75) >= Quantile(before, 0.25))) {
    shift.kind = Shift::Kind::kDown;
  }

  // One lucky run must not hide a regression, so half the tolerance already makes a suspect.
  const bool clear_cut = Quantile(after, 0) - Quantile(before, 1) > allowed / 2;
  shift.wants_more_runs = after.size() < kRunsToConfirm
                              ? rise > allowed / 2
                              : after.size() < kMostRuns && rise > allowed && !clear_cut;
  return shift;
}

}  // namespace kernelgate::internal
