#include "measure/counter_passes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::size_t kMostKernels = 1000;  // That are read one by one.

bool InAnyCall(const std::vector<Sample>& samples, bool Sample::*property) {
  return std::any_of(samples.begin(), samples.end(),
                     [&](const Sample& sample) { return sample.*property; });
}

void RequireOneKindOfCall(const std::vector<Sample>& samples, const ObservationData& seen) {
  if (InAnyCall(samples, &Sample::in_other_context)) {
    throw NoCounters(
        "The body works on another device or context than the one that was current, and counters "
        "see only that one. Measure each device's work on its own.");
  }
  for (const auto& count : seen.least) {
    if (count.first == "sync_count" || StartsWith(count.first, "alloc_")) continue;
    throw NoCounters(fmt::format(
        "{} varies from call to call, so the passes would not see the same work. Restore the "
        "body's state with Options::Reset.",
        count.first));
  }
}

std::optional<std::string> WhyUnreadable(const std::string& counter, const Chip& chip,
                                         const std::vector<Sample>& samples,
                                         const ObservationData& seen) {
  for (const std::string& metric : MetricsBehind(counter)) {
    if (const std::optional<std::string> missing = chip.WhyNotOffered(metric)) {
      if (metric == counter) throw Error(*missing);
      return fmt::format("The chip {} has no {}. Use another counter.", chip.name, metric);
    }
    // These come from code that CUPTI adds to kernels. It passes over graphs without a word.
    const bool from_added_code = Has(metric, "_sass_");
    if (from_added_code && InAnyCall(samples, &Sample::has_graph_kernels))
      return "CUPTI cannot read it for kernels in a graph. Launch them directly.";
    if (!seen.why_untimed.empty() && !from_added_code && counter != kInstructions)
      return seen.why_untimed;
  }
  const auto is_plain = [](const Sample& call) {
    return call.sequential && call.activities() <= kMostKernels;
  };
  if (DependsOnDuration(counter) && !std::all_of(samples.begin(), samples.end(), is_plain)) {
    return fmt::format(
        "It is read with one kernel running at a time, so it needs one stream, no graph and at "
        "most {} launches. Measure such a part on its own, or use a .sum.",
        kMostKernels);
  }
  return std::nullopt;
}

// Around a whole call, the profiler also counts tens of microseconds in which the GPU is idle.
void ReadEachKernel(const std::set<std::string>& metrics, CounterReader& reader, CallRunner& runner,
                    const Sample& call, Values& values, ObservationData& seen) {
  std::set<std::string> wanted = metrics;
  wanted.insert(kDuration);
  // The driver may do a copy or memset with several kernels.
  std::vector<Values> kernels =
      runner.CountEachKernel(reader, {wanted.begin(), wanted.end()}, 3 * call.activities() + 2);
  const auto launches =
      static_cast<std::size_t>(Metric("kernel_count").definition().OfLines(call.work));
  if (kernels.size() < launches)
    throw NoCounters("CUPTI left out some kernels. Stop any other profiler, and run again.");
  // The ranges of our own work come first. A copy or memset may add ranges of the body's.
  const std::size_t others = kernels.size() - launches;
  const std::size_t flushes = seen.cache() == CacheMode::kCold ? 1 : 0;
  const std::size_t ours = launches == call.activities() ? others : std::min(others, flushes);
  kernels.erase(kernels.begin(), kernels.begin() + static_cast<std::ptrdiff_t>(ours));
  for (const std::string& metric : metrics) {
    if (kernels.empty()) {
      seen.absent[metric] = "It is read for kernels, and none ran.";
    } else {
      values[metric] = OverKernels(metric, kernels);
    }
  }
}

void Read(const std::set<std::string>& counters, CounterReader& reader, CallRunner& runner,
          const std::vector<Sample>& samples, ObservationData& seen) {
  const Chip& chip = reader.Describe(reader.CurrentChip());
  std::set<std::string> of_call;
  std::set<std::string> of_kernels;
  for (const std::string& counter : counters) {
    if (seen.gpu && seen.why_untimed.empty() && DependsOnDuration(counter))
      seen.gpu->corrected.insert(counter);
    if (const std::optional<std::string> reason = WhyUnreadable(counter, chip, samples, seen)) {
      seen.absent[counter] = *reason;
    } else {
      for (const std::string& metric : MetricsBehind(counter))
        (DependsOnDuration(metric) ? of_kernels : of_call).insert(metric);
    }
  }
  if (of_call.empty() && of_kernels.empty()) return;
  RequireOneKindOfCall(samples, seen);
  Values values =
      of_call.empty() ? Values() : runner.Count(reader, {of_call.begin(), of_call.end()});
  if (!of_kernels.empty())
    ReadEachKernel(of_kernels, reader, runner, samples.front(), values, seen);
  for (const std::string& counter : counters) {
    try {
      if (seen.absent.count(counter) == 0) seen.values[counter] = CounterValue(counter, values);
    } catch (const Error& error) {
      seen.absent[counter] = error.what();
    }
  }
}

}  // namespace

void AddHardwareCounters(const std::set<std::string>& counters, Gpu& gpu, CallRunner& runner,
                         const std::vector<Sample>& samples, ObservationData& seen) {
  try {
    Read(counters, gpu.counters(), runner, samples, seen);
  } catch (const NoCounters& obstacle) {
    for (const std::string& counter : counters) {
      seen.absent[counter] = obstacle.what();
      if (seen.gpu) seen.gpu->corrected.erase(counter);  // No release could have read it.
    }
  }
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [counter, reason] : seen.absent) {
    if (counters.count(counter) > 0) by_reason[reason].push_back(counter);
  }
  for (const auto& [reason, names] : by_reason) {
    if (seen.gpu)
      seen.gpu->warnings.push_back(fmt::format("No {}: {}", fmt::join(names, ", "), reason));
  }
}

}  // namespace kernelgate::internal
