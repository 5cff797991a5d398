#include "gate/levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

constexpr double kMostByLoad = 0.8;  // What a fully loaded CPU adds to the host's own time.

// By what factor the machine's own pace may have moved a time, and how to say so.
struct Pace {
  double ratio = 1;
  std::string excuse = {};
};

std::string InPercent(double share) { return Format({100 * share, Unit::kPercent}, 2); }

Pace PaceOfGpu(const Sides& sides) {
  static const Metric clock("sm_clock");
  const std::vector<double> before = sides.before.PerProcess(clock);
  const std::vector<double> after = sides.after.PerProcess(clock);
  if (before.empty() || after.empty() || Quantile(after, 0.5) <= 0) return {};
  const double ratio = Quantile(before, 0.5) / Quantile(after, 0.5);
  return {ratio, "the SM clock is " + InPercent(1 - 1 / ratio) + " lower"};
}

// The new cost of a launch over the old; 1 where a side does not know it.
double HostSlowness(const Sides& sides) {
  const Seconds before = sides.before.LaunchCost();
  const Seconds after = sides.after.LaunchCost();
  return before > Seconds() && after > Seconds() ? after / before : 1;
}

std::optional<std::string> WhyHostsDiffer(const Sides& sides) {
  constexpr double kOtherPace = 1.3;  // Full load slows launches by a factor of about 1.6.
  if (!sides.new_run.gpu) return "the file does not tell its host. Use one that --gpu_out wrote";
  if (!sides.old_run.gpu || sides.old_run.gpu->host.kind.empty())
    return "the baseline does not tell its host. Update it";
  if (sides.old_run.gpu->host.kind != sides.new_run.gpu->host.kind) {
    return fmt::format("the baseline's host was {}, and this one is {}. Use --against",
                       sides.old_run.gpu->host.kind, sides.new_run.gpu->host.kind);
  }
  const auto ran_first = [](const Judged* run) {
    return (*run)->gpu && (*run)->gpu->host.ran_first;
  };
  const std::vector<const Judged*>& runs = sides.after.observations;
  if (sides.new_run.sampling() == Sampling::kOnce && !sides.old_run.gpu->host.ran_first &&
      std::all_of(runs.begin(), runs.end(), ran_first))
    return "it now runs first, and so pays for what is loaded on first use. Use the same filter";
  const double slowness = HostSlowness(sides);
  if (slowness < kOtherPace && slowness > 1 / kOtherPace) return std::nullopt;
  return fmt::format("a launch cost the host {}. Use an idle machine, or --against",
                     DescribeMove({sides.after.LaunchCost().count(), Unit::kSeconds},
                                  sides.before.LaunchCost().count()));
}

// The part of host_time in which the GPU is idle.
double IdleShare(const ObservationData& run) {
  static const Metric gpu_time("gpu_time");
  const std::optional<Reading> busy = gpu_time.TryRead(run);
  return busy && run.times ? std::max(0.0, 1 - busy->value / run.times->cpu.count()) : 1;
}

// The GPU's pace for the time in which it works, and the host's for the rest.
Pace PaceOfBoth(const Sides& sides) {
  const double idle = IdleShare(sides.old_run);
  const Pace gpu = PaceOfGpu(sides);
  const double by_gpu = (1 - idle) * (gpu.ratio - 1);
  const double by_host = idle * (HostSlowness(sides) - 1);
  return {1 + by_gpu + by_host,
          by_gpu > by_host ? gpu.excuse
                           : "the host launches " + InPercent(HostSlowness(sides) - 1) + " slower"};
}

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

// One traced call, with its costs of first use, is too rough to judge by. So is the one wall time
// that an older baseline has of a whole program, unless it moved by much.
std::optional<std::string> WhyTooRough(const Metric& metric, const Sides& sides,
                                       const Shift& shift) {
  if (sides.old_run.calls_are_processes && sides.before.PerProcess(metric).size() == 1 &&
      sides.old_run.sampling() == Sampling::kProgram && metric.text() != "real_time" &&
      shift.to < 1.5 * shift.from)
    return ". Update the baseline";
  if (sides.new_run.sampling() != Sampling::kRepeated && sides.after.Runs() < kRunsForNoise)
    return "";
  return std::nullopt;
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
                   shift.is_decisive};
  };
  if (shift.kind == Shift::Kind::kNone) {
    if (!shift.blurred_to || shift.from == 0) return finding(Change::Kind::kSame, "");
    return finding(Change::Kind::kSame,
                   fmt::format("{} varies between runs, so only a change of {} would be caught",
                               name, InPercent(*shift.blurred_to / std::abs(shift.from))));
  }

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
  const std::optional<std::string> advice = WhyTooRough(metric, sides, shift);
  if (!advice) return finding(kind, text);
  return is_down ? finding(Change::Kind::kSame, "")
                 : finding(Change::Kind::kUnsure, text + *advice);
}

