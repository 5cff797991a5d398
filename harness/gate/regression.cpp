// Each function here looks at one aspect of two rows, and returns what it finds. A row's change is
// the worst of the findings.

#include "gate/regression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "gate/causes.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

using Moved = Change::Kind;

struct Finding {
  Moved kind;
  std::string text = {};  // Empty for kSame.
  bool wants_more_runs = false;
};

struct Sides {
  const Row& before;
  const Row& after;
  const ObservationData& old_run = before.Typical();
  const ObservationData& new_run = after.Typical();
};

std::string TimeName(const ObservationData& run) {
  return run.time_metric.empty() ? "real_time" : run.time_metric;
}

// Why the two Time columns cannot be held against each other, if so.
std::optional<std::string> WhyTimesDiffer(const Sides& sides) {
  constexpr std::array kTimedBy = {"CUPTI", "the benchmark's own clock or events",
                                   "NVBench's events"};
  const ObservationData& was = sides.old_run;
  const ObservationData& is = sides.new_run;
  if (was.timer != is.timer) {
    return fmt::format(
        "It is timed by {}, but its baseline by {}, and they differ by microseconds. Make a new "
        "baseline.",
        NameIn(kTimedBy, is.timer), NameIn(kTimedBy, was.timer));
  }
  if (!was.gpu || !is.gpu || was.time_metric == is.time_metric) return std::nullopt;
  return fmt::format("Its time is {}, but its baseline's is {}. Make a new baseline.", TimeName(is),
                     TimeName(was));
}

// The old SM clock over the new one, if that is lower; else 1.
double ClockRatio(const Sides& sides) {
  static const Metric clock("sm_clock");
  const std::vector<double> before = sides.before.PerProcess(clock);
  const std::vector<double> after = sides.after.PerProcess(clock);
  if (before.empty() || after.empty() || Quantile(after, 0.5) <= 0) return 1;
  return std::max(1.0, Quantile(before, 0.5) / Quantile(after, 0.5));
}

// For a value that is noisy, and so is judged by one figure from each process.
Finding CompareLevels(const std::string& name, const Metric& metric, const Sides& sides,
                      Tolerance tolerance) {
  using Worse = MetricDefinition::Worse;
  std::vector<double> before = sides.before.PerProcess(metric);
  std::vector<double> after = sides.after.PerProcess(metric);
  // FindShift takes up as worse, so a metric for which down is worse is mirrored.
  const Worse worse = metric.definition().worse;
  const bool mirror = worse == Worse::kLess ||
                      (worse == Worse::kEither && Quantile(after, 0.5) < Quantile(before, 0.5));
  const double sign = mirror ? -1 : 1;
  for (double& value : before) value *= sign;
  for (double& value : after) value *= sign;

  const bool is_time = metric.unit() == Unit::kSeconds;
  if (!is_time) tolerance = {tolerance.share > 0 ? tolerance.share : Tolerance().share, 0};
  const double clock_ratio = is_time ? ClockRatio(sides) : 1;
  const Shift shift = FindShift(before, after, tolerance, clock_ratio);
  if (shift.kind == Shift::Kind::kNone) return {Moved::kSame, "", shift.wants_more_runs};

  const std::string runs =
      fmt::format("{} against {}", CountOf(after.size(), "run"), before.size());
  const auto finding = [&](Moved kind, const std::string& detail) {
    return Finding{
        kind,
        name + " " + DescribeMove({sign * shift.to, metric.unit()}, sign * shift.from) + detail,
        shift.wants_more_runs};
  };
  if (shift.kind == Shift::Kind::kDown && metric.kind() == Metric::Kind::kOwnCounter)
    return finding(Moved::kUnsure, ", and only you know whether less is better");
  if (shift.kind == Shift::Kind::kDown) return finding(Moved::kBetter, "");
  if (shift.kind == Shift::Kind::kUpWithinNoise)
    return finding(Moved::kUnsure, ", but the " + runs + " overlap");
  if (shift.kind == Shift::Kind::kUpWithClock) {
    const std::string lower = Format({100 * (1 - 1 / clock_ratio), Unit::kPercent}, 2);
    return finding(Moved::kUnsure, ", but the SM clock is " + lower + " lower");
  }
  if (shift.noise_measured) return finding(Moved::kRegressed, " in " + runs);

  // One traced call, with its costs of first use, is too rough to fail on. So is the one wall time
  // that an older baseline has of a whole program, unless the rise is large.
  const bool is_one_call = sides.new_run.sampling() != Sampling::kRepeated && after.size() < 3;
  const bool is_one_old_run = sides.old_run.calls_are_processes && before.size() == 1 &&
                              sides.old_run.sampling() == Sampling::kProgram &&
                              metric.text() != "real_time" && shift.to < 1.5 * shift.from;
  return finding(is_one_call || is_one_old_run ? Moved::kUnsure : Moved::kRegressed,
                 " in " + runs + ", so noise was not measured" +
                     (is_one_old_run ? ". Update the baseline" : ""));
}

