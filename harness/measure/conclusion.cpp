#include "measure/conclusion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/bias.hpp"
#include "measure/warnings.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

std::optional<std::string> WhyTimesAreInvalid(const Evidence& evidence, IdleProcesses idle) {
  if (evidence.single_call && evidence.samples.front().work.empty()) {
    return "No kernel, copy or memset ran, so there is no time. Limit a count instead.";
  }
  const std::vector<unsigned>& others = evidence.conditions.other_processes;
  const std::string ids = others.empty() ? "" : fmt::format(" (pid {})", fmt::join(others, ", "));
  if (evidence.conditions.pause > 200us) {
    return fmt::format(
        "Another process{} is using the GPU: it interrupts kernels for {}. Times are invalid; "
        "counts "
        "still stand. Stop it, or choose a free GPU.",
        ids, Format(evidence.conditions.pause));
  }
  if (!others.empty() && idle == IdleProcesses::kRefuse)
    return ExplainOtherProcesses(evidence.conditions);
  if (Quantile(TimesOf(evidence.samples), 0.5) == 0) {
    return "Most calls of the body did no GPU work, so it has no typical time. If it keeps a "
           "result from call to call, clear that with Options::Reset.";
  }
  return std::nullopt;
}

// Of the ranges that are in every call. Names that hold a running number would have no end.
std::map<std::string, Seconds> RangeTimes(const std::vector<Sample>& samples) {
  std::map<std::string, Seconds> typical;
  for (const auto& range : samples.front().ranges) {
    std::vector<double> times;
    for (const Sample& sample : samples) {
      const auto found = sample.ranges.find(range.first);
      if (found != sample.ranges.end() && sample.ranges_known)
        times.push_back(found->second.busy.count());
    }
    if (times.size() == samples.size()) typical[range.first] = Seconds(MiddleMean(times));
  }
  return typical;
}

void Append(const std::vector<std::string>& more, std::vector<std::string>& lines) {
  lines.insert(lines.end(), more.begin(), more.end());
}

}  // namespace

std::vector<Work> Breakdown(const std::vector<Sample>& samples) {
  struct Line {
    Work work;
    std::vector<double> times;
  };
  std::map<WorkKey, Line> lines;
  for (const Sample& sample : samples) {
    for (const Work& work : sample.work) {
      Line& line = lines.try_emplace(work.key, Line{work, {}}).first->second;
      line.work.count = std::max(line.work.count, work.count);
      line.work.bytes = std::max(line.work.bytes, work.bytes);
      line.work.Add({work.key,
                     0,
                     0,
                     0,
                     {},
                     work.shortest,
                     work.longest,
                     work.resources,
                     work.grid,
                     work.block});
      line.times.push_back(work.time.count());
    }
  }
  std::vector<Work> breakdown;
  for (auto& [key, line] : lines) {
    line.work.time = Seconds(MiddleMean(line.times));
    breakdown.push_back(line.work);
  }
  std::stable_sort(breakdown.begin(), breakdown.end(),
                   [](const Work& a, const Work& b) { return a.time > b.time; });
  return breakdown;
}

Measurement Conclude(const Evidence& evidence, IdleProcesses idle) {
  if (!evidence.single_call &&
      std::all_of(evidence.samples.begin(), evidence.samples.end(),
                  [](const Sample& sample) { return sample.work.empty(); })) {
    return NotMeasured(
        Outcome::kInvalid,
        "The body did no GPU work: no kernel, copy or memset ran in any measured call. Launch the "
        "work inside the body, on every call; capturing a graph does not run it.");
  }

  Measurement measurement;
  measurement.samples = evidence.samples;
  measurement.fullest = evidence.fullest;
  measurement.log = evidence.log;
  Summary& summary = measurement.summary;
  summary.device = evidence.gpu;
  summary.cache = evidence.cache;
  summary.single_call = evidence.single_call;
  summary.sm_clock = MiddleMean(evidence.sm_clocks);
  if (const std::optional<std::string> reason = WhyTimesAreInvalid(evidence, idle)) {
    measurement.outcome = Outcome::kCountsOnly;
    measurement.reason = *reason;
    // Such a row passes on its counts, so nothing else would tell why it has no times.
    if (evidence.single_call && !evidence.samples.front().work.empty())
      summary.warnings.push_back(*reason);
  } else {
    RemoveBias(evidence, measurement);
    Append(TimeWarnings(evidence, TimesOf(measurement.samples)), summary.warnings);
  }
  summary.gpu_times = TimesOf(measurement.samples);
  summary.breakdown = Breakdown(measurement.samples);
  if (measurement.outcome == Outcome::kMeasured) summary.timeline = SpansOf(evidence.log.steps);
  StartAtZero(summary.timeline);
  summary.least = LeastOfVaryingCounts(measurement);
  if (measurement.outcome == Outcome::kMeasured) summary.ranges = RangeTimes(measurement.samples);
  Append(CountWarnings(measurement), summary.warnings);
  return measurement;
}

}  // namespace kernelgate::internal
