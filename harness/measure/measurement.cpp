#include "measure/measurement.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/host.hpp"
#include "base/option_names.hpp"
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
    seen.intervals.erase(name);
    seen.shadowed.insert(name);
  } else if (!is_ours) {
    seen.values[name] = value;
  }
}

void ChooseTime(const std::string& metric, ObservationData& seen) {
  seen.time_metric = metric.empty() ? "gpu_time" : Trim(metric);
  if (seen.gpu) seen.gpu->time_is_chosen = !metric.empty();
  if (seen.values.empty() || !seen.why_untimed.empty()) return;
  try {
    const Seconds time(Metric(seen.time_metric).ValueIn(seen));
    if (time <= Seconds()) {
      throw Error(fmt::format("{} is zero, so it cannot be the row's time. Choose another with {}.",
                              seen.time_metric, OptionName("Time")));
    }
    seen.times = {time, Seconds(Metric("host_time").ValueIn(seen))};
    if (seen.calls_are_processes) seen.calls["real_time"] = seen.calls["gpu_time"];
  } catch (const Error& error) {
    seen.why_untimed = error.what();
  }
}

}  // namespace

void Measurement::Apply(const Options::Values& options) {
  limits = ParseLimits(options.limits);
  ChooseTime(options.time_metric, seen);
  if (!seen.times) return;
  if (options.flops) seen.values["flops_per_second"] = *options.flops / seen.times->real.count();
  if (options.bytes) seen.values["bytes_per_second"] = *options.bytes / seen.times->real.count();
}

void Measurement::HoldAgainst(const std::string& name, Measurement rival,
                              const Options::Values& options) {
  if (!seen.times || !seen.gpu) return;
  if (rival.seen.failure) {
    seen.failure = Invalid(fmt::format("Versus '{}': {}", name, rival.seen.failure->message));
    return;
  }
  ChooseTime(options.time_metric, rival.seen);
  std::vector<Message>& messages = seen.gpu->messages;
  if (const std::optional<GpuDetails>& other = rival.seen.gpu) {
    for (const auto& [kind, severity, text] : other->messages)
      messages.push_back({kind, severity, fmt::format("Versus '{}': {}", name, text)});
    if (other->device.name != seen.gpu->device.name)
      messages.push_back(
          Say(MessageKind::kRivalElsewhere, seen.origin(), {name, other->device.name}));
  }
  if (const auto peak = rival.seen.values.find("peak_bytes"); peak != rival.seen.values.end())
    seen.values["versus_peak_bytes"] = peak->second;
  const Metric metric(TimeToCompare({&seen, &rival.seen}));
  seen.gpu->versus = {name, metric.text() != seen.time_metric ? metric.text() : ""};
  if (const std::optional<Reading> time =
          rival.seen.times ? metric.TryRead(rival.seen) : std::nullopt) {
    seen.values["versus_time"] = time->value;
    seen.intervals["versus_time"] = {time->low, time->high};
    seen.values["speedup"] = time->value / metric.ValueIn(seen);
    return;
  }
  messages.push_back(Say(MessageKind::kNoRivalTime, seen.origin(), {name, rival.seen.why_untimed}));
  seen.absent["versus_time"] = seen.absent["speedup"] = messages.back().text;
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
  seen.params = which.params;
  seen.label = which.label;
  seen.repetition = which.repetition;
  seen.repetitions = which.repetitions;
  seen.iterations = which.iterations;
  for (const auto& [name, value] : which.counters) {
    if (seen.times) AddOwnCounter(name, value, seen);  // It may be a rate, which needs a time.
  }
  DeriveMetrics(seen);
  for (const char* rate : {"bytes_per_second", "flops_per_second"}) {
    if (const std::optional<Message> over = FindRateOverPeak(rate, seen); over && seen.gpu)
      seen.gpu->messages.push_back(*over);
  }
  return Observation(std::move(seen));
}

}  // namespace kernelgate::internal
