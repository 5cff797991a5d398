#include "gate/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/statistics.hpp"
#include "gate/stored.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

// Further digits are noise, and would show in every diff.
double Rounded(double value) { return std::stod(fmt::format("{:.4g}", value)); }

Seconds Rounded(Seconds time) { return Seconds(Rounded(time.count())); }

// What the breakdown gives again, and what describes one measurement only, is left out.
bool IsWorthKeeping(const std::string& counter, const Row& row) {
  const std::optional<Metric> metric =
      row.timer == Timer::kCupti ? Metric::Find(counter) : std::nullopt;
  if (!metric) return true;
  return counter != "samples" && counter != "noise_pct" && counter != "trace_bias_pct" &&
         (!metric->FollowsFromBreakdown() || !row.gpu->least.empty());
}

// Over all processes, so that work which varies between them is not later taken for more.
void KeepExtents(const Series& series, Row& row) {
  for (const std::string& metric : WorkMetrics()) {
    double& most = row.counters[metric];
    double least = most;
    for (const Row* run : series.rows) {
      const double value = StoredValue(*run, metric).value_or(most);
      const auto lowest = run->gpu->least.find(metric);
      least = std::min(least, lowest != run->gpu->least.end() ? lowest->second : value);
      most = std::max(most, value);
    }
    if (least != most) row.gpu->least[metric] = least;
  }
}

Row Condense(const Series& series) {
  Row row = series.Typical();
  row.name = series.name;
  row.process = 0;
  row.repetition = 0;
  row.repetitions = row.iterations = 1;
  row.verdict = Verdict::kPass;
  row.checks.clear();
  row.runs = series.Times();
  std::sort(row.runs.begin(), row.runs.end());
  for (double& time : row.runs) time = Rounded(time);
  if (row.times) row.times = {Rounded(row.times->real), Rounded(row.times->cpu)};
  if (row.gpu) {
    KeepExtents(series, row);
    row.gpu->gpu_times.clear();
    row.gpu->timeline.clear();
    row.gpu->notes.clear();
    row.gpu->warnings.clear();
    row.gpu->residual = {};
    for (auto& range : row.gpu->ranges) range.second = Rounded(range.second);
    for (Work& work : row.gpu->breakdown) {
      work.time = Rounded(work.time);
      work.shortest = work.longest = {};
    }
  }
  Values kept;
  for (const auto& [name, value] : row.counters) {
    const std::optional<Unit> unit = KnownUnit(name);
    const bool is_exact = unit == Unit::kNumber || unit == Unit::kBytes || !std::isfinite(value);
    if (IsWorthKeeping(name, row)) kept[name] = is_exact ? value : Rounded(value);
  }
  row.counters = std::move(kept);
  return row;
}

std::optional<std::string> WhyTooNoisy(const Series& series, const Policy& policy) {
  const Row& typical = series.Typical();
  const std::vector<double> times = series.Times();
  // A test is kept for its counts; the comparison weighs the noise of its time.
  const bool is_test = typical.gpu && typical.gpu->single_call && !typical.gpu->of_program;
  const double allowed = times.empty() ? 0 : policy.ToleranceFor(series).Of(Quantile(times, 0.5));
  if (!times.empty() && !is_test && InterquartileRange(times) > allowed) {
    return fmt::format(
        "the middle half of its runs spans {}, and the tolerance is {}. Give it a larger tolerance "
        "in the limits file, or use a quieter machine",
        Format(Seconds(InterquartileRange(times))), Format(Seconds(allowed)));
  }
  if (typical.timer != Timer::kCupti || !policy.ComparesInstructions(series)) return std::nullopt;
  const std::vector<double> counts =
      series.Observe([](const Row& row) { return StoredValue(row, kInstructions); });
  const auto [least, most] = std::minmax_element(counts.begin(), counts.end());
  if (counts.empty() || *most - *least <= kInstructionTolerance.Of(*least)) return std::nullopt;
  return fmt::format("instructions runs from {} to {}. {}", *least, *most, kIgnoreInstructions);
}

}  // namespace

std::vector<Row> MakeBaselineRows(Report& report, const Policy& policy) {
  std::vector<Row> rows;
  const std::vector<Series> all = GroupRows(report.rows);
  std::set<std::pair<std::string, std::string>> spoilt;
  for (const Row& row : report.rows) {
    if (!row.reason.empty() || row.verdict == Verdict::kInvalid)
      spoilt.emplace(row.executable, row.name);
  }
  for (const Series& series : all) {
    const Row& typical = series.Typical();
    if (spoilt.count({typical.executable, typical.name}) > 0) continue;
    if (std::any_of(series.rows.begin(), series.rows.end(), [](const Row* row) {
          return !row->times && row->gpu && !row->gpu->breakdown.empty();
        })) {
      report.errors.push_back(series.name +
                              ": Not stored in the baseline, as it has no valid time.");
    } else if (const std::optional<std::string> noise = WhyTooNoisy(series, policy)) {
      report.errors.push_back(
          fmt::format("{}: Too noisy for a baseline: {}.", series.name, *noise));
    } else {
      rows.push_back(Condense(series));
    }
  }
  return rows;
}

}  // namespace kernelgate::internal