// A few more runs show whether a row that may be noisy is so.
void AskForSpread(bool may_be_noisy, const Sides& sides, Finding& finding) {
  if (may_be_noisy && std::max(sides.before.Runs(), sides.after.Runs()) < kRunsForNoise)
    finding.wants_more_runs = true;
}

}  // namespace

std::string TimeName(const ObservationData& run) {
  return run.time_metric.empty() ? "real_time" : run.time_metric;
}

Finding CompareTimeColumn(const Sides& sides, Tolerance tolerance) {
  static const Metric time_column("real_time");
  static const Metric noise_pct("noise_pct");
  if (const std::optional<Finding> untimed = FindUntimedRun(sides)) return *untimed;
  // A side that did no GPU work has no time, and its counts tell the rest.
  if (!sides.old_run.times || !sides.new_run.times) return {Change::Kind::kSame};
  Finding finding =
      Compare(TimeName(sides.new_run), time_column, sides, tolerance, PaceOfGpu(sides));
  finding.aspect = Finding::Aspect::kTime;
  const double time = sides.new_run.times->real.count();
  const std::optional<Reading> noise = noise_pct.TryRead(sides.new_run);
  AskForSpread(noise && time * noise->value / 100 > tolerance.Of(time), sides, finding);
  return finding;
}

Finding CompareHostTime(const Sides& sides, Tolerance of_time_column) {
  static const Metric host_time("host_time");
  constexpr double kHostNoise = 0.25;  // Between processes, of the time that the host itself takes.
  if (const std::optional<Finding> untimed = FindUntimedRun(sides)) return *untimed;
  if (!sides.old_run.times || !sides.new_run.times) return {Change::Kind::kSame};
  // One call of a test varies too much to be held to less, unless both sides ran in turns.
  const bool is_rough = sides.new_run.sampling() == Sampling::kOnce && !sides.ran_in_turns;
  const Tolerance tolerance = {std::max(is_rough ? kMostByLoad : 0.1, of_time_column.share),
                               std::max(20e-6, of_time_column.seconds)};
  Finding finding = IfBothHave(host_time, sides, [&](Interval, Interval) {
    return Compare(host_time.text(), host_time, sides, tolerance, PaceOfBoth(sides));
  });
  finding.aspect = Finding::Aspect::kHostTime;

  const double time = sides.old_run.times->cpu.count();
  std::optional<std::string> doubt = WhyHostsDiffer(sides);
  if (!doubt && sides.new_run.sampling() == Sampling::kProgram && !sides.ran_in_turns &&
      std::abs(finding.moved_by) < kMostByLoad * std::min(time, time + finding.moved_by))
    doubt = "a loaded host can do that to a whole program. Use --against";
  if (finding.kind == Change::Kind::kRegressed && (doubt || !finding.is_confirmed)) {
    finding.kind = Change::Kind::kUnsure;
    finding.text += doubt ? ", but " + *doubt : ". Confirm it with kernelgate run";
  }
  if (finding.kind == Change::Kind::kBetter && (doubt || !finding.is_confirmed)) {
    finding.kind = Change::Kind::kSame;
    finding.text.clear();
  }
  if (doubt && finding.kind == Change::Kind::kSame) return {finding.kind, finding.text};
  AskForSpread(sides.new_run.sampling() == Sampling::kRepeated &&
                   kHostNoise * IdleShare(sides.old_run) * time > tolerance.Of(time),
               sides, finding);
  return finding;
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
  if (metric.text() != "host_time" && metric.text() != "span_time") return finding;
  finding.aspect = Finding::Aspect::kHostTime;
  const std::optional<std::string> doubt = WhyHostsDiffer(sides);
  if (!doubt) return finding;
  // A quicker host is no gain of the code's, and must not let more work pass.
  if (finding.kind == Change::Kind::kBetter) return {Change::Kind::kSame};
  // A rule still holds against a baseline that does not tell its host.
  const bool hosts_are_known = sides.old_run.gpu && !sides.old_run.gpu->host.kind.empty();
  if (metric.text() == "host_time" && finding.kind == Change::Kind::kRegressed && hosts_are_known) {
    finding.kind = Change::Kind::kUnsure;
    finding.text += ", but " + *doubt;
  }
  return finding;
}

}  // namespace kernelgate::internal
