#include "measure/traits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "result/metrics.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

std::string Explain(Trait trait, const std::vector<Sample>& samples) {
  if (trait == Trait::kUnsteadyClock) {
    return "The system clock was set or slewed meanwhile, which stretches the GPU's timestamps. "
           "Times are invalid; counts still stand. Run it again once the clock has settled.";
  }
  if (trait == Trait::kTurnsOnGpu) {
    return "Several of the program's processes worked on one GPU at once, so each one's kernels "
           "include the others' turns. Times are invalid; counts still stand. Give each process a "
           "GPU of its own.";
  }
  if (trait == Trait::kPrefetch) {
    return "It prefetches managed memory, and kernelgate has no record of that work. Times are "
           "invalid; counts still stand. Prefetch outside the body, as in Options::Reset.";
  }
  if (trait == Trait::kDeviceLaunch) {
    const auto call = std::find_if(samples.begin(), samples.end(),
                                   [](const Sample& one) { return !one.launcher.empty(); });
    return fmt::format(
        "{} can launch kernels or graphs from the device, and CUPTI does not record those. Times "
        "and counts of GPU work are unknown. Launch that work from the host to measure it.",
        call != samples.end() ? DisplayName(call->launcher) : "A kernel");
  }
  return "In a conditional graph node the driver does copies and memsets with kernels of its own, "
         "whose records have no size or direction. Limit memcpy_count and memset_count instead.";
}

}  // namespace

std::optional<std::string> WhyTraitsHideTimes(const std::vector<Sample>& samples) {
  for (const Trait trait :
       {Trait::kDeviceLaunch, Trait::kPrefetch, Trait::kTurnsOnGpu, Trait::kUnsteadyClock}) {
    if (AnyHas(samples, trait)) return Explain(trait, samples);
  }
  return std::nullopt;
}

void ApplyTraits(const std::vector<Sample>& samples, ObservationData& seen) {
  std::set<Trait> traits;
  for (const Sample& sample : samples) traits.insert(sample.traits.begin(), sample.traits.end());
  for (const MetricDefinition& metric : MetricTable()) {
    for (const Trait trait : metric.hidden_by) {
      if (traits.count(trait) > 0) seen.absent.try_emplace(metric.name, Explain(trait, samples));
    }
  }
}

}  // namespace kernelgate::internal
