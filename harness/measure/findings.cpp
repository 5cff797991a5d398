#include "measure/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/hidden_work.hpp"
#include "result/metrics.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

std::string Time(double seconds) { return Format(Seconds(seconds)); }
std::string Hertz(double hertz) { return Format({hertz, Unit::kHertz}); }

Message ExplainDeviceLaunch(const Evidence& evidence) {
  const auto call = std::find_if(evidence.samples.begin(), evidence.samples.end(),
                                 [](const Sample& one) { return !one.launcher.empty(); });
  return Say(MessageKind::kDeviceLaunch, evidence.origin,
             {call != evidence.samples.end() ? DisplayName(call->launcher) : "A kernel"});
}

// The second longest call is compared, as one outlier is in no time.
std::optional<Message> FindCallsThatDiffer(const Evidence& evidence) {
  const std::vector<double> on_host = IsSampled(evidence.origin)
                                          ? evidence.untraced.host_times
                                          : TimesOf(evidence.samples, &Sample::host_time);
  for (const auto& [metric, times, least_gap] :
       {std::tuple("gpu_time", TimesOf(evidence.samples), 5e-6),
        std::tuple("host_time", on_host, 200e-6)}) {
    if (times.size() < 3) continue;
    const double shortest = Quantile(times, 0);
    const double longest = Quantile(times, 1 - 1.0 / static_cast<double>(times.size() - 1));
    if (longest > 1.5 * shortest + least_gap)
      return Say(MessageKind::kCallsDiffer, evidence.origin,
                 {metric, Time(shortest), Time(longest)});
  }
  return std::nullopt;
}

std::optional<Message> FindOutlier(const Evidence& evidence) {
  const std::vector<double> times = TimesOf(evidence.samples);
  const double with_it = Average(times, Outlier::kCounted);
  if (with_it <= 1.05 * Average(times, OutlierOf(evidence.samples)) + 1e-6) return std::nullopt;
  return Say(MessageKind::kOutlier, evidence.origin, {Time(Quantile(times, 1))});
}

std::optional<Message> FindCountsThatVary(Origin origin, const ObservationData& seen) {
  std::vector<std::string> ranges;
  for (const char* name : {"kernel_count", "memcpy_count", "memcpy_bytes", "memset_count",
                           "memset_bytes", "sync_count", "alloc_count"}) {
    if (seen.least.count(name) == 0) continue;
    const Unit unit = Metric(name).unit();
    ranges.push_back(fmt::format("{} from {} to {}", name, Format({seen.least.at(name), unit}, 7),
                                 Format({seen.values.at(name), unit}, 7)));
  }
  if (ranges.empty()) return std::nullopt;
  return Say(MessageKind::kCountsVary, origin, {fmt::to_string(fmt::join(ranges, ", "))});
}

std::optional<Message> FindHeavyFirstCall(const Evidence& evidence) {
  // A first call also finds caches cold, and may set things up.
  const Seconds longest(Quantile(TimesOf(evidence.samples), 1));
  if (evidence.first_call < 3 * longest + 20us) return std::nullopt;
  return Say(MessageKind::kFirstCall, evidence.origin, {Format(evidence.first_call)});
}

// A smaller drift is within the interval.
std::optional<Message> FindLargeDrift(const Evidence& evidence) {
  const std::optional<Levels> drift = FindDrift(TimesOf(evidence.samples));
  if (!drift || std::abs(drift->to - drift->from) <= std::max(0.05 * drift->from, 1.5e-6))
    return std::nullopt;
  return Say(MessageKind::kDrift, evidence.origin, {Time(drift->from), Time(drift->to)});
}

std::optional<Message> FindThrottling(const Evidence& evidence) {
  constexpr double kFullClock = 0.97;
  if (evidence.is_sustained) return std::nullopt;
  const double lowest = Quantile(evidence.sm_clocks, 0);
  const double highest = Quantile(evidence.sm_clocks, 1);
  // The driver still reports earlier throttling for a while after the clock has recovered.
  const double peak = evidence.gpu.peak_hertz;
  if (!evidence.conditions.throttling.empty() && (peak <= 0 || lowest < kFullClock * peak)) {
    return Say(MessageKind::kThrottled, evidence.origin,
               {fmt::to_string(fmt::join(evidence.conditions.throttling, ", ")), Hertz(lowest)});
  }
  if (lowest >= kFullClock * highest) return std::nullopt;
  return Say(MessageKind::kClockMoved, evidence.origin, {Hertz(lowest), Hertz(highest)});
}

// The gaps between the nodes of a graph are the GPU's own.
std::optional<Message> FindHostBound(const Evidence& evidence, const ObservationData& seen) {
  if (!IsMostlyIdle(seen) || evidence.samples.back().is_one_graph) return std::nullopt;
  return Say(MessageKind::kHostBound, evidence.origin,
             {Time(seen.values.at("gpu_time")), Time(seen.values.at("span_time"))});
}

}  // namespace

