#include "measure/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <optional>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

bool Differ(const Levels& levels, double share, double seconds) {
  return std::abs(levels.to - levels.from) > std::max(share * levels.from, seconds);
}

// The middle half leaves out calls that may be most of the time.
std::optional<std::string> HeavyCallWarning(const std::vector<double>& times, const char* advice) {
  const double typical = MiddleMean(times);
  const double mean =
      std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
  const double longest = Quantile(times, 1);
  if (mean < 1.25 * typical + 1e-6 || longest < 2 * typical) return std::nullopt;
  const auto heavy =
      std::count_if(times.begin(), times.end(), [&](double time) { return time >= 2 * typical; });
  return fmt::format(
      "{} of {} calls took up to {}, which the typical time leaves out: the mean is {}. To gate on "
      "that, {}.",
      heavy, times.size(), Format(Seconds(longest)), Format(Seconds(mean)), advice);
}

// The same for calls that are slow on the host alone.
std::optional<std::string> RareStallWarning(const std::vector<Sample>& samples,
                                            const char* advice) {
  std::vector<double> idle;
  idle.reserve(samples.size());
  for (const Sample& call : samples) idle.push_back((call.host_time - call.gpu_time).count());
  const double usual = MiddleMean(idle);
  const double typical = MiddleMean(TimesOf(samples, &Sample::host_time));
  std::vector<double> stalls;
  for (const double time : idle) {
    if (time - usual > typical) stalls.push_back(time - usual);
  }
  // The system may hold up any one call, so the longest stall counts only as the next one.
  if (stalls.size() < 2) return std::nullopt;
  std::sort(stalls.begin(), stalls.end(), std::greater());
  stalls[0] = stalls[1];
  const double added =
      std::accumulate(stalls.begin(), stalls.end(), 0.0) / static_cast<double>(samples.size());
  if (added < std::max(0.25 * typical, 20e-6)) return std::nullopt;
  return fmt::format(
      "{} of {} calls stalled on the host, which the typical time leaves out: that adds at least "
      "{} to the mean host_time. If the code does that and not a busy machine, {}.",
      stalls.size(), samples.size(), Format(Seconds(added)), advice);
}

std::optional<std::string> FirstCallWarning(const Evidence& evidence) {
  // A first call also finds caches cold, and may set things up.
  const Seconds longest(Quantile(TimesOf(evidence.samples), 1));
  if (evidence.has_reset || evidence.first_call < 3 * longest + Seconds(20e-6)) return std::nullopt;
  return fmt::format(
      "The first call took {} on the GPU, far longer than any later one. If the body works on its "
      "own output, restore its input with Options::Reset.",
      Format(evidence.first_call));
}

std::optional<std::string> LaunchBoundNote(const std::vector<Sample>& samples) {
  constexpr std::uint64_t kMany = 10;
  constexpr Seconds kSlowestLaunch(20e-6);
  const auto is_bound = [&](const Sample& call) {
    return call.activities() >= kMany && call.waits == 0 && call.gpu_time < 0.7 * call.span_time &&
           call.idle.queueing > 0.8 * call.idle.accounted &&
           call.span_time < kSlowestLaunch * call.activities();
  };
  if (2 * static_cast<std::size_t>(std::count_if(samples.begin(), samples.end(), is_bound)) <=
      samples.size())
    return std::nullopt;
  return fmt::format(
      "This body is bound by launching: the GPU waits for the host through most of its span of {}, "
      "so overlap between kernels cannot show. Capture it in a graph to see the GPU's own pace.",
      Format(Seconds(MiddleMean(TimesOf(samples, &Sample::span_time)))));
}

