#include "counters/counter_passes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "counters/explanation.hpp"
#include "counters/kernel_ranges.hpp"

namespace kernelgate::internal {
namespace {

constexpr const char* kNotOneByOne =
    "It is read with one kernel running at a time, so it needs one stream, no graph and at most "
    "1000 launches. Measure such a part on its own, or use a .sum of the whole call.";

// Dependent launches overlap within one stream, but may not rely on that.
bool CanBeReadOneByOne(const std::vector<Sample>& samples) {
  return std::all_of(samples.begin(), samples.end(), [](const Sample& call) {
    return !call.has_several_streams && !call.HasGraphWork() && !call.in_other_context &&
           call.activities() <= 1000;
  });
}

bool HasKernels(const Sample& call) {
  return std::any_of(call.work.begin(), call.work.end(),
                     [](const Work& work) { return work.key.kind == ActivityKind::kKernel; });
}

template <typename Property>
bool InAnyCall(const std::vector<Sample>& samples, Property property) {
  return std::any_of(samples.begin(), samples.end(), std::mem_fn(property));
}

void RequireOneKindOfCall(const std::vector<Sample>& samples, const ObservationData& seen) {
  if (InAnyCall(samples, &Sample::in_other_context)) {
    throw NoCounters(
        "The body works in a green context, or on another device or context than the current one, "
        "where counters cannot see it. Measure each device's work on its own, in its usual "
        "context.");
  }
  for (const auto& count : seen.least) {
    if (count.first == "sync_count" || StartsWith(count.first, "alloc_")) continue;
    throw NoCounters(fmt::format(
        "{} varies from call to call, so the passes would not see the same work. Restore the "
        "body's state with {}.",
        count.first, OptionName("Reset")));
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
    if (from_added_code && InAnyCall(samples, &Sample::HasGraphWork))
      return "CUPTI cannot read it for kernels in a graph. Launch them directly.";
    if (!seen.why_untimed.empty() && !from_added_code && counter != kInstructions)
      return seen.why_untimed;
  }
  if (DependsOnDuration(counter) && !CanBeReadOneByOne(samples)) return kNotOneByOne;
  return std::nullopt;
}

// Which counters are read in which way.
struct Passes {
  std::set<std::string> of_call;
  // Around a whole call, the profiler also counts tens of microseconds in which the GPU is idle.
  std::set<std::string> of_kernels;
  std::set<std::string> of_each_kernel;  // For a [selector].
};

std::set<std::string> MetricsBehindAll(const std::set<std::string>& counters) {
  std::set<std::string> metrics;
  for (const std::string& counter : counters) {
    for (const std::string& metric : MetricsBehind(counter)) metrics.insert(metric);
  }
  return metrics;
}

Passes PlanPasses(const CounterRequest& request, const Chip& chip,
                  const std::vector<Sample>& samples, ObservationData& seen) {
  const bool one_by_one = CanBeReadOneByOne(samples);
  const bool has_several = samples.front().work.size() > 1 && HasKernels(samples.front());
  Passes passes;
  for (const std::string& counter : request.counters) {
    if (const std::optional<std::string> reason = WhyUnreadable(counter, chip, samples, seen)) {
      seen.absent[counter] = *reason;
      continue;
    }
    // An explanation then needs no passes over the whole call.
    const bool goes_with_kernels = one_by_one && HasKernels(samples.front()) &&
                                   CountersIn(NamedCounter::Group::kExplain).count(counter) > 0;
    const bool is_of_kernels = DependsOnDuration(counter) || goes_with_kernels;
    (is_of_kernels ? passes.of_kernels : passes.of_call).insert(counter);
    if (is_of_kernels || (has_several && one_by_one)) passes.of_each_kernel.insert(counter);
    if (has_several && !one_by_one) seen.absent[counter + "[*]"] = kNotOneByOne;
  }
  return passes;
}

void AddToRow(const std::set<std::string>& counters, const Values& metrics, ObservationData& seen) {
  for (const std::string& counter : counters) {
    try {
      if (metrics.empty()) throw Error("It is read for kernels, and none ran.");
      seen.values[counter] = CounterValue(counter, metrics);
    } catch (const Error& error) {
      seen.absent[counter] = error.what();
    }
  }
}

Values CountersOfKernel(const std::set<std::string>& counters, const Values& metrics) {
  Values values;
  for (const std::string& counter : counters) {
    try {
      if (metrics.count(MetricsBehind(counter).front()) > 0)
        values[counter] = CounterValue(counter, metrics);
    } catch (const Error&) {
      // This kernel does nothing that it counts.
    }
  }
  return values;
}

// The rest of an explanation stands without them.
void AddProfiles(CounterReader& reader, CallRunner& runner, const Evidence& evidence,
                 CountsByKernel& counts, GpuDetails& gpu) {
  try {
    KernelProfiles profiles = runner.ProfileKernels(reader, evidence.samples.front().gpu_time);
    for (auto& [kernel, read] : counts) read.code = std::move(profiles[kernel]);
  } catch (const NoCounters& obstacle) {
    gpu.messages.push_back(
        Say(MessageKind::kNoCounter, evidence.origin, {"source lines", obstacle.what()}));
  }
}

CountsByKernel Read(const CounterRequest& request, CounterReader& reader, CallRunner& runner,
                    const Evidence& evidence, ObservationData& seen) {
  const Chip& chip = reader.Describe(reader.CurrentChip());
  Passes passes = PlanPasses(request, chip, evidence.samples, seen);
  if (passes.of_call.empty() && passes.of_kernels.empty()) return {};
  RequireOneKindOfCall(evidence.samples, seen);
  if (const std::set<std::string> metrics = MetricsBehindAll(passes.of_call); !metrics.empty())
    AddToRow(passes.of_call, runner.Count(reader, {metrics.begin(), metrics.end()}), seen);
  if (passes.of_each_kernel.empty()) return {};

  std::set<std::string> metrics = MetricsBehindAll(passes.of_each_kernel);
  const bool explains = request.explain && passes.of_kernels.count("compute_pct") > 0;
  if (explains) metrics.merge(MetricsForExplaining(chip));

  const KernelRanges ranges = ReadKernelRanges(metrics, reader, runner, evidence);
  AddToRow(passes.of_kernels, Combined(ranges.all), seen);
  if (ranges.by_kernel.empty()) {
    for (const std::string& counter : passes.of_each_kernel) {
      seen.absent[counter + "[*]"] =
          "The kernels' counters cannot be told apart, as their order or grids vary, or the driver "
          "runs like kernels for copies. Measure the kernel on its own.";
    }
  }
  // What is read anyway shows later what moved.
  if (explains) {
    passes.of_each_kernel.insert(
        {kInstructions, "dram_bytes", "load_efficiency_pct", "store_efficiency_pct"});
  }
  CountsByKernel counts;
  for (const auto& [kernel, launches] : ranges.by_kernel) {
    const Values combined = Combined(launches);
    if (seen.gpu)
      seen.gpu->kernel_counters[kernel] = CountersOfKernel(passes.of_each_kernel, combined);
    if (const auto read = explains ? KernelCountsFrom(combined) : std::nullopt)
      counts[kernel] = *read;
  }
  if (!counts.empty() && seen.gpu) AddProfiles(reader, runner, evidence, counts, *seen.gpu);
  return counts;
}

}  // namespace

CountsByKernel AddHardwareCounters(CounterRequest request, Gpu& gpu, CallRunner& runner,
                                   const Evidence& evidence, ObservationData& seen) {
  std::set<std::string>& counters = request.counters;
  if (request.explain && seen.gpu && NeedsCountersToExplain(seen.gpu->breakdown))
    counters.merge(CountersIn(NamedCounter::Group::kExplain));
  CountsByKernel counts;
  try {
    if (!counters.empty()) counts = Read(request, gpu.counters(), runner, evidence, seen);
  } catch (const NoCounters& obstacle) {
    for (const std::string& counter : counters)
      seen.absent[seen.values.count(counter) > 0 ? counter + "[*]" : counter] = obstacle.what();
  }
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [counter, reason] : seen.absent) {
    if (counters.count(counter) > 0) by_reason[reason].push_back(counter);
  }
  for (const auto& [reason, names] : by_reason) {
    if (seen.gpu)
      seen.gpu->messages.push_back(Say(MessageKind::kNoCounter, evidence.origin,
                                       {fmt::to_string(fmt::join(names, ", ")), reason}));
  }
  return counts;
}

}  // namespace kernelgate::internal
