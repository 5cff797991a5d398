#include "measure/measurement.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/host.hpp"
#include "base/text.hpp"
#include "result/peaks.hpp"

namespace kernelgate::internal {
namespace {

void AddOwnCounter(const std::string& name, double value, ObservationData& seen) {
  const Metric named = Metric::Named(name);
  const MetricDefinition& metric = named.definition();
  const bool is_ours = seen.values.count(name) + seen.absent.count(name) > 0;
  // Others are there only if the body's options ask for them by name.
  const bool comes_unasked = metric.derive || metric.kind == Metric::Kind::kHardware;
  if (metric.yields_to_own_counter && seen.gpu && (comes_unasked || !is_ours)) {
    seen.values[name] = value;
    seen.absent.erase(name);
    seen.shadowed.insert(name);
  } else if (!is_ours) {
    seen.values[name] = value;
  }
}

}  // namespace

void Measurement::ChooseTime(const std::string& metric) {
  seen.time_metric = Trim(metric);
  if (!HasCounts() || !seen.why_untimed.empty()) return;
  try {
    const Seconds time(Metric(metric).ValueIn(seen));
    if (time <= Seconds()) {
      throw Error(metric +
                  " is zero, so it cannot be the row's time. Choose another with Options::Time.");
    }
    seen.times = {time, Seconds(Metric("host_time").ValueIn(seen))};
    if (seen.calls_are_processes) seen.calls["real_time"] = seen.calls["gpu_time"];
  } catch (const Error& error) {
    seen.why_untimed = error.what();
  }
}

void Measurement::AddRates(const Options::Values& options) {
  if (!seen.times) return;
  if (options.flops) seen.values["flops_per_second"] = *options.flops / seen.times->real.count();
  if (options.bytes) seen.values["bytes_per_second"] = *options.bytes / seen.times->real.count();
}

void Measurement::HoldAgainst(const std::string& name, Measurement rival) {
  if (!seen.times || !seen.gpu) return;
  if (rival.seen.failure) {
    seen.failure = Invalid(fmt::format("Versus '{}': {}", name, rival.seen.failure->message));
    return;
  }
  rival.ChooseTime(seen.time_metric);
  if (const std::optional<GpuDetails>& other = rival.seen.gpu) {
    for (const std::string& warning : other->warnings)
      seen.gpu->warnings.push_back(fmt::format("Versus '{}': {}", name, warning));
    if (other->device.name != seen.gpu->device.name)
      seen.gpu->warnings.push_back(fmt::format("Versus '{}' ran on {}.", name, other->device.name));
  }
  const std::optional<Reading> time = Metric("real_time").TryRead(rival.seen);
  seen.gpu->versus = {name, Seconds(time ? time->value - time->truth.low : 0)};
  if (time) {
    seen.values["versus_time"] = time->value;
    seen.values["speedup"] = time->value / seen.times->real.count();
    return;
  }
  const std::string why = fmt::format("Versus '{}' has no time: {}", name, rival.seen.why_untimed);
  seen.absent["versus_time"] = seen.absent["speedup"] = why;
  seen.gpu->warnings.push_back(why);
}

Measurement NotMeasured(const Failure& failure) {
  Measurement measurement;
  measurement.seen.failure = failure;
  return measurement;
}

Observation Observe(ObservationData seen, const Case& which) {
  if (seen.executable.empty()) seen.executable = ProgramName();
  seen.name = which.name;
  seen.parent = which.parent;
  seen.label = which.label;
  seen.repetition = which.repetition;
  seen.repetitions = which.repetitions;
  seen.iterations = which.iterations;
  for (const auto& [name, value] : which.counters) {
    if (seen.times) AddOwnCounter(name, value, seen);  // It may be a rate, which needs a time.
  }
  DeriveMetrics(seen);
  for (const char* rate : {"bytes_per_second", "flops_per_second"}) {
    if (const std::optional<OverPeak> over = FindRateOverPeak(rate, seen); over && seen.gpu)
      (over->is_doubted ? seen.gpu->warnings : seen.gpu->notes).push_back(over->text);
  }
  return Observation(std::move(seen));
}

}  // namespace kernelgate::internal
