#include "gate/metric_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "gate/allowance.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

using Moved = Change::Kind;
using Aspect = Finding::Aspect;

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

std::optional<Finding> FindUntimedRun(const Sides& sides) {
  for (const Row* side : {&sides.after, &sides.before}) {
    for (const Judged* run : side->observations) {
      if (!(*run)->LacksTime()) continue;
      return Finding{
          Moved::kIncomparable,
          fmt::format("{} has no valid time to compare: {}",
                      side == &sides.after ? "It" : "Its baseline must be made again, as it",
                      (*run)->why_untimed)};
    }
  }
  return std::nullopt;
}

std::optional<Finding> FindAbsence(const Metric& metric, const Sides& sides) {
  const bool by_default = metric.definition().held != MetricDefinition::Held::kOnRequest;
  const char* const who = by_default && !metric.selector() ? "The gate" : "A rule";
  if (const auto after = sides.after.Extent(metric); std::holds_alternative<Absent>(after)) {
    return Finding{Moved::kIncomparable,
                   fmt::format("{} compares {}, which the row lacks: {}", who, metric.text(),
                               std::get<Absent>(after).reason)};
  }
  if (const auto before = sides.before.Extent(metric); std::holds_alternative<Absent>(before)) {
    return Finding{std::get<Absent>(before).was_measured ? Moved::kUnsure : Moved::kIncomparable,
                   fmt::format("{} compares {}, which the baseline lacks. Update the baseline.",
                               who, metric.text())};
  }
  return std::nullopt;
}

Finding Weigh(const std::string& name, Unit unit, MetricRuns values, const Allowance& allowance,
              const Sides& sides, bool mirrors = false) {
  values.widening = allowance.widening;
  if (mirrors) {
    for (std::vector<double>* runs : {&values.before, &values.after})
      std::transform(runs->begin(), runs->end(), runs->begin(), std::negate<>());
    values.widening = {-allowance.widening.high, -allowance.widening.low};
  }
  const Shift shift = FindShift(values, sides.design);
  Finding finding = {shift.kind, "", Aspect::kOther, name, shift, mirrors};
  if (shift.kind == Moved::kSame) return finding;
  Shift shown = shift;
  if (mirrors) {
    shown.from = -shift.from;
    shown.to = -shift.to;
    shown.change = {-shift.change.high, -shift.change.low};
  }
  const bool is_exact = values.kind == MetricRuns::Kind::kCount && shift.kind != Moved::kUnsure;
  finding.text = is_exact ? name + " " + DescribeMove({shown.to, unit}, shown.from)
                          : DescribeShift(name, unit, shown, sides, allowance.reasons);
  return finding;
}

// For a metric that is no count, and that both sides have. `name` is what it stands for.
Finding CompareLevel(const Metric& metric, const std::string& name, Tolerance tolerance,
                     const Sides& sides) {
  using Worse = MetricDefinition::Worse;
  const bool runs_once = !IsSampled(sides.new_run.origin());
  MetricRuns values = {runs_once || metric.text() == "host_time" ? MetricRuns::Kind::kRough
                                                                 : MetricRuns::Kind::kLevel,
                       tolerance, sides.before.PerProcess(metric), sides.after.PerProcess(metric)};
  if (values.before.empty() || values.after.empty())
    return {Moved::kIncomparable, name + " has no valid value on one side. Measure it again."};
  values.skips_first_run = runs_once && IncludesTheHost(name);
  Allowance allowance;
  // One call's time on the host is uncertain by its costs of first use, which both sides pay.
  const Metric uncertain =
      values.skips_first_run && name == "host_time" ? Metric("gpu_time") : metric;
  const std::optional<Reading> was = uncertain.TryRead(sides.old_run);
  const std::optional<Reading> is = uncertain.TryRead(sides.new_run);
  if (was && is && !IsSameWork(sides)) AllowForReadings(*was, *is, allowance);
  if (metric.unit() == Unit::kSeconds) AllowForMachine(sides, name, Mean(values.before), allowance);

  const bool is_own = IsOwnCounter(metric.text(), sides.new_run);
  const Worse worse = is_own ? Worse::kMore : metric.definition().worse;
  const bool mirrors = worse == Worse::kLess ||
                       (worse == Worse::kEither && Mean(values.after) < Mean(values.before));
  Finding finding = Weigh(name, metric.unit(), std::move(values), allowance, sides, mirrors);
  if (is_own && finding.kind == Moved::kBetter) {
    finding.kind = Moved::kUnsure;
    finding.text += ", and only you know whether less is better";
  }
  return finding;
}

// The share of its range by which the calls that were sampled may move a count's mean.
constexpr double kCountByChance = 0.1;

