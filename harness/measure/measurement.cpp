#include "measure/measurement.hpp"

#include <cerrno>
#include <utility>

#include "base/text.hpp"

namespace kernelgate::internal {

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

Measurement NotMeasured(const Failure& failure) {
  Measurement measurement;
  measurement.seen.failure = failure;
  return measurement;
}

Observation Observe(ObservationData seen, const Case& which) {
  if (seen.executable.empty()) seen.executable = program_invocation_short_name;
  seen.name = which.name;
  seen.parent = which.parent;
  seen.label = which.label;
  seen.repetition = which.repetition;
  seen.repetitions = which.repetitions;
  seen.iterations = which.iterations;
  for (const auto& counter : which.counters) {
    // It may be a rate, which means nothing without a time. Nor can it stand in for a lost metric.
    if (seen.times && seen.absent.count(counter.first) == 0) seen.values.insert(counter);
  }
  DeriveMetrics(seen);
  return Observation(std::move(seen));
}

}  // namespace kernelgate::internal
