#include "measure/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/statistics.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

bool Varies(const std::vector<double>& calls) {
  return std::adjacent_find(calls.begin(), calls.end(), std::not_equal_to()) != calls.end();
}

// A file keeps each call's time to the nanosecond.
std::vector<double> ToNanoseconds(std::vector<double> times) {
  for (double& time : times) time = std::round(time * 1e9) / 1e9;
  return times;
}

void AddMetric(const MetricDefinition& metric, const std::vector<Sample>& samples,
               ObservationData& seen) {
  std::vector<double> calls;
  for (const Sample& call : samples) {
    calls.push_back(metric.of_call ? metric.of_call(call) : metric.OfLines(call.work));
    if (std::isnan(calls.back())) return;
  }
  if (metric.kind == Metric::Kind::kTime) {
    const double time = seen.values[metric.name] = MiddleMean(calls);
    if (metric.name == "gpu_time" || (seen.calls_are_processes && time > 0))
      seen.calls[metric.name] = ToNanoseconds(calls);
    return;
  }
  seen.values[metric.name] = Quantile(calls, 1);
  if (!Varies(calls)) return;
  seen.least[metric.name] = Quantile(calls, 0);
  seen.calls[metric.name] = calls;
}

// A [selector] that picks some of the kernels must be judged call by call.
void AddKernelCalls(const MetricDefinition& metric, const std::vector<Sample>& samples, bool always,
                    GpuDetails& gpu) {
  std::map<std::string_view, std::vector<double>> by_kernel;
  for (std::size_t call = 0; call < samples.size(); ++call) {
    for (const Work& work : samples[call].work) {
      const double amount = metric.of_work(work);
      if (work.key.kind != ActivityKind::kKernel || std::isnan(amount)) continue;
      by_kernel.try_emplace(work.key.name, samples.size()).first->second[call] = amount;
    }
  }
  const bool is_time = metric.kind == Metric::Kind::kTime;
  for (const auto& [kernel, calls] : by_kernel) {
    // With two kernels a selector picks one, whose time is in the breakdown, or both, which is
    // kernel_time. So their times in each call need not be stored.
    const bool time_is_kept = is_time && by_kernel.size() <= 2 && Quantile(calls, 0) > 0;
    if (by_kernel.size() > 1 && (always || (Varies(calls) && !time_is_kept)))
      gpu.kernel_calls[kernel][metric.name] = is_time ? ToNanoseconds(calls) : calls;
  }
}

void AddRanges(const std::vector<Sample>& samples, GpuDetails& gpu, ObservationData& seen) {
  std::map<std::string, std::vector<double>> by_name;
  for (const Sample& sample : samples) {
    if (!sample.ranges_known) {
      seen.absent["range_time"] =
          "Conditional graphs or batched copies were launched in several NVTX ranges, and their "
          "work cannot be told apart. Measure each range's work on its own.";
      return;
    }
    for (const auto& [name, range] : sample.ranges) by_name[name].push_back(range.busy.count());
  }
  for (auto& [name, times] : by_name) {
    // Skips ranges such as "step 17", which are in too few calls to have a typical time.
    if (4 * times.size() <= samples.size()) continue;
    times.resize(samples.size());
    gpu.ranges[name] = Seconds(MiddleMean(times));
  }
}

}  // namespace

std::vector<Work> Breakdown(const std::vector<Sample>& samples) {
  std::map<WorkKey, std::pair<Work, std::vector<double>>> lines;
  for (const Sample& sample : samples) {
    for (const Work& work : sample.work) {
      auto& [line, times] = lines.try_emplace(work.key, work, std::vector<double>()).first->second;
      // Add() keeps the shortest and longest launch, but it also sums. A line shows its largest
      // call.
      const Work before = line;
      line.Add(work);
      line.count = std::max(before.count, work.count);
      line.bytes = std::max(before.bytes, work.bytes);
      line.on_default_stream = std::max(before.on_default_stream, work.on_default_stream);
      times.push_back(work.time.count());
    }
  }
  std::vector<Work> breakdown;
  breakdown.reserve(lines.size());
  for (const auto& [key, line] : lines) {
    breakdown.emplace_back(line.first).time = Seconds(MiddleMean(line.second));
  }
  std::stable_sort(breakdown.begin(), breakdown.end(),
                   [](const Work& a, const Work& b) { return a.time > b.time; });
  return breakdown;
}

void Summarise(const std::vector<Sample>& samples, GpuDetails& gpu, ObservationData& seen) {
  const bool timed = seen.why_untimed.empty();
  for (const MetricDefinition& metric : MetricTable()) {
    const bool is_time = metric.kind == Metric::Kind::kTime;
    if ((!metric.of_call && !metric.of_work) || (is_time && !timed) ||
        seen.absent.count(metric.name) > 0)
      continue;
    AddMetric(metric, samples, seen);
    if (metric.selector == MetricDefinition::Selector::kKernels && samples.size() > 1)
      AddKernelCalls(metric, samples, is_time && seen.calls_are_processes, gpu);
  }
  seen.values["samples"] = static_cast<double>(samples.size());
  gpu.breakdown = Breakdown(samples);
  if (timed) AddRanges(samples, gpu, seen);
  DeriveMetrics(seen);
}

}  // namespace kernelgate::internal