// A count in the mean call of each run.
struct Counted {
  std::vector<double> runs;
  Interval extent;  // Over every call of every run.
  double margin;    // By which the mean may be off, where a file kept only the extent.
};

Counted CountIn(const Row& row, const Metric& metric) {
  Counted counted = {row.PerProcess(metric), std::get<Interval>(row.Extent(metric)), 0};
  const auto stored = std::get<Reading>(metric.Read(*row.observations.front()->observation));
  if (stored.calls.empty() && stored.least < stored.value) {
    counted.margin = (counted.extent.high - counted.extent.low) / 2;
    counted.runs = {counted.extent.low + counted.margin};
  }
  // One observation may stand for many runs that agree.
  if (counted.runs.size() == 1) counted.runs.resize(row.Runs(), counted.runs.front());
  return counted;
}

// For a count that misses some work: what the lines of the breakdown do tell of it.
Counted CountInBreakdown(const Row& row, const Metric& metric) {
  std::vector<double> runs;
  runs.reserve(row.observations.size());
  for (const Judged* run : row.observations)
    runs.push_back((*run)->gpu ? metric.definition().OfLines((*run)->gpu->breakdown) : 0);
  if (runs.size() == 1) runs.resize(row.Runs(), runs.front());
  return {runs, {Quantile(runs, 0), Quantile(runs, 1)}, 0};
}

Finding CompareCounted(const Metric& metric, const Counted& before, const Counted& after,
                       const Sides& sides) {
  const double range = before.extent.high - before.extent.low;
  // What a loop does once is a fraction, which moves with the number of iterations.
  const bool is_fraction = before.extent.high != std::floor(before.extent.high);
  const double margin = before.margin + after.margin;
  Allowance allowance;
  allowance.Add({-margin, margin}, "a file does not tell its mean call. Update the baseline");
  allowance.Add({-kCountByChance * range, 0}, "it differs between calls");
  const Tolerance tolerance = {range > 0 ? kToleranceOfVaryingCount.share : 0,
                               is_fraction ? kToleranceOfVaryingCount.amount : 0};
  // A large count that varies a little has no room for one more in every call.
  const double allowed =
      std::min(tolerance.Of(Mean(before.runs)), kCountByChance * std::max(range, 1.0));
  return Weigh(metric.text(), metric.unit(),
               {MetricRuns::Kind::kCount, {0, allowed}, before.runs, after.runs}, allowance, sides);
}

// A module is loaded on first use, so that says little about the code.
void LeaveOutModuleLoads(const Sides& sides, Counted& before, Counted& after) {
  static const Metric loads("module_load_count");
  if (!loads.TryRead(sides.old_run) || !loads.TryRead(sides.new_run) || FindAbsence(loads, sides))
    return;
  for (const auto& [row, waits] : {std::pair(&sides.before, &before), {&sides.after, &after}}) {
    const std::vector<double> runs = CountIn(*row, loads).runs;
    for (std::size_t i = 0; i < std::min(runs.size(), waits->runs.size()); ++i)
      waits->runs[i] -= runs[i];
  }
}

// Without what libraries set up, which lands in whichever row comes first.
std::vector<double> OwnPeaks(const Row& row, const Metric& peak) {
  static const Metric set_up("set_up_bytes");
  std::vector<double> runs = CountIn(row, peak).runs;
  std::map<int, double> by_process;
  for (const Judged* run : row.observations) {
    double& most = by_process[run->process];
    most = std::max(most, set_up.TryRead(*run->observation).value_or(Reading()).value);
  }
  auto process = by_process.begin();
  for (double& run : runs) {
    run -= process->second;
    if (std::next(process) != by_process.end()) ++process;
  }
  return runs;
}

Finding ComparePeak(const Metric& peak, const Sides& sides) {
  MetricRuns values = {MetricRuns::Kind::kCount, kToleranceOfPeak, OwnPeaks(sides.before, peak),
                       OwnPeaks(sides.after, peak)};
  // Later runs may be without the suite, where a body keeps what it otherwise finds allocated.
  const bool is_against_suite =
      sides.design == Design::kAgainstStored && IsSampled(sides.new_run.origin());
  if (is_against_suite) values.after.resize(std::min(values.after.size(), kRunsForNoise));
  Finding finding = Weigh(peak.text(), Unit::kBytes, std::move(values), {}, sides);
  finding.shift.wants_more_runs =
      finding.shift.wants_more_runs && !(is_against_suite && sides.after.Runs() >= kRunsForNoise);
  return finding;
}

Finding CompareCount(const Metric& metric, const Sides& sides) {
  if (const std::optional<Finding> absence = FindAbsence(metric, sides)) return *absence;
  if (metric.text() == "peak_bytes") return ComparePeak(metric, sides);
  Counted before = CountIn(sides.before, metric);
  Counted after = CountIn(sides.after, metric);
  if (metric.text() == "sync_count") LeaveOutModuleLoads(sides, before, after);
  return CompareCounted(metric, before, after, sides);
}