Finding CompareTimes(const Sides& sides, Tolerance tolerance) {
  for (const Row* side : {&sides.after, &sides.before}) {
    for (const Judged* run : side->observations) {
      if (!(*run)->LacksTime()) continue;
      return {Moved::kIncomparable,
              fmt::format("{} has no valid time to compare: {}",
                          side == &sides.after ? "It" : "Its baseline must be made again, as it",
                          (*run)->why_untimed)};
    }
  }
  // A side that did no GPU work has no time, and its counts tell the rest.
  if (!sides.old_run.times || !sides.new_run.times) return {Moved::kSame};
  static const Metric time_column("real_time");
  return CompareLevels(TimeName(sides.new_run), time_column, sides, tolerance);
}

// For a metric that is there in every run of both sides, `compare` gets its two extents.
template <typename Compare>
Finding IfBothHave(const Metric& metric, const Sides& sides, Compare compare) {
  const auto before = sides.before.Extent(metric);
  const auto after = sides.after.Extent(metric);
  const char* const who = metric.definition().always_compared ? "The gate" : "A rule";
  if (const auto* const absent = std::get_if<Absent>(&after)) {
    return {Moved::kIncomparable, fmt::format("{} compares {}, which the row lacks: {}", who,
                                              metric.text(), absent->reason)};
  }
  if (const auto* const absent = std::get_if<Absent>(&before)) {
    return {absent->was_measured ? Moved::kUnsure : Moved::kIncomparable,
            fmt::format("{} compares {}, which the baseline lacks. Update the baseline.", who,
                        metric.text())};
  }
  return compare(std::get<Interval>(before), std::get<Interval>(after));
}

Finding CompareCount(const Metric& metric, const Sides& sides) {
  return IfBothHave(metric, sides, [&](Interval before, Interval after) -> Finding {
    if (after.high <= before.high && after.high >= before.low) return {Moved::kSame};
    const std::string moved =
        metric.text() + " " + DescribeMove({after.high, metric.unit()}, before.high);
    if (after.low > before.high) return {Moved::kRegressed, moved};
    if (after.high > before.high) return {Moved::kUnsure, moved + ", but not in every call"};
    return {Moved::kBetter, moved + ": check that no work was lost"};
  });
}

// Where the baseline has them. They repeat almost exactly, unless a kernel spins or races.
Finding CompareInstructions(const Sides& sides) {
  constexpr std::size_t kRunsToSeeSpread = 3;
  static const Metric metric(kInstructions);
  if (sides.old_run.values.count(kInstructions) == 0) return {Moved::kSame};
  if (std::holds_alternative<Absent>(sides.after.Extent(metric))) {
    return {Moved::kUnsure,
            "instructions is in the baseline, but was not read in every run. Pass "
            "--gpu_counters=instructions, on a machine that allows it"};
  }
  return IfBothHave(metric, sides, [&](Interval before, Interval after) -> Finding {
    const double allowed = kInstructionTolerance.Of(before.high);
    const double spread = before.high - before.low + after.high - after.low;
    const auto moved_to = [&](double count) {
      return "instructions " + DescribeMove({count, Unit::kNumber}, before.high);
    };
    if (after.high < before.low - allowed - spread) return {Moved::kBetter, moved_to(after.high)};
    if (after.high <= before.high + allowed) return {Moved::kSame};
    const bool too_few_runs = sides.after.PerProcess(metric).size() < kRunsToSeeSpread;
    if (after.low > before.high + allowed + spread)
      return {Moved::kRegressed, moved_to(after.low), too_few_runs};
    return {Moved::kUnsure,
            moved_to(after.high) + ", but it varies from run to run. " + kIgnoreInstructions,
            too_few_runs};
  });
}

Finding CompareOnRequest(const Metric& metric, const Sides& sides, Tolerance tolerance) {
  const bool is_traced = sides.new_run.timer == Timer::kCupti;
  // Tests that do no GPU work have no time on either side.
  const auto is_idle = [](const ObservationData& run) { return !run.times && !run.LacksTime(); };
  if (metric.unit() == Unit::kSeconds && is_idle(sides.old_run) && is_idle(sides.new_run))
    return {Moved::kSame};

  if (metric.kind() == Metric::Kind::kCount) {
    const bool is_done = is_traced && metric.definition().always_compared && !metric.selector();
    return is_done ? Finding{Moved::kSame} : CompareCount(metric, sides);
  }
  return IfBothHave(metric, sides, [&](Interval, Interval) {
    const bool is_done = is_traced && metric.text() == kInstructions;
    return is_done ? Finding{Moved::kSame} : CompareLevels(metric.text(), metric, sides, tolerance);
  });
}

