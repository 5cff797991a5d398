#include "measure/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/average.hpp"
#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

bool Varies(const std::vector<double>& calls) {
  return std::adjacent_find(calls.begin(), calls.end(), std::not_equal_to()) != calls.end();
}

// Of a loop, a count is its total divided by the iterations. It is rounded up to hundredths, so
// that what a loop does only once neither vanishes nor changes with their number.
std::vector<double> InEachCall(const MetricDefinition& metric, std::vector<double> values,
                               const Evidence& evidence) {
  if (evidence.totals.empty() || metric.is_resource) return values;
  for (double& value : values)
    value = std::ceil(100 * value / static_cast<double>(evidence.iterations)) / 100;
  return values;
}

const std::vector<Sample>& Counted(const Evidence& evidence) {
  return evidence.totals.empty() ? evidence.samples : evidence.totals;
}

// A [selector] that picks some of the kernels is judged call by call, and compared run by run.
void AddKernelCalls(const MetricDefinition& metric, const Evidence& evidence, GpuDetails& gpu) {
  const std::vector<Sample>& samples = Counted(evidence);
  std::map<std::string_view, std::vector<double>> by_kernel;
  for (std::size_t call = 0; call < samples.size(); ++call) {
    for (const Work& work : samples[call].work) {
      const double amount = metric.of_work(work);
      if (work.key.kind != ActivityKind::kKernel || std::isnan(amount)) continue;
      by_kernel.try_emplace(work.key.name, samples.size()).first->second[call] = amount;
    }
  }
  for (const auto& [kernel, values] : by_kernel) {
    const std::vector<double> calls = InEachCall(metric, values, evidence);
    const bool line_tells_all =
        metric.kind != Metric::Kind::kTime && !Varies(calls) && calls[0] == std::ceil(calls[0]);
    if (by_kernel.size() > 1 && !line_tells_all) gpu.kernel_calls[kernel][metric.name] = calls;
  }
}

}  // namespace

void SortByTime(std::vector<Work>& lines) {
  std::stable_sort(lines.begin(), lines.end(),
                   [](const Work& a, const Work& b) { return a.time > b.time; });
}

std::vector<Work> Breakdown(const std::vector<Sample>& samples) {
  std::map<WorkKey, std::pair<Work, std::vector<double>>> lines;
  for (const Sample& sample : samples) {
    for (const Work& work : sample.work) {
      auto& [line, times] = lines.try_emplace(work.key, work, std::vector<double>()).first->second;
      // Add() keeps the shortest and longest launch, but it also sums.
      const Work before = line;
      line.Add(work);
      line.count = std::max(before.count, work.count);
      line.bytes = std::max(before.bytes, work.bytes);
      line.on_default_stream = std::max(before.on_default_stream, work.on_default_stream);
      times.push_back(work.time.count());
    }
  }
  const Outlier outlier = OutlierOf(samples);
  std::vector<Work> breakdown;
  breakdown.reserve(lines.size());
  for (auto& [key, line] : lines) {
    line.second.resize(samples.size());
    breakdown.emplace_back(line.first).time = Seconds(Average(line.second, outlier));
  }
  SortByTime(breakdown);
  return breakdown;
}

std::vector<double> ValuesOf(const MetricDefinition& metric, const std::vector<Sample>& samples) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const Sample& call : samples)
    values.push_back(metric.of_call ? metric.of_call(call) : metric.OfLines(call.work));
  return values;
}

void AddCounts(const Evidence& evidence, ObservationData& seen) {
  GpuDetails& gpu = seen.gpu.value();
  gpu.breakdown = Breakdown(evidence.samples);
  seen.values["samples"] = static_cast<double>(evidence.samples.size());

  for (const MetricDefinition& metric : MetricTable()) {
    if (seen.absent.count(metric.name) > 0 || (!metric.of_call && !metric.of_work)) continue;
    const bool is_count = metric.kind == Metric::Kind::kCount;
    if (metric.selector == MetricDefinition::Selector::kKernels &&
        (is_count || (seen.calls_are_processes && evidence.samples.size() > 1)))
      AddKernelCalls(metric, evidence, gpu);
    if (!is_count) continue;
    const std::vector<double> values = ValuesOf(metric, Counted(evidence));
    if (std::any_of(values.begin(), values.end(), [](double one) { return std::isnan(one); }))
      continue;
    const std::vector<double> calls = InEachCall(metric, values, evidence);
    seen.values[metric.name] = Quantile(calls, 1);
    if (!Varies(calls)) continue;
    seen.least[metric.name] = Quantile(calls, 0);
    seen.calls[metric.name] = calls;
  }
}

}  // namespace kernelgate::internal
