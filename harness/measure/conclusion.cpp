#include "measure/conclusion.hpp"

#include <algorithm>
#include <cmath>

#include "base/average.hpp"
#include "base/statistics.hpp"
#include "measure/estimator.hpp"
#include "measure/gaps.hpp"
#include "measure/summary.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

// The traced calls' times in the proportion that makes `time` their average, to the nanosecond.
std::vector<double> CallsAt(std::vector<double> traced, double time, Outlier outlier) {
  const double average = Average(traced, outlier);
  for (double& call : traced)
    call = average > 0 ? std::round(call * time / average * 1e9) / 1e9 : 0;
  return traced;
}

void AddTimes(const Evidence& evidence, const TimeEstimates& times, ObservationData& seen) {
  const auto keep = [&](const std::string& name, Estimate time) {
    if (time.low < time.high) seen.intervals[name] = {time.low, time.high};
  };
  GpuDetails& gpu = seen.gpu.value();
  const Outlier outlier = OutlierOf(evidence.samples);
  for (const auto& [name, time] : times.metrics) {
    const Metric metric(name);
    if (seen.absent.count(metric.name()) > 0) continue;
    keep(name, time);
    if (metric.selector()) {
      gpu.ranges[*metric.selector()] = Seconds(time.value);
      continue;
    }
    seen.values[name] = time.value;
    if (name == "gpu_time" || (seen.calls_are_processes && time.value > 0))
      seen.calls[name] =
          CallsAt(ValuesOf(metric.definition(), evidence.samples), time.value, outlier);
  }
  for (Work& line : gpu.breakdown) {
    const Estimate time = times.lines.at(line.key);
    const double scale = line.time > Seconds() ? time.value / line.time.count() : 1;
    line.time = Seconds(time.value);
    line.shortest *= scale;
    line.longest *= scale;
    if (line.key.kind == ActivityKind::kKernel && time.low < time.high)
      gpu.kernel_intervals[line.key.name] = {time.low, time.high};
  }
  SortByTime(gpu.breakdown);
  gpu.gaps = AverageGaps(evidence.samples);
  gpu.timeline = SpansOf(evidence.log.steps);
  StartAtZero(gpu.timeline);
  if (!IsSampled(evidence.origin)) return;
  const double traced = Average(TimesOf(evidence.samples), outlier);
  seen.values["trace_bias_pct"] = std::max(0.0, 100 * (traced / seen.values["gpu_time"] - 1));
  seen.values["sm_clock"] = InterquartileMean(evidence.sm_clocks);
}

// A test counts one call of each measurement in it, and should not gain that call's noise or bias.
Sample WithTimes(Sample call, const TimeEstimates& times) {
  call.gpu_time = Seconds(times.metrics.at("gpu_time").value);
  call.span_time = Seconds(times.metrics.at("span_time").value);
  call.host_time = Seconds(times.metrics.at("host_time").value);
  for (Work& work : call.work) work.time = Seconds(times.lines.at(work.key).value);
  for (auto& [name, range] : call.ranges) {
    if (const auto time = times.metrics.find("range_time[" + name + "]");
        time != times.metrics.end())
      range.busy = Seconds(time->second.value);
  }
  return call;
}

}  // namespace

Measurement Conclude(const Evidence& evidence, IdleProcesses idle) {
  std::vector<Message> messages = evidence.messages;
  for (const Message& found : FindObstacles(evidence, idle)) messages.push_back(found);
  const auto is_obstacle = [](const Message& one) {
    return one.severity == Message::Severity::kInvalid;
  };
  const auto obstacle = std::find_if(messages.begin(), messages.end(), is_obstacle);
  if (obstacle != messages.end() && obstacle->kind == MessageKind::kNoWork)
    return NotMeasured(Invalid(obstacle->text));

  Measurement measurement{{}, {}, evidence.samples.at(evidence.fullest), evidence.log};
  ObservationData& seen = measurement.seen;
  GpuDetails& gpu = seen.gpu.emplace(evidence.Details());
  seen.calls_are_processes = evidence.origin == Origin::kProgram;
  MarkUnknownMetrics(evidence, seen);
  AddCounts(evidence, seen);
  if (obstacle == messages.end()) {
    const TimeEstimates times = EstimateTimes(evidence);
    AddTimes(evidence, times, seen);
    measurement.fullest = WithTimes(std::move(measurement.fullest), times);
  } else {
    seen.why_untimed = obstacle->text;
    // Such a row passes on its counts, so nothing else would tell why it has no times.
    if (!IsSampled(evidence.origin) && DidWork(evidence.samples)) gpu.messages.push_back(*obstacle);
  }
  DeriveMetrics(seen);
  std::remove_copy_if(messages.begin(), messages.end(), std::back_inserter(gpu.messages),
                      is_obstacle);
  for (const Message& found : FindCaveats(evidence, seen)) gpu.messages.push_back(found);
  return measurement;
}

}  // namespace kernelgate::internal