// Where the baseline has them. They repeat almost exactly, unless a kernel spins or races.
Finding CompareInstructions(const Sides& sides) {
  static const Metric metric(kInstructions);
  if (sides.old_run.values.count(kInstructions) == 0) return {Moved::kSame};
  if (std::holds_alternative<Absent>(sides.after.Extent(metric))) {
    return {Moved::kUnsure,
            "instructions is in the baseline, but was not read in every run. Pass "
            "--gpu_counters=instructions, on a machine that allows it"};
  }
  if (const std::optional<Finding> absence = FindAbsence(metric, sides)) return *absence;
  Finding finding = Weigh(kInstructions, Unit::kNumber,
                          {MetricRuns::Kind::kCount, kToleranceOfInstructions,
                           sides.before.PerProcess(metric), sides.after.PerProcess(metric)},
                          {}, sides);
  if (finding.kind == Moved::kUnsure) finding.text += std::string(". ") + kIgnoreInstructions;
  return finding;
}

Finding CompareOnRequest(const Metric& metric, const Sides& sides, Tolerance tolerance) {
  // Tests that do no GPU work have no time on either side.
  const auto is_idle = [](const ObservationData& run) { return !run.times && !run.LacksTime(); };
  if (metric.unit() == Unit::kSeconds && is_idle(sides.old_run) && is_idle(sides.new_run))
    return {Moved::kSame};
  if (metric.kind() == Metric::Kind::kCount) return CompareCount(metric, sides);
  if (const std::optional<Finding> absence = FindAbsence(metric, sides)) return *absence;
  if (sides.new_run.timer == Timer::kCupti && metric.text() == kInstructions) return {Moved::kSame};
  const auto rival = [](const ObservationData& run) {
    return run.gpu && run.gpu->versus ? run.gpu->versus->name : "";
  };
  if ((metric.text() == "speedup" || metric.text() == "versus_time") &&
      rival(sides.old_run) != rival(sides.new_run)) {
    return {Moved::kIncomparable,
            fmt::format("{} is now against '{}', and was against '{}'. Update the baseline.",
                        metric.text(), rival(sides.new_run), rival(sides.old_run))};
  }
  if (metric.unit() != Unit::kSeconds)
    tolerance = {tolerance.share > 0 ? tolerance.share : kToleranceOfTime.share, 0};
  Finding finding = CompareLevel(metric, metric.text(), tolerance, sides);
  if (metric.text() == "host_time") finding.aspect = Aspect::kHostTime;
  return finding;
}

// Google Benchmark's files may have been cut down to some of the counters.
bool Tells(const ObservationData& run, const Metric& metric) {
  return run.gpu || metric.TryRead(run);
}

// A range's first entry is in none of its samples, but the user waits for it too.
void AddFirstEntry(const Sides& sides, const Terms& terms, std::vector<Finding>& findings) {
  static const Metric first("first_entry_time");
  static const Metric entries("entry_count");
  const std::optional<Reading> count = entries.TryRead(sides.old_run);
  if (!count || !terms.HoldsByDefault(first) || FindAbsence(first, sides)) return;
  const double in_all = count->value * findings.back().shift.from;
  const double amount = std::max(kToleranceOfKernel.amount, terms.tolerance.Of(in_all));
  Finding finding = CompareLevel(first, first.text(), {kToleranceOfKernel.share, amount}, sides);
  if (finding.kind > findings.back().kind && finding.shift.rise() > finding.shift.allowed)
    findings.push_back(std::move(finding));
}

void AddTimes(const Sides& sides, const Terms& terms, std::vector<Finding>& findings) {
  static const Metric time_column("real_time");
  static const Metric host_time("host_time");
  const std::string shown = TimeName(sides.new_run);
  const bool holds_column = !terms.Ignores("real_time") && !terms.Ignores(shown);
  const bool holds_host = sides.new_run.timer == Timer::kCupti && shown != "host_time" &&
                          terms.HoldsByDefault(host_time) && Tells(sides.old_run, host_time) &&
                          Tells(sides.new_run, host_time);
  if (!holds_column && !holds_host) return;
  if (const std::optional<Finding> untimed = FindUntimedRun(sides))
    return findings.push_back(*untimed);
  // A side that did no GPU work has no time, and its counts tell the rest.
  if (!sides.old_run.times || !sides.new_run.times) return;
  if (holds_column) {
    findings.emplace_back(CompareLevel(time_column, shown, terms.tolerance, sides)).aspect =
        Aspect::kTime;
    AddFirstEntry(sides, terms, findings);
  }
  if (!holds_host) return;
  const std::optional<Finding> absence = FindAbsence(host_time, sides);
  const Tolerance tolerance = {std::max(kToleranceOfHostTime.share, terms.tolerance.share),
                               std::max(kToleranceOfHostTime.amount, terms.tolerance.amount)};
  findings.emplace_back(absence ? *absence : CompareLevel(host_time, "host_time", tolerance, sides))
      .aspect = Aspect::kHostTime;
}