std::vector<Message> FindSetUpProblems(const Versions& versions, Origin origin) {
  std::vector<Message> found;
  const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  if (blocking != nullptr && std::strtol(blocking, nullptr, 10) != 0)
    found.push_back(Say(MessageKind::kLaunchBlocking, origin));
  if (versions.cupti == "130000") found.push_back(Say(MessageKind::kEarlyCupti, origin));
  return found;
}

std::optional<Message> FindOtherProcesses(const Conditions& conditions, IdleProcesses idle,
                                          Origin origin) {
  const std::string ids = fmt::to_string(fmt::join(conditions.other_processes, ", "));
  if (conditions.pause > 200us) {
    return Say(MessageKind::kInterrupted, origin,
               {ids.empty() ? "" : " (pid " + ids + ")", Format(conditions.pause)});
  }
  if (conditions.shared_through_mps) return Say(MessageKind::kSharedThroughMps, origin);
  if (ids.empty() || idle == IdleProcesses::kAllow) return std::nullopt;
  return Say(MessageKind::kOtherProcess, origin, {ids});
}

std::vector<Message> FindObstacles(const Evidence& evidence, IdleProcesses idle) {
  const Origin origin = evidence.origin;
  const std::vector<Sample>& calls = evidence.samples;
  if (!DidWork(calls))
    return {Say(IsSampled(origin) ? MessageKind::kNoWork : MessageKind::kNothingToTime, origin)};
  std::vector<Message> found = FindSetUpProblems(evidence.versions, origin);
  if (const auto others = FindOtherProcesses(evidence.conditions, idle, origin))
    found.push_back(*others);
  if (AnyHas(calls, Trait::kDeviceLaunch)) found.push_back(ExplainDeviceLaunch(evidence));
  for (const auto& [trait, kind] :
       {std::pair(Trait::kPrefetch, MessageKind::kPrefetch),
        std::pair(Trait::kTurnsOnGpu, MessageKind::kTurnsOnGpu),
        std::pair(Trait::kUnsteadyClock, MessageKind::kUnsteadyClock)}) {
    if (AnyHas(calls, trait)) found.push_back(Say(kind, origin));
  }
  if (Quantile(TimesOf(calls), 0.5) == 0) found.push_back(Say(MessageKind::kMostlyNoWork, origin));
  if (const std::optional<Seconds> hidden = FindHiddenWork(evidence))
    found.push_back(Say(MessageKind::kHiddenWork, origin, {Format(*hidden)}));
  return found;
}

std::vector<Message> FindCaveats(const Evidence& evidence, const ObservationData& seen) {
  const Origin origin = evidence.origin;
  std::vector<Message> found;
  const auto add = [&](const std::optional<Message>& message) {
    if (message) found.push_back(*message);
  };
  add(FindCountsThatVary(origin, seen));
  if (!seen.why_untimed.empty()) return found;
  if (origin != Origin::kProgram) add(FindCallsThatDiffer(evidence));
  add(FindOutlier(evidence));
  if (!evidence.conditions.unknown_because.empty())
    add(Say(MessageKind::kProcessesUnknown, origin, {evidence.conditions.unknown_because}));
  if (!IsSampled(origin)) return found;
  add(FindHeavyFirstCall(evidence));
  add(FindLargeDrift(evidence));
  add(FindThrottling(evidence));
  add(FindHostBound(evidence, seen));
  if (EmptiesPool(evidence.samples)) add(Say(MessageKind::kPoolEmptied, origin));
  return found;
}

void MarkUnknownMetrics(const Evidence& evidence, ObservationData& seen) {
  constexpr const char* kRanAsKernels =
      "In a conditional graph node the driver does copies and memsets with kernels of its own, "
      "whose records have no size or direction. Limit memcpy_count and memset_count instead.";
  std::set<Trait> traits;
  for (const Sample& call : evidence.samples) traits.insert(call.traits.begin(), call.traits.end());
  for (const MetricDefinition& metric : MetricTable()) {
    for (const Trait trait : metric.hidden_by) {
      if (traits.count(trait) == 0) continue;
      seen.absent.try_emplace(metric.name, trait == Trait::kDeviceLaunch
                                               ? ExplainDeviceLaunch(evidence).text
                                               : kRanAsKernels);
    }
  }
  if (!std::all_of(evidence.samples.begin(), evidence.samples.end(),
                   std::mem_fn(&Sample::ranges_known))) {
    seen.absent["range_time"] =
        "Conditional graphs or batched copies were launched in several NVTX ranges, and their "
        "work cannot be told apart. Measure each range's work on its own.";
  }
}

}  // namespace kernelgate::internal
