#include "gate/levels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "gate/pace.hpp"

namespace kernelgate::internal {
namespace {

constexpr double kMostByLoad = 0.8;  // What a fully loaded CPU adds to the host's own time.

std::optional<Finding> FindUntimedRun(const Sides& sides) {
  for (const Row* side : {&sides.after, &sides.before}) {
    for (const Judged* run : side->observations) {
      if (!(*run)->LacksTime()) continue;
      return Finding{
          Change::Kind::kIncomparable,
          fmt::format("{} has no valid time to compare: {}",
                      side == &sides.after ? "It" : "Its baseline must be made again, as it",
                      (*run)->why_untimed)};
    }
  }
  return std::nullopt;
}

std::string WhatMayBeHidden(const std::string& name, const Shift& shift, const Sides& sides,
                            const Pace& pace) {
  std::vector<std::string> caveats;
  if (shift.blurred_to && shift.from != 0) {
    caveats.push_back(fmt::format("{} varies between runs, so only a change of {} would be caught",
                                  name, InPercent(*shift.blurred_to / std::abs(shift.from))));
  }
  if (shift.is_up_for_the_clock && !sides.ran_in_turns) {
    caveats.push_back(
        fmt::format("{} than for the baseline, which could hide a rise of {} in {}. Use --against",
                    pace.excuse, InPercent(shift.to / shift.from / pace.ratio - 1), name));
  }
  return fmt::format("{}", fmt::join(caveats, "; "));
}

Finding Compare(const std::string& name, const Metric& metric, const Sides& sides,
                Tolerance tolerance, const Pace& pace) {
  using Worse = MetricDefinition::Worse;
  std::vector<double> before = sides.before.PerProcess(metric);
  std::vector<double> after = sides.after.PerProcess(metric);
  // FindShift takes up as worse, so a metric for which down is worse is mirrored.
  const bool is_own = IsOwnCounter(metric.text(), sides.new_run);
  const Worse worse = is_own ? Worse::kMore : metric.definition().worse;
  const bool mirror = worse == Worse::kLess ||
                      (worse == Worse::kEither && Quantile(after, 0.5) < Quantile(before, 0.5));
  const double sign = mirror ? -1 : 1;
  for (double& value : before) value *= sign;
  for (double& value : after) value *= sign;

  const Shift shift = FindShift(before, after, tolerance, pace.ratio);
  const auto finding = [&](Change::Kind kind, const std::string& text) {
    return Finding{kind,
                   text,
                   shift.wants_more_runs,
                   Finding::Aspect::kOther,
                   shift.to - shift.from,
                   shift.noise_measured,
                   shift.is_decisive,
                   shift.blurred_to.has_value()};
  };
  if (shift.kind == Shift::Kind::kNone)
    return finding(Change::Kind::kSame, WhatMayBeHidden(name, shift, sides, pace));

  const std::string move =
      name + " " + DescribeMove({sign * shift.to, metric.unit()}, sign * shift.from);
  const std::string runs =
      fmt::format("{} against {}", CountOf(after.size(), "run"), before.size());
  const bool is_down = shift.kind == Shift::Kind::kDown;
  if (is_down && is_own)
    return finding(Change::Kind::kUnsure, move + ", and only you know whether less is better");
  if (shift.kind == Shift::Kind::kUpWithinNoise)
    return finding(Change::Kind::kUnsure, move + ", but the " + runs + " overlap");
  if (shift.kind == Shift::Kind::kUpWithClock)
    return finding(Change::Kind::kUnsure, move + ", but " + pace.excuse);

  const Change::Kind kind = is_down ? Change::Kind::kBetter : Change::Kind::kRegressed;
  if (shift.noise_measured) return finding(kind, move + " in " + runs);
  const std::string text = move + " in " + runs + ", so noise was not measured";
  // One traced call, with its costs of first use, is too rough to judge by.
  if (IsSampled(sides.new_run.origin()) || sides.after.Runs() >= kRunsForNoise)
    return finding(kind, text);
  return is_down ? finding(Change::Kind::kSame, "") : finding(Change::Kind::kUnsure, text);
}

bool IsRepeated(const Sides& sides) { return IsSampled(sides.new_run.origin()); }

// A few more runs show whether a row that may be noisy is so.
void AskForSpread(bool may_be_noisy, const Sides& sides, Finding& finding) {
  if (may_be_noisy && std::max(sides.before.Runs(), sides.after.Runs()) < kRunsForNoise)
    finding.wants_more_runs = true;
}

// The samples of one process can agree well, while the next process gives another time. That is so
// for work that overlaps, and for copies over the bus.
bool MayVaryBetweenProcesses(const ObservationData& run, double allowed) {
  static const Metric to_device("h2d_time");
  static const Metric to_host("d2h_time");
  constexpr double kBusNoise = 0.25;
  double on_bus = 0;
  for (const Metric* copies : {&to_device, &to_host})
    on_bus += copies->TryRead(run).value_or(Reading()).value;
  return kBusNoise * on_bus > allowed || (run.gpu && run.gpu->has_overlap);
}

bool HostMayVary(const Sides& sides, double allowed) {
  constexpr double kHostNoise = 0.25;  // Between processes, of the time that the host itself takes.
  const std::optional<Times>& times = sides.old_run.times;
  return times && kHostNoise * IdleShare(sides.old_run) * times->cpu.count() > allowed;
}

// A baseline that records no host gives no reason to doubt a time that the user chose to compare.
std::optional<std::string> WhyKnownHostsDiffer(const Sides& sides) {
  return sides.old_run.gpu ? WhyHostsDiffer(sides) : std::nullopt;
}

// For a Time column that shows host_time or span_time.
Finding AllowForHost(Finding column, const Sides& sides, const Terms& terms) {
  static const Metric gpu_time("gpu_time");
  const std::optional<std::string> doubt = WhyKnownHostsDiffer(sides);
  if (!doubt) return column;
  // No host explains a change on the GPU.
  Finding on_gpu = {Change::Kind::kSame};
  if (!terms.Ignores(gpu_time.text())) {
    on_gpu = IfBothHave(gpu_time, sides, [&](Interval, Interval) {
      return Compare(gpu_time.text(), gpu_time, sides, terms.tolerance, PaceOfGpu(sides));
    });
  }
  if (column.kind >= Change::Kind::kUnsure) {
    column.wants_more_runs = column.wants_more_runs || on_gpu.wants_more_runs;
    if (column.kind == Change::Kind::kRegressed && on_gpu.kind < Change::Kind::kRegressed) {
      column.kind = Change::Kind::kUnsure;
      column.text += ", but " + *doubt;
    }
    return column;
  }
  if (on_gpu.kind >= Change::Kind::kUnsure) {
    // A smaller rise would not have failed the column on any host.
    if (on_gpu.moved_by <= terms.tolerance.Of(sides.old_run.times.value().real.count()))
      return column.kind == Change::Kind::kSame ? column : Finding{Change::Kind::kSame};
    on_gpu.kind = Change::Kind::kUnsure;
    on_gpu.text += fmt::format("; {} may hide that, as {}", TimeName(sides.new_run), *doubt);
    return on_gpu;
  }
  if (column.kind == Change::Kind::kSame) return column;
  return on_gpu;  // The rest of the gain may be the host's.
}

}  // namespace

std::string TimeName(const ObservationData& run) {
  return run.time_metric.empty() ? "real_time" : run.time_metric;
}

Finding CompareTimeColumn(const Sides& sides, const Terms& terms) {
  const Tolerance tolerance = terms.tolerance;
  static const Metric time_column("real_time");
  static const Metric noise_pct("noise_pct");
  if (const std::optional<Finding> untimed = FindUntimedRun(sides)) return *untimed;
  // A side that did no GPU work has no time, and its counts tell the rest.
  if (!sides.old_run.times || !sides.new_run.times) return {Change::Kind::kSame};
  Finding finding =
      Compare(TimeName(sides.new_run), time_column, sides, tolerance, PaceOfGpu(sides));
  if (IncludesTheHost(sides.new_run.time_metric)) finding = AllowForHost(finding, sides, terms);
  finding.aspect = Finding::Aspect::kTime;
  const double time = sides.new_run.times->real.count();
  const std::optional<Reading> noise = noise_pct.TryRead(sides.new_run);
  const double allowed = tolerance.Of(time);
  AskForSpread((noise && time * noise->value / 100 > allowed) ||
                   (IsRepeated(sides) &&
                    (MayVaryBetweenProcesses(sides.new_run, allowed) ||
                     (IncludesTheHost(sides.new_run.time_metric) && HostMayVary(sides, allowed)))),
               sides, finding);
  return finding;
}

Finding CompareHostTime(const Sides& sides, Tolerance of_time_column) {
  static const Metric host_time("host_time");
  if (const std::optional<Finding> untimed = FindUntimedRun(sides)) return *untimed;
  if (!sides.old_run.times || !sides.new_run.times) return {Change::Kind::kSame};
  const bool is_range = sides.new_run.origin() == Origin::kRange;
  // One call of a test varies too much to be held to less, unless both sides ran in turns.
  const bool is_rough = sides.new_run.origin() == Origin::kTrace && !sides.ran_in_turns;
  const Tolerance tolerance = {std::max(is_rough ? kMostByLoad : 0.1, of_time_column.share),
                               std::max(20e-6, of_time_column.seconds)};
  Finding finding = IfBothHave(host_time, sides, [&](Interval, Interval) {
    return Compare(host_time.text(), host_time, sides, tolerance, PaceOfBoth(sides));
  });
  finding.aspect = Finding::Aspect::kHostTime;

  const double time = sides.old_run.times->cpu.count();
  std::optional<std::string> doubt = WhyHostsDiffer(sides);
  // No launch of ours tells how loaded the host of an unmodified program was.
  if (!doubt && (is_range || sides.new_run.origin() == Origin::kProgram) && !sides.ran_in_turns &&
      std::abs(finding.moved_by) < kMostByLoad * std::min(time, time + finding.moved_by))
    doubt = fmt::format("a loaded host can do that to a {}. Use --against",
                        is_range ? "range" : "whole program");
  if (finding.kind == Change::Kind::kRegressed && (doubt || !finding.is_confirmed)) {
    finding.kind = Change::Kind::kUnsure;
    finding.text += doubt ? ", but " + *doubt : ". Confirm it with kernelgate run";
  }
  if (finding.kind == Change::Kind::kBetter && (doubt || !finding.is_confirmed)) {
    finding.kind = Change::Kind::kSame;
    finding.text.clear();
  }
  if (doubt && finding.kind == Change::Kind::kSame) return {finding.kind, finding.text};
  AskForSpread(HostMayVary(sides, tolerance.Of(time)) && IsRepeated(sides), sides, finding);
  return finding;
}

Finding CompareHostTimeClosely(const Sides& sides) {
  static const Metric host_time("host_time");
  Finding finding = IfBothHave(host_time, sides, [&](Interval, Interval) {
    return Compare(host_time.text(), host_time, sides, {0.03, 2e-6}, {});
  });
  finding.aspect = Finding::Aspect::kHostTime;
  return finding;
}

std::optional<std::string> WhyHostsCostIsUnknown(const Sides& sides) {
  static const Metric gpu_time("gpu_time");
  static const Metric host_time("host_time");
  const std::vector<double> busy_before = sides.before.PerProcess(gpu_time);
  const std::vector<double> whole_after = sides.after.PerProcess(host_time);
  // On no host could the old call have taken less than its time on the GPU.
  const bool wins_anywhere = !busy_before.empty() && !whole_after.empty() &&
                             Quantile(whole_after, 0.5) <= Quantile(busy_before, 0.5);
  return wins_anywhere ? std::nullopt : WhyHostsDiffer(sides);
}

Finding CompareLevel(const Metric& metric, const Sides& sides, Tolerance tolerance) {
  const auto rival = [](const ObservationData& run) {
    return run.gpu && run.gpu->versus ? run.gpu->versus->name : "";
  };
  if ((metric.text() == "speedup" || metric.text() == "versus_time") &&
      rival(sides.old_run) != rival(sides.new_run)) {
    return {Change::Kind::kIncomparable,
            fmt::format("{} is now against '{}', and was against '{}'. Update the baseline.",
                        metric.text(), rival(sides.new_run), rival(sides.old_run))};
  }
  if (metric.unit() != Unit::kSeconds) {
    return Compare(metric.text(), metric, sides,
                   {tolerance.share > 0 ? tolerance.share : Tolerance().share, 0}, {});
  }
  Finding finding = Compare(metric.text(), metric, sides, tolerance, PaceOfGpu(sides));
  if (!IncludesTheHost(metric.text())) return finding;
  finding.aspect = Finding::Aspect::kHostTime;
  const std::optional<std::string> doubt = WhyHostsDiffer(sides);
  if (!doubt) return finding;
  // A quicker host is no gain of the code's, and must not let more work pass.
  if (finding.kind == Change::Kind::kBetter) return {Change::Kind::kSame};
  if (metric.text() == "host_time" && finding.kind == Change::Kind::kRegressed &&
      WhyKnownHostsDiffer(sides)) {
    finding.kind = Change::Kind::kUnsure;
    finding.text += ", but " + *doubt;
  }
  return finding;
}

}  // namespace kernelgate::internal