void AddCounts(const Sides& sides, const Terms& terms, std::vector<Finding>& findings) {
  using Held = MetricDefinition::Held;
  const auto unknown_sides = [&](const std::string& name) {
    return sides.old_run.absent.count(name) + sides.new_run.absent.count(name);
  };
  std::vector<Metric> metrics = CountsHeldByDefault();
  if (unknown_sides("d2d_count") > 0)
    metrics.emplace_back("memcpy_count");  // In the place of the directions.
  std::vector<std::string> lost;
  for (const Metric& metric : metrics) {
    const MetricDefinition& definition = metric.definition();
    if (!terms.HoldsByDefault(metric) || !definition.AppliesTo(sides.new_run.origin())) continue;
    if (unknown_sides(metric.text()) == 1) lost.push_back(metric.text());
    const bool is_kept = definition.of_work && definition.held != Held::kIfNew
                             ? sides.new_run.gpu || metric.TryRead(sides.old_run)
                             : Tells(sides.old_run, metric) && Tells(sides.new_run, metric);
    if (!is_kept) continue;
    Finding finding = {Moved::kSame};
    if (unknown_sides(metric.text()) == 0) {
      finding = CompareCount(metric, sides);
    } else if (definition.of_work && sides.old_run.gpu && sides.new_run.gpu) {
      finding = CompareCounted(metric, CountInBreakdown(sides.before, metric),
                               CountInBreakdown(sides.after, metric), sides);
      if (finding.kind == Moved::kBetter) continue;  // It may have moved to where it is not seen.
    }
    if (definition.held == Held::kIfNew && finding.shift.from > 0) continue;
    finding.aspect = definition.is_of_memory            ? Aspect::kMemory
                     : definition.held == Held::kAlways ? Aspect::kStalls
                     : definition.held == Held::kIfNew  ? Aspect::kOther
                                                        : Aspect::kWork;
    findings.push_back(std::move(finding));
  }
  if (!lost.empty()) {
    findings.push_back(
        {Moved::kUnsure, fmt::format("{} can be read on only one side. Update the baseline",
                                     fmt::join(lost, ", "))});
  }
}

}  // namespace

std::string DescribeShift(const std::string& name, Unit unit, const Shift& shift,
                          const Sides& sides, const std::vector<std::string>& reasons) {
  std::string text =
      fmt::format("{} {} in {} against {}", name, DescribeMove({shift.to, unit}, shift.from),
                  CountOf(sides.after.Runs(), "run"), sides.before.Runs());
  if (shift.kind == Moved::kUnsure && shift.change.low < shift.change.high) {
    const auto end = [&](double change) {
      const bool is_share = shift.from > 0;
      if (is_share) change = std::max(change, -shift.from);
      return (change < 0 ? "-" : "+") + (is_share ? InPercent(std::abs(change) / shift.from)
                                                  : Format({std::abs(change), unit}));
    };
    text += fmt::format(", but the change may be {} to {}", end(shift.change.low),
                        end(shift.change.high));
    if (!reasons.empty()) text += fmt::format(", as {}", fmt::join(reasons, ", and "));
  }
  if (!shift.knows_noise) return text + ", so noise was not measured";
  return shift.kind == Moved::kUnsure && shift.change.low > 0 && shift.rise() > shift.allowed
             ? text + ", which so few runs do not confirm"
             : text;
}

std::vector<Finding> CompareMetrics(const Sides& sides, const Terms& terms) {
  if (const std::optional<std::string> why = WhyTimesDiffer(sides))
    return {{Moved::kIncomparable, *why}};
  std::vector<Finding> findings;
  AddTimes(sides, terms, findings);
  if (sides.new_run.timer == Timer::kCupti) {
    AddCounts(sides, terms, findings);
    if (!terms.Ignores(kInstructions)) findings.push_back(CompareInstructions(sides));
  }
  for (const Metric& metric : terms.requested) {
    Finding& finding = findings.emplace_back(CompareOnRequest(metric, sides, terms.tolerance));
    if (metric.definition().counted_calls != nullptr) finding.aspect = Aspect::kStalls;
    if (metric.definition().is_of_memory) finding.aspect = Aspect::kMemory;
  }
  return findings;
}

}  // namespace kernelgate::internal