// Unchanged code must not fail against a baseline from before a metric was corrected.
Finding Excused(const std::string& metric, const Sides& sides, Finding finding) {
  if (finding.kind != Moved::kRegressed || !sides.old_run.gpu ||
      sides.old_run.gpu->method >= kMethod)
    return finding;
  const Metric read(metric);
  // Every time of the work follows from those of its kernels.
  const bool is_time = read.unit() == Unit::kSeconds || read.unit() == Unit::kBytesPerSecond ||
                       read.unit() == Unit::kPerSecond;
  const auto was_corrected = [&](const Judged* run) {
    const std::optional<GpuDetails>& gpu = (*run)->gpu;
    return gpu && (gpu->corrected.count(read.text()) > 0 ||
                   (is_time && gpu->corrected.count("gpu_time") > 0));
  };
  // The old method also took off some of what is now only declared as doubt.
  const std::optional<Reading> before = read.TryRead(sides.old_run);
  const std::optional<Reading> after = read.TryRead(sides.new_run);
  const bool is_in_doubt = is_time && sides.new_run.sampling() == Sampling::kRepeated && before &&
                           after && after->truth.low <= before->value &&
                           before->value <= after->truth.high;
  if (!is_in_doubt &&
      std::none_of(sides.after.observations.begin(), sides.after.observations.end(), was_corrected))
    return finding;
  return {Moved::kUnsure,
          finding.text +
              ", but the baseline is from a release that measured this otherwise. Update it"};
}

std::vector<Finding> CompareWork(const Sides& sides) {
  const auto unknown_sides = [&](const std::string& name) {
    return sides.old_run.absent.count(name) + sides.new_run.absent.count(name);
  };
  std::vector<Metric> metrics = AlwaysCompared();
  if (unknown_sides("d2d_count") > 0)
    metrics.emplace_back("memcpy_count");  // In the place of the directions.
  std::vector<Finding> findings;
  std::vector<std::string> lost;
  for (const Metric& metric : metrics) {
    if (unknown_sides(metric.text()) == 1) lost.push_back(metric.text());
    // Google Benchmark's files may have been cut down to some of the counters.
    if (unknown_sides(metric.text()) == 0 && (sides.new_run.gpu || metric.TryRead(sides.old_run)))
      findings.push_back(Excused(metric.text(), sides, CompareCount(metric, sides)));
  }
  if (!lost.empty()) {
    findings.push_back(
        {Moved::kUnsure, fmt::format("{} can be read on only one side. Update the baseline",
                                     fmt::join(lost, ", "))});
  }
  return findings;
}

std::vector<Finding> FindAll(const Sides& sides, const Terms& terms) {
  if (const std::optional<std::string> why = WhyTimesDiffer(sides))
    return {{Moved::kIncomparable, *why}};
  std::vector<Finding> findings = {
      Excused("real_time", sides, CompareTimes(sides, terms.tolerance))};
  if (sides.new_run.timer == Timer::kCupti) {
    for (const Finding& finding : CompareWork(sides)) findings.push_back(finding);
    if (terms.compares_instructions) findings.push_back(CompareInstructions(sides));
  }
  for (const Metric& metric : terms.requested)
    findings.push_back(
        Excused(metric.text(), sides, CompareOnRequest(metric, sides, terms.tolerance)));
  return findings;
}

}  // namespace

Change CompareRows(const Row& before, const Row& after, const Terms& terms) {
  const Sides sides{before, after};
  Change change = ChangeOf(after, Moved::kSame);
  change.old_runs = before.Times();
  change.new_runs = after.Times();
  for (const Finding& finding : FindAll(sides, terms)) {
    change.kind = std::max(change.kind, finding.kind);
    if (!finding.text.empty()) change.findings.push_back(finding.text);
    if (finding.wants_more_runs) change.rerun = after.id.case_name();
  }
  if (change.kind == Moved::kIncomparable) {
    change.rerun.clear();
  } else if (change.kind != Moved::kSame) {
    change.causes = FindCauses(sides.old_run, sides.new_run);
  }
  return change;
}

Change ChangeOf(const Row& row, Change::Kind kind) {
  Change change(kind);
  change.executable = row.id.executable;
  change.name = row.label;
  change.gpu = row.id.gpu;
  return change;
}

}  // namespace kernelgate::internal
