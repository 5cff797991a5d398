#include "gate/counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/statistics.hpp"
#include "gate/policy.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

struct Counted {
  Interval extent;           // Over every call of every run.
  std::vector<double> runs;  // The largest of each.
  double usual_least;        // The smallest in a typical run.

  bool VariesBetweenRuns() const { return Quantile(runs, 0) < Quantile(runs, 1); }
  bool VariesWithinRuns() const { return extent.low < Quantile(runs, 0); }
};

// A test that runs alone may pay for set-up that it otherwise shares, so runs that stray on both
// sides alike do not hide a difference.
bool Exceeds(const Counted& more, const Counted& less) {
  if (more.extent.low <= less.extent.low || more.extent.high <= less.extent.high) return false;
  // Ranges that overlap must be the same in many runs.
  const bool repeats = std::max(more.runs.size(), less.runs.size()) >= kRunsForNoise &&
                       !more.VariesBetweenRuns() && !less.VariesBetweenRuns();
  if ((more.VariesWithinRuns() || less.VariesWithinRuns()) && more.extent.low <= less.extent.high &&
      !repeats)
    return false;
  return Quantile(more.runs, 0.25) - Quantile(less.runs, 0.75) >
         InterquartileRange(more.runs) + InterquartileRange(less.runs);
}

Finding Weigh(const Metric& metric, const Counted& before, const Counted& after) {
  const auto move = [&](double quantile) {
    return metric.text() + " " +
           DescribeMove({Quantile(after.runs, quantile), metric.unit()},
                        Quantile(before.runs, quantile));
  };
  if (Exceeds(after, before)) return {Change::Kind::kRegressed, move(0.5)};
  if (Exceeds(before, after)) {
    const bool is_work = metric.definition().of_work != nullptr;
    return {Change::Kind::kBetter, move(0.5) + (is_work ? ": check that no work was lost" : "")};
  }
  const Interval old = before.extent;
  const bool varies = before.VariesBetweenRuns() || after.VariesBetweenRuns();
  if (after.extent.low > old.high)
    return {Change::Kind::kUnsure, move(0.5) + ", but it varies between runs"};
  const bool both_ends_rose = after.extent.low > old.low && after.extent.high > old.high;
  if (after.extent.high - old.high > old.high - old.low || (both_ends_rose && !varies))
    return {Change::Kind::kUnsure, move(1) + ", but not in every " + (varies ? "run" : "call")};
  if (!varies && after.extent.low > before.usual_least) {
    return {Change::Kind::kUnsure,
            fmt::format("{} is now at least {} in every call, and was {} to {}", metric.text(),
                        Format({after.extent.low, metric.unit()}), Format({old.low, metric.unit()}),
                        Format({old.high, metric.unit()}))};
  }
  if (!varies && after.extent.high <= old.high) return {Change::Kind::kSame};
  return {Change::Kind::kSame,
          fmt::format("{} varies between {}, from {} to {}, so a small rise would be missed",
                      metric.text(), varies ? "runs" : "calls",
                      Format({std::min(old.low, after.extent.low), metric.unit()}),
                      Format({std::max(old.high, after.extent.high), metric.unit()}))};
}

Finding Compare(const Metric& metric, const Counted& before, const Counted& after,
                std::size_t runs) {
  Finding finding = Weigh(metric, before, after);
  const bool is_open =
      finding.kind != Change::Kind::kSame || after.extent.high > before.extent.high;
  finding.wants_more_runs = is_open && runs < kRunsToConfirm;
  return finding;
}

Counted InBreakdown(const Metric& metric, const Row& row) {
  std::vector<double> runs;
  runs.reserve(row.observations.size());
  for (const Judged* run : row.observations) {
    const std::optional<GpuDetails>& gpu = (*run)->gpu;
    runs.push_back(gpu ? metric.definition().OfLines(gpu->breakdown) : 0);
  }
  return {{Quantile(runs, 0), Quantile(runs, 1)}, runs, Quantile(runs, 1)};
}

// For a metric that every run has.
Counted InCalls(const Metric& metric, const Row& row, Interval extent) {
  std::map<int, double> least_by_process;
  for (const Judged* run : row.observations) {
    const double least = std::get<Reading>(metric.Read(*run->observation)).least;
    double& known = least_by_process.try_emplace(run->process, least).first->second;
    known = std::min(known, least);
  }
  std::vector<double> leasts;
  leasts.reserve(least_by_process.size());
  for (const auto& process : least_by_process) leasts.push_back(process.second);
  return {extent, row.PerProcess(metric), Quantile(leasts, 0.5)};
}

}  // namespace

Finding CompareCount(const Metric& metric, const Sides& sides) {
  return IfBothHave(metric, sides, [&](Interval before, Interval after) -> Finding {
    if (before.low == after.high && after.low == before.high) return {Change::Kind::kSame};
    return Compare(metric, InCalls(metric, sides.before, before),
                   InCalls(metric, sides.after, after), sides.after.Runs());
  });
}

Finding CompareRecordedPart(const Metric& metric, const Sides& sides) {
  if (!metric.definition().of_work || !sides.old_run.gpu || !sides.new_run.gpu)
    return {Change::Kind::kSame};
  const Finding finding = Compare(metric, InBreakdown(metric, sides.before),
                                  InBreakdown(metric, sides.after), sides.after.Runs());
  // The work may only have moved to where it is not seen.
  return finding.kind == Change::Kind::kBetter ? Finding{Change::Kind::kSame} : finding;
}

Finding CompareInstructions(const Sides& sides) {
  static const Metric metric(kInstructions);
  if (sides.old_run.values.count(kInstructions) == 0) return {Change::Kind::kSame};
  if (std::holds_alternative<Absent>(sides.after.Extent(metric))) {
    return {Change::Kind::kUnsure,
            "instructions is in the baseline, but was not read in every run. Pass "
            "--gpu_counters=instructions, on a machine that allows it"};
  }
  return IfBothHave(metric, sides, [&](Interval before, Interval after) -> Finding {
    const double allowed = kInstructionTolerance.Of(before.high);
    const double spread = before.high - before.low + after.high - after.low;
    const auto moved_to = [&](double count) {
      return "instructions " + DescribeMove({count, Unit::kNumber}, before.high);
    };
    const bool too_few_runs = sides.after.PerProcess(metric).size() < kRunsForNoise;
    if (after.high < before.low - allowed - spread)
      return {Change::Kind::kBetter, moved_to(after.high), too_few_runs};
    if (after.high <= before.high + allowed) return {Change::Kind::kSame};
    if (after.low > before.high + allowed + spread)
      return {Change::Kind::kRegressed, moved_to(after.low), too_few_runs};
    return {Change::Kind::kUnsure,
            moved_to(after.high) + ", but it varies from run to run. " + kIgnoreInstructions,
            too_few_runs};
  });
}

}  // namespace kernelgate::internal