std::optional<std::string> ShapeWarning(const std::vector<double>& times,
                                        const Evidence& evidence) {
  const char* const advice =
      evidence.has_reset ? ""
                         : " If the body changes its own input, restore that with Options::Reset.";
  // A drift matters from the size at which the regression gate would notice it.
  if (const std::optional<Levels> drift = FindDrift(times); drift && Differ(*drift, 0.02, 150e-9)) {
    return fmt::format(
        "gpu_time drifted from {} to {} during sampling. Let it settle with --gpu_warmup=1s.{}",
        Format(Seconds(drift->from)), Format(Seconds(drift->to)), advice);
  }
  // Closer modes come from the hardware, such as the refresh of memory, and move the time too
  // little to matter.
  if (const std::optional<Levels> modes = FindTwoModes(times);
      modes && Differ(*modes, 0.1, 1.5e-6)) {
    return fmt::format("gpu_time has two modes, {} and {}, so one number describes it poorly.{}",
                       Format(Seconds(modes->from)), Format(Seconds(modes->to)), advice);
  }
  const double time = MiddleMean(times);
  const double error = StandardError(times);
  const Precision wanted = evidence.precision;
  if (wanted.Effort() > 1 ? !wanted.IsMetBy(times)
                          : error > std::max(std::max(0.01, wanted.share()) * time, 50e-9)) {
    return fmt::format(
        "gpu_time is uncertain by {} after {}. Allow more with --gpu_max_time or --gpu_samples.",
        Format({100 * error / time, Unit::kPercent}, 2), CountOf(times.size(), "sample"));
  }
  return std::nullopt;
}

std::optional<std::string> ClockWarning(const Evidence& evidence) {
  const auto [lowest, highest] =
      std::minmax_element(evidence.sm_clocks.begin(), evidence.sm_clocks.end());
  // The driver still reports the throttling of earlier work for a while after the clock has
  // recovered.
  const bool at_full_clock =
      evidence.gpu.peak_hertz > 0 && *lowest >= 0.97 * evidence.gpu.peak_hertz;
  if (!evidence.conditions.throttling.empty() && !at_full_clock) {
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

std::optional<std::string> CountWarning(const ObservationData& seen, bool has_reset) {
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
                     seen.sampling() == Sampling::kRepeated && !has_reset
                         ? " To repeat the same work, restore the body's state with Options::Reset."
                         : "");
}

void AddTimeWarnings(const Evidence& evidence, const std::vector<Sample>& samples,
                     GpuDetails& gpu) {
  const std::vector<double> times = TimesOf(samples);
  if (evidence.sampling == Sampling::kRepeated || evidence.is_range) {
    const char* const advice = evidence.is_range ? "give --ranges one that holds a whole cycle"
                                                 : "put a whole cycle of calls in the body";
    for (const auto& warning :
         {HeavyCallWarning(times, advice), RareStallWarning(samples, advice)}) {
      if (warning) gpu.warnings.push_back(*warning);
    }
  }
  if (evidence.sampling == Sampling::kRepeated) {
    for (const auto& warning :
         {FirstCallWarning(evidence), ShapeWarning(times, evidence), ClockWarning(evidence)}) {
      if (warning) gpu.warnings.push_back(*warning);
    }
    if (const std::optional<std::string> note = LaunchBoundNote(samples))
      gpu.notes.push_back(*note);
    const Seconds doubt = gpu.bias ? gpu.bias->gpu_time : Seconds();
    if (doubt.count() > 0.02 * MiddleMean(times))
      gpu.notes.push_back(
          fmt::format("Without tracing, gpu_time may be up to {} shorter.", Format(doubt)));
    const Seconds overlap = gpu.bias ? gpu.bias->chance_overlap : Seconds();
    if (overlap.count() > 0.02 * MiddleMean(times)) {
      gpu.notes.push_back(
          fmt::format("Tracing holds up each new thread, so their work may overlap less without "
                      "it, and gpu_time "
                      "be up to {} longer. Start the threads outside the body.",
                      Format(overlap)));
    }
  }
  if (!evidence.conditions.unknown_because.empty())
    gpu.warnings.push_back(ExplainUnknownConditions(evidence.conditions));
}

std::vector<std::string> SetUpWarnings(const Versions& versions) {
  std::vector<std::string> warnings;
  const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  if (blocking != nullptr && std::strtol(blocking, nullptr, 10) != 0) {
    warnings.emplace_back(
        "CUDA_LAUNCH_BLOCKING is set, so each launch waits for its kernel and nothing overlaps. "
        "Unset it.");
  }
  if (versions.cupti == "130000") {
    warnings.emplace_back(
        "This is the first release of CUPTI 13.0, which can hang or crash when tracing stops. "
        "Install CUDA 13.0 Update 1 or later.");
  }
  return warnings;
}

}  // namespace kernelgate::internal
