#include "measure/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

bool Differ(const Levels& levels, double share, double seconds) {
  return std::abs(levels.to - levels.from) > std::max(share * levels.from, seconds);
}

std::optional<std::string> ShapeWarning(const std::vector<double>& times) {
  // A drift matters from the size at which the regression gate would notice it.
  if (const std::optional<Levels> drift = FindDrift(times); drift && Differ(*drift, 0.02, 150e-9)) {
    return fmt::format(
        "gpu_time drifted from {} to {} during sampling. Let it settle with --gpu_warmup=1s, or "
        "restore the body's input with Options::Reset.",
        Format(Seconds(drift->from)), Format(Seconds(drift->to)));
  }
  // Some calls of any kernel that reads device memory take most of a microsecond longer.
  if (const std::optional<Levels> modes = FindTwoModes(times);
      modes && Differ(*modes, 0.02, 1e-6)) {
    return fmt::format(
        "gpu_time has two modes, {} and {}, so one number describes it poorly. If the body "
        "changes its own input, restore that with Options::Reset.",
        Format(Seconds(modes->from)), Format(Seconds(modes->to)));
  }
  const double time = MiddleMean(times);
  const double error = StandardError(times);
  if (error > std::max(0.01 * time, 50e-9)) {
    return fmt::format(
        "gpu_time is uncertain by {} after {}. Allow more with --gpu_max_time or --gpu_samples.",
        Format({100 * error / time, Unit::kPercent}, 2), CountOf(times.size(), "sample"));
  }
  return std::nullopt;
}

std::optional<std::string> ClockWarning(const Evidence& evidence) {
  const auto [lowest, highest] =
      std::minmax_element(evidence.sm_clocks.begin(), evidence.sm_clocks.end());
  if (!evidence.conditions.throttling.empty()) {
    return fmt::format(
        "The GPU was throttled ({}), with the SM clock down to {}. The time is one that it can "
        "sustain only after a warm-up such as --gpu_warmup=3s.",
        fmt::join(evidence.conditions.throttling, ", "), Format({*lowest, Unit::kHertz}));
  }
  if (*lowest < 0.97 * *highest) {
    return fmt::format(
        "The SM clock moved between {} and {} during sampling, as when throttling sets in. Let it "
        "settle with --gpu_warmup=3s.",
        Format({*lowest, Unit::kHertz}), Format({*highest, Unit::kHertz}));
  }
  return std::nullopt;
}

}  // namespace

std::string ExplainOtherProcesses(const Conditions& conditions) {
  if (conditions.shared_through_mps) {
    return "The GPU is shared through MPS, and other clients can slow kernels unseen. Times are "
           "invalid; counts still stand. Stop the other clients, or the MPS daemon.";
  }
  return fmt::format(
      "Another process (pid {}) holds the GPU. Times are invalid; counts still stand. Stop it, "
      "choose a free GPU, or set KERNELGATE_ALLOW_IDLE_PROCESSES=1 if it does no work.",
      fmt::join(conditions.other_processes, ", "));
}

std::string ExplainUnknownConditions(const Conditions& conditions) {
  return fmt::format("Other processes could not be looked up ({}). Check with nvidia-smi.",
                     conditions.unknown_because);
}

std::optional<std::string> CountWarning(const ObservationData& seen) {
  std::vector<std::string> ranges;
  for (const char* name : {"kernel_count", "memcpy_count", "memcpy_bytes", "memset_count",
                           "memset_bytes", "sync_count", "alloc_count"}) {
    if (seen.least.count(name) == 0) continue;
    const Unit unit = Metric(name).unit();
    ranges.push_back(fmt::format("{} from {} to {}", name, Format({seen.least.at(name), unit}, 7),
                                 Format({seen.values.at(name), unit}, 7)));
  }
  if (ranges.empty()) return std::nullopt;
  return fmt::format("The work varies from call to call: {}. Counters show the largest.{}",
                     fmt::join(ranges, ", "),
                     seen.sampling() == Sampling::kRepeated
                         ? " To repeat the same work, restore the body's state with Options::Reset."
                         : "");
}

void AddTimeWarnings(const Evidence& evidence, const std::vector<double>& times,
                     std::vector<std::string>& warnings) {
  if (evidence.sampling == Sampling::kRepeated) {
    for (const auto& warning : {ShapeWarning(times), ClockWarning(evidence)}) {
      if (warning) warnings.push_back(*warning);
    }
  }
  if (!evidence.conditions.unknown_because.empty())
    warnings.push_back(ExplainUnknownConditions(evidence.conditions));
}

}  // namespace kernelgate::internal
