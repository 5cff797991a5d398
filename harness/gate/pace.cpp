#include "gate/pace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

// The new cost of a launch over the old; 1 where a side does not know it. Builds that ran in turns
// met the same load, so there a difference is noise or the new code's own doing.
double HostSlowness(const Sides& sides) {
  const Seconds before = sides.before.LaunchCost();
  const Seconds after = sides.after.LaunchCost();
  return !sides.ran_in_turns && before > Seconds() && after > Seconds() ? after / before : 1;
}

}  // namespace

Pace PaceOfGpu(const Sides& sides) {
  static const Metric clock("sm_clock");
  const std::vector<double> before = sides.before.PerProcess(clock);
  const std::vector<double> after = sides.after.PerProcess(clock);
  if (before.empty() || after.empty() || Quantile(before, 0.5) <= 0 || Quantile(after, 0.5) <= 0)
    return {};
  const double ratio = Quantile(before, 0.5) / Quantile(after, 0.5);
  return {ratio, fmt::format("the SM clock is {} {}", InPercent(std::abs(1 / ratio - 1)),
                             ratio > 1 ? "lower" : "higher")};
}

Pace PaceOfBoth(const Sides& sides) {
  const double idle = IdleShare(sides.old_run);
  const Pace gpu = PaceOfGpu(sides);
  const double by_gpu = (1 - idle) * (gpu.ratio - 1);
  const double slower = HostSlowness(sides) - 1;
  const double by_host = idle * slower;
  const double ratio = 1 + by_gpu + by_host;
  if (std::abs(by_gpu) > std::abs(by_host)) return {ratio, gpu.excuse};
  return {ratio, fmt::format("a launch costs the host {} {}", InPercent(std::abs(slower)),
                             slower > 0 ? "more" : "less")};
}

std::optional<std::string> WhyHostsDiffer(const Sides& sides) {
  constexpr double kOtherPace = 1.3;  // Full load slows launches by a factor of about 1.6.
  if (!sides.new_run.gpu) return "the file does not tell its host. Use one that --gpu_out wrote";
  if (!sides.old_run.gpu) return "the baseline does not tell its host. Update it";
  if (sides.old_run.gpu->host.kind.empty()) return std::nullopt;
  if (sides.old_run.gpu->host.kind != sides.new_run.gpu->host.kind) {
    return fmt::format("the baseline's host was {}, and this one is {}. Use --against",
                       sides.old_run.gpu->host.kind, sides.new_run.gpu->host.kind);
  }
  const auto ran_first = [](const Judged* run) {
    return (*run)->gpu && (*run)->gpu->host.ran_first;
  };
  const std::vector<const Judged*>& runs = sides.after.observations;
  if (IsTracedPart(sides.new_run.origin()) && !sides.old_run.gpu->host.ran_first &&
      std::all_of(runs.begin(), runs.end(), ran_first))
    return "it now runs first, and so pays for what is loaded on first use. Use the same filter";
  const double slowness = HostSlowness(sides);
  if (slowness < kOtherPace && slowness > 1 / kOtherPace) return std::nullopt;
  return fmt::format("a launch cost the host {}. Use an idle machine, or --against",
                     DescribeMove({sides.after.LaunchCost().count(), Unit::kSeconds},
                                  sides.before.LaunchCost().count()));
}

bool IncludesTheHost(const std::string& metric) {
  return metric == "host_time" || metric == "span_time";
}

double IdleShare(const ObservationData& run) {
  static const Metric gpu_time("gpu_time");
  const std::optional<Reading> busy = gpu_time.TryRead(run);
  return busy && run.times ? std::max(0.0, 1 - busy->value / run.times->cpu.count()) : 1;
}

}  // namespace kernelgate::internal
