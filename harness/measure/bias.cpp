#include "measure/bias.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

// The two ways of timing disagree by up to this much on work that tracing does not slow.
constexpr Seconds kKernelResolution = 150ns;
constexpr Seconds kWholeCallResolution = 1us;

constexpr double kWorthMentioningPct = 1;

// The standard error of `values`, or that of `like` scaled to their number if that is larger:
// a long body is checked with too few calls to show their own spread.
double ErrorOf(const std::vector<double>& values, const std::vector<double>& like) {
  constexpr std::size_t kEnough = 8;
  if (values.size() >= kEnough) return StandardError(values);
  const double ratio = static_cast<double>(like.size()) / static_cast<double>(values.size());
  return std::max(StandardError(values), StandardError(like) * std::sqrt(ratio));
}

// The part of a difference that is neither resolution nor chance. It fades in between two and
// four standard errors.
double Excess(double difference, double error, Seconds resolution) {
  const double excess = std::max(0.0, difference - resolution.count());
  return error > 0 ? excess * std::clamp(difference / error / 2 - 1, 0.0, 1.0) : excess;
}

double Typical(const std::vector<Sample>& samples, Seconds Sample::*time) {
  return MiddleMean(TimesOf(samples, time));
}

std::map<std::string_view, std::vector<double>> TimesPerLaunch(const std::vector<Sample>& samples) {
  std::map<std::string_view, std::vector<double>> times;
  for (const Sample& sample : samples) {
    for (const Work& work : sample.work) {
      if (work.key.kind != ActivityKind::kKernel) continue;
      times[work.key.name].push_back(work.time.count() / static_cast<double>(work.count));
    }
  }
  return times;
}

// For each kernel that tracing slows, its true time over its traced time.
std::map<std::string_view, double> KernelScales(const Evidence& evidence) {
  std::map<std::string_view, double> scales;
  const auto serialised = TimesPerLaunch(evidence.serialised);
  for (const auto& [name, traced] :
       TimesPerLaunch(evidence.checked.empty() ? evidence.samples : evidence.checked)) {
    const auto found = serialised.find(name);
    if (found == serialised.end()) continue;
    const double traced_time = MiddleMean(traced);
    const double true_time =
        MiddleMean(found->second) - evidence.calibration.serialised_overhead.count();
    const double error = std::hypot(StandardError(traced), ErrorOf(found->second, traced));
    const double bias = Excess(traced_time - true_time, error, kKernelResolution);
    if (bias > 0 && true_time > 0) scales[name] = 1 - bias / traced_time;
  }
  return scales;
}

// Shortens one elapsed time of each sample by up to `most`, but not below the sample's `floor`.
void Shorten(std::vector<Sample>& samples, Seconds Sample::*time, double wanted, double most,
             Seconds Sample::*floor) {
  const Seconds cut(std::clamp(wanted, 0.0, most));
  for (Sample& sample : samples) sample.*time = std::max(sample.*time - cut, sample.*floor);
}

std::string Percent(double value) { return Format({value, Unit::kPercent}, 2); }

double UseSerialised(const Evidence& evidence, std::vector<Sample>& samples, GpuDetails& gpu) {
  const std::map<std::string_view, double> scales = KernelScales(evidence);
  if (scales.empty()) return 0;
  const double traced = Typical(samples, &Sample::gpu_time);
  for (Sample& sample : samples) {
    for (Work& work : sample.work) {
      const auto scale = scales.find(work.key.name);
      if (work.key.kind != ActivityKind::kKernel || scale == scales.end()) continue;
      sample.gpu_time -= work.time * (1 - scale->second);
      work.time *= scale->second;
      work.shortest *= scale->second;
      work.longest *= scale->second;
    }
    for (auto& [name, range] : sample.ranges) {
      for (auto& [kernel, time] : range.kernels) {
        const auto scale = scales.find(kernel);
        if (scale == scales.end()) continue;
        range.busy -= time * (1 - scale->second);
        time *= scale->second;
      }
    }
  }
  const double removed = std::max(0.0, traced - Typical(samples, &Sample::gpu_time));

  // A call that waits for the host does not end sooner when its kernels do; the serialised calls
  // show by how much this one does.
  const auto gain = [&](Seconds Sample::*time) {
    return Typical(samples, time) - Typical(evidence.serialised, time) +
           evidence.calibration.serialised_overhead.count();
  };
  Shorten(samples, &Sample::span_time, gain(&Sample::span_time), removed, &Sample::gpu_time);
  Shorten(samples, &Sample::host_time, gain(&Sample::host_time), removed, &Sample::span_time);

  const double bias_pct = 100 * removed / (traced - removed);
  if (bias_pct >= kWorthMentioningPct) {
    gpu.notes.push_back(
        fmt::format("Tracing slows this work by {}; the times are corrected from serialised calls.",
                    Percent(bias_pct)));
  }
  return bias_pct;
}

