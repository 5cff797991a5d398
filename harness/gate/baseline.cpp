#include "gate/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "gate/shift.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

// Further digits are noise, and would show in every diff.
double Rounded(double value) { return ParseQuantity(fmt::format("{:.4g}", value)).value; }
Seconds Rounded(Seconds time) { return Seconds(Rounded(time.count())); }
Interval Rounded(Interval ends) { return {Rounded(ends.low), Rounded(ends.high)}; }

void CondenseDetails(GpuDetails& gpu) {
  gpu.kernel_calls.clear();
  gpu.timeline.clear();
  gpu.launchers.clear();
  gpu.messages.clear();
  gpu.allocations.clear();
  for (auto& [kernel, ends] : gpu.kernel_intervals) ends = Rounded(ends);
  for (auto& [kernel, counters] : gpu.kernel_counters) {
    for (auto& [name, value] : counters) value = AddsUp(name) ? value : Rounded(value);
  }
  for (auto& range : gpu.ranges) range.second = Rounded(range.second);
  for (Gap& gap : gpu.gaps) gap.time = Rounded(gap.time);
  for (Work& work : gpu.breakdown) {
    work.time = Rounded(work.time);
    work.shortest = work.longest = {};
  }
}

// A count that varies gets its range over all processes, and the mean of each.
void KeepValue(const Metric& metric, const Row& row, ObservationData& kept) {
  const std::optional<Reading> typical = metric.TryRead(row.Typical());
  const auto extent = row.Extent(metric);
  const Interval* const range = std::get_if<Interval>(&extent);
  if (!typical || range == nullptr) return;
  if (metric.kind() == Metric::Kind::kCount) {
    kept.values[metric.text()] = range->high;
    if (range->low == range->high) return;
    kept.least[metric.text()] = range->low;
    kept.calls[metric.text()] = row.PerProcess(metric);
    return;
  }
  const bool is_exact = metric.unit() == Unit::kNumber || metric.unit() == Unit::kBytes;
  kept.values[metric.text()] = is_exact ? typical->value : Rounded(typical->value);
}

Observation Condense(const Row& row, const Terms& terms) {
  const ObservationData& typical = row.Typical();
  ObservationData kept = typical;
  kept.occurrence = row.id.occurrence > 1 ? row.id.occurrence : 0;
  kept.repetition = 0;
  kept.repetitions = kept.iterations = 1;
  kept.values = kept.least = {};
  for (auto& [metric, ends] : kept.intervals) ends = Rounded(ends);
  kept.calls.clear();
  kept.absent.clear();
  // Without its reason, a metric would be restored from the breakdown.
  for (const auto& entry : typical.absent) {
    if (const MetricDefinition& metric = Metric::Named(entry.first).definition();
        metric.of_work || metric.is_of_memory)
      kept.absent.emplace(entry.first, "The records did not tell.");
  }
  kept.calls_are_processes = true;
  if (kept.times) kept.times = {Rounded(kept.times->real), Rounded(kept.times->cpu)};
  if (kept.gpu) {
    CondenseDetails(*kept.gpu);
    kept.gpu->host.launch_cost = Rounded(row.LaunchCost());
  }

  for (const auto& [name, value] : typical.values) {
    const bool describes_one_run =
        name == "samples" || name == "noise_pct" || name == "trace_bias_pct";
    if (!describes_one_run || typical.timer != Timer::kCupti)
      KeepValue(Metric::Named(name), row, kept);
  }
  std::vector<Metric> by_process = terms.requested;
  by_process.emplace_back("real_time");
  by_process.emplace_back("host_time");
  by_process.emplace_back("first_entry_time");
  for (const Metric& metric : by_process) {
    if (metric.text() != "real_time" && metric.text() != "cpu_time") KeepValue(metric, row, kept);
    std::vector<double> runs = row.PerProcess(metric);
    for (double& value : runs) value = Rounded(value);
    if (!runs.empty() && metric.kind() != Metric::Kind::kCount) kept.calls[metric.text()] = runs;
  }
  return Observation(std::move(kept));
}

std::optional<std::string> WhyUnfit(const Row& row, const Terms& terms) {
  const bool is_ignored = terms.Ignores("real_time") || terms.Ignores(row.Typical().time_metric);
  for (const Judged* run : row.observations) {
    if ((*run)->LacksTime() && !(is_ignored && terms.Ignores("host_time")))
      return "Not stored in the baseline, as it has no valid time: " + (*run)->why_untimed;
  }
  // A whole program's runs are all in one observation.
  if (row.Typical().origin() != Origin::kProgram && row.Runs() < kRunsForNoise) {
    return fmt::format(
        "Not stored in the baseline, as only {} had it. Have every run measure the same rows.",
        CountOf(row.Runs(), "run"));
  }
  // A test is kept for its counts; the comparison weighs the noise of its time.
  const std::vector<double> times = row.Times();
  if (!times.empty() && !IsTracedPart(row.Typical().origin()) && !is_ignored) {
    const Seconds allowed(terms.tolerance.Of(Quantile(times, 0.5)));
    if (const Seconds spread(InterquartileRange(times)); spread > allowed) {
      return fmt::format(
          "Too noisy for a baseline: the middle half of its runs spans {}, and the tolerance is "
          "{}. "
          "Give it a larger tolerance in the limits file, or use a quieter machine.",
          Format(spread), Format(allowed));
    }
  }
  if (row.Typical().timer != Timer::kCupti || terms.Ignores(kInstructions)) return std::nullopt;
  const std::vector<double> counts = row.PerProcess(Metric(kInstructions));
  const auto [least, most] = std::minmax_element(counts.begin(), counts.end());
  if (counts.empty() || *most - *least <= kToleranceOfInstructions.Of(*least)) return std::nullopt;
  return fmt::format("Too noisy for a baseline: instructions runs from {} to {}. {}.", *least,
                     *most, kIgnoreInstructions);
}