double UseWholeCalls(const Evidence& evidence, std::vector<Sample>& samples, GpuDetails& gpu) {
  // Tracing also widens the gap after each activity, which is no part of any kernel's time.
  constexpr Seconds kWidestGap = 2us;
  constexpr double kLargestShare = 0.9;

  const std::vector<double> spans = TimesOf(samples, &Sample::span_time);
  const double untraced = MiddleMean(evidence.whole_call_untraced);
  const double error = std::hypot(ErrorOf(evidence.whole_call_traced, spans),
                                  ErrorOf(evidence.whole_call_untraced, spans));
  const double slowdown =
      Excess(MiddleMean(evidence.whole_call_traced) - untraced, error, kWholeCallResolution);

  const double busy = Typical(samples, &Sample::gpu_time);
  const double span = MiddleMean(spans);
  double activities = 0;
  for (const Work& work : samples.front().work) activities += static_cast<double>(work.count);
  const double gaps = std::clamp(span - busy, 0.0, activities * kWidestGap.count());

  // Neither the busy time nor the span can be longer than the whole untraced call.
  const double bound = untraced - evidence.calibration.whole_call_overhead.count();
  const double most = std::min(slowdown, kLargestShare * busy);
  const double removed = std::clamp(busy - bound, 0.0, most);
  const double in_kernels = std::clamp(slowdown - gaps, removed, most);
  for (Sample& sample : samples) sample.gpu_time *= 1 - removed / busy;
  const double span_removed = std::clamp(span - bound, 0.0, slowdown);
  Shorten(samples, &Sample::span_time, span_removed, slowdown, &Sample::gpu_time);
  Shorten(samples, &Sample::host_time, span_removed, slowdown, &Sample::span_time);

  const double bias_pct = 100 * in_kernels / (busy - in_kernels);
  gpu.bias = {BiasCheck::kWholeCall, Seconds(in_kernels - removed),
              Seconds(std::min(slowdown - span_removed, kLargestShare * span)), in_kernels / busy};
  if (bias_pct >= kWorthMentioningPct) {
    gpu.warnings.push_back(fmt::format(
        "Tracing slows this work by {}, and kernels in a graph or on several streams cannot be "
        "timed without it: kernel_time and the breakdown include the bias. Untraced calls took "
        "{} off gpu_time, which may still be {} too long. For exact times, measure the kernels "
        "on one stream and outside a graph.",
        Percent(bias_pct), Format(Seconds(removed)), Format(Seconds(in_kernels - removed))));
  }
  return bias_pct;
}

ResidualBias TheWorst(const std::vector<Sample>& samples) {
  constexpr double kLargestShare = 0.5;  // The worst that is known is a third.
  const Metric kernel_time("kernel_time");
  std::vector<double> in_kernels;
  in_kernels.reserve(samples.size());
  for (const Sample& call : samples)
    in_kernels.push_back(kernel_time.definition().OfLines(call.work));
  const double busy = std::min(MiddleMean(in_kernels), Typical(samples, &Sample::gpu_time));
  // Loading kernels and taking call stacks can be nearly all of the time that elapsed.
  return {BiasCheck::kImpossible, Seconds(kLargestShare * busy),
          Seconds(Typical(samples, &Sample::host_time)), kLargestShare};
}

}  // namespace

double RemoveBias(const Evidence& evidence, std::vector<Sample>& samples, GpuDetails& gpu) {
  gpu.bias = evidence.sampling == Sampling::kRepeated ? ResidualBias{evidence.bias_check}
                                                      : TheWorst(samples);
  if (evidence.bias_check == BiasCheck::kSerialised) return UseSerialised(evidence, samples, gpu);
  return evidence.bias_check == BiasCheck::kWholeCall ? UseWholeCalls(evidence, samples, gpu) : 0;
}

}  // namespace kernelgate::internal