// A metric that the old row can be compared by, and the fresh one cannot.
std::optional<std::string> FindLoss(const Row& old, const Row& fresh, const Terms& terms) {
  std::vector<Metric> compared = terms.requested;
  compared.insert(compared.end(), CountsHeldByDefault().begin(), CountsHeldByDefault().end());
  compared.emplace_back(kInstructions);
  if (fresh.Typical().times) compared.emplace_back("host_time");
  for (const Metric& metric : compared) {
    if (terms.Ignores(metric.text())) continue;
    // A count that the records cannot give for this work is no loss that a better run could avoid.
    if (metric.definition().of_work && fresh.Typical().absent.count(metric.text()) > 0) continue;
    if (metric.TryRead(old.Typical()) && !metric.TryRead(fresh.Typical())) return metric.text();
  }
  return std::nullopt;
}

void Refuse(const Row& row, const std::string& why, Report& report) {
  report.Add({Notice::Level::kError, row.label + ": " + why, Notice::Topic::kRun, row.label});
}

}  // namespace

std::vector<Judged> MakeBaselineRows(const Policy& policy, Report& report) {
  std::vector<Judged> kept;
  for (const Row& row : GroupIntoRows(report.judged)) {
    // The report already tells of these.
    if (row.failure() != nullptr || row.Worst().verdict() == Verdict::kInvalid) continue;
    const Terms terms = policy.TermsFor(row);
    if (const std::optional<std::string> why = WhyUnfit(row, terms)) {
      Refuse(row, *why, report);
    } else {
      kept.push_back({Condense(row, terms)});
    }
  }
  return kept;
}

std::vector<Judged> UpdatedBaseline(const std::vector<Judged>& old,
                                    const std::vector<Judged>& fresh, const Policy& policy,
                                    Report& report) {
  const std::vector<Row> current = GroupIntoRows(report.judged);
  const std::vector<Row> fresh_rows = GroupIntoRows(fresh);
  const std::vector<Row> old_rows = GroupIntoRows(old);

  std::set<std::pair<std::string, std::string>> measured;       // Executables and GPUs.
  std::set<std::tuple<std::string, std::string, int>> present;  // Executable, name, occurrence.
  RowNames cut_short;  // Cases that may have ended before they made all their rows.
  for (const Row& row : fresh_rows) measured.emplace(row.id.executable, row.id.gpu);
  for (const Row& row : current) {
    const Failure* const failure = row.failure();
    if (failure == nullptr || failure->kind != Failure::Kind::kSkipped)
      present.emplace(row.id.executable, row.id.name, row.id.occurrence);
    if (failure != nullptr && failure->kind != Failure::Kind::kSkipped)
      cut_short.emplace(row.id.executable, row.id.case_name());
  }

  std::multimap<decltype(old_rows.front().id.Key()), const Row*> sorted;
  for (const Row& row : old_rows) {
    const RowId& id = row.id;
    const bool is_gone = measured.count({id.executable, id.gpu}) > 0 &&
                         present.count({id.executable, id.name, id.occurrence}) == 0 &&
                         cut_short.count({id.executable, id.case_name()}) == 0 &&
                         report.left_out.count({id.executable, id.case_name()}) == 0;
    if (!is_gone || !policy.Accepts(row.label)) sorted.emplace(id.Key(), &row);
  }
  std::map<const Row*, std::set<std::string>> earlier_commands;
  for (const Row& row : fresh_rows) {
    const auto before = sorted.find(row.id.Key());
    const std::optional<std::string> lost =
        before != sorted.end() ? FindLoss(*before->second, row, policy.TermsFor(row))
                               : std::nullopt;
    if (lost && !policy.Accepts(row.label)) {
      Refuse(row,
             fmt::format(
                 "Not stored, as the baseline would lose {}. Measure that too, or pass --accept.",
                 *lost),
             report);
      continue;
    }
    if (before != sorted.end())
      earlier_commands[&row] = before->second->observations.front()->commands;
    sorted.erase(row.id.Key());
    sorted.emplace(row.id.Key(), &row);
  }

  std::vector<Judged> updated;
  for (const auto& [key, row] : sorted) {
    for (const Judged* one : row->observations)
      updated.emplace_back(*one).commands.merge(earlier_commands[row]);
  }
  return updated;
}

}  // namespace kernelgate::internal
