#include "measure/bias.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/slowdown.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

// The two ways of timing disagree by up to this much on work that tracing does not slow.
constexpr Seconds kKernelResolution = 75ns;
constexpr Seconds kWholeCallResolution = 1us;

constexpr Seconds kWorthChecking = 150ns;  // Of the most that tracing could add to a launch.

// Tracing also widens the gap after each activity, which is no part of any kernel's time.
constexpr Seconds kWidestGap = 2us;

constexpr double kWorthMentioningPct = 1;
constexpr double kWorthDoubting = 0.005;  // Less is within the precision of any measurement.

double Typical(const std::vector<Sample>& samples, Seconds Sample::*time) {
  return MiddleMean(TimesOf(samples, time));
}

template <typename Of>
Seconds TypicalOf(const std::vector<Sample>& samples, const Of& of) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const Sample& sample : samples) values.push_back(Seconds(of(sample)).count());
  return Seconds(MiddleMean(values));
}

// Shortens one elapsed time of each sample, but not below the sample's `floor`.
void Shorten(std::vector<Sample>& samples, Seconds Sample::*time, double cut,
             Seconds Sample::*floor) {
  for (Sample& sample : samples)
    sample.*time = std::max(sample.*time - Seconds(std::max(0.0, cut)), sample.*floor);
}

std::string Percent(double value) { return Format({value, Unit::kPercent}, 2); }

// What one launch of a kernel comes to, in each call that has any.
struct PerLaunch {
  std::vector<double> times;
  std::vector<double> blocks;
  std::vector<double> counts;
  std::vector<double> spreads;  // From the call's shortest launch to its longest.

  void Add(const Work& work, Seconds overhead = {}) {
    times.push_back(work.time.count() / static_cast<double>(work.count) - overhead.count());
    blocks.push_back(work.blocks / static_cast<double>(work.count));
    counts.push_back(static_cast<double>(work.count));
    spreads.push_back((work.longest - work.shortest).count());
  }
};

// Events read a short kernel up to 50 ns further off in some processes. So a correction of that
// size is left as doubt, and a larger one catches up gradually.
Slowdown FadeIn(Slowdown found) {
  constexpr Seconds kBegins = 50ns;
  constexpr Seconds kIsWhole = 200ns;
  const double proven = std::clamp(
      (found.proven - kBegins.count()) * (kIsWhole / (kIsWhole - kBegins)), 0.0, found.proven);
  return {proven, found.possible + found.proven - proven};
}

// A long call has only its first launches timed, and the others may be longer or shorter.
Slowdown AllowForUntimedLaunches(Slowdown found, const PerLaunch& traced, const PerLaunch& untraced,
                                 Seconds most) {
  if (untraced.counts.empty()) return found;
  const double untimed = std::max(0.0, 1 - MiddleMean(untraced.counts) / MiddleMean(traced.counts));
  const double error = untimed * MiddleMean(traced.spreads);
  const double proven = std::max(0.0, found.proven - error);
  return {proven, std::min(found.proven + found.possible + error, most.count()) - proven};
}

Slowdown AllowForACycle(Slowdown found, const PerLaunch& traced, const PerLaunch& untraced) {
  const double proven = std::min(found.proven, MostThatIsNoCycle(traced.times, untraced.times));
  return {proven, found.possible + found.proven - proven};
}

// For each kernel at risk, the shares of its traced time that are the tracer's.
std::map<std::string_view, Slowdown> KernelShares(const Evidence& evidence) {
  std::map<std::string_view, std::pair<PerLaunch, PerLaunch>> sides;
  for (const Sample& call : evidence.compared()) {
    for (const std::string_view name : KernelsAtRisk(call, evidence.gpu)) sides[name];
  }
  for (const Sample& call : evidence.compared()) {
    for (const Work& work : call.work) {
      if (sides.count(work.key.name) > 0) sides[work.key.name].first.Add(work);
    }
  }
  const std::optional<Seconds> overhead = evidence.calibration.launch_timer_overhead;
  for (const std::vector<Work>& call : evidence.untraced.launches) {
    for (const Work& work : call) {
      if (overhead && sides.count(work.key.name) > 0)
        sides[work.key.name].second.Add(work, *overhead);
    }
  }

  std::map<std::string_view, Slowdown> shares;
  for (auto& [name, both] : sides) {
    auto& [traced, untraced] = both;
    Work launch;
    launch.time = Seconds(MiddleMean(traced.times));
    launch.blocks = MiddleMean(traced.blocks);
    // Launches of other sizes are no evidence.
    if (!untraced.blocks.empty() &&
        std::abs(MiddleMean(untraced.blocks) / launch.blocks - 1) > 0.01)
      untraced.times.clear();
    const Seconds most = MostBias(launch, evidence.gpu);
    const Slowdown found = AllowForACycle(
        FindSlowdown(traced.times, untraced.times, kKernelResolution, most), traced, untraced);
    const Slowdown slowdown = FadeIn(AllowForUntimedLaunches(found, traced, untraced, most));
    const double time = launch.time.count();
    if (time > 0) shares[name] = {slowdown.proven / time, slowdown.possible / time};
  }
  return shares;
}

void Scale(std::string_view kernel, double scale, Sample& sample) {
  for (Work& work : sample.work) {
    if (work.key.name != kernel) continue;
    sample.gpu_time -= work.time * (1 - scale);
    work.time *= scale;
    work.shortest *= scale;
    work.longest *= scale;
  }
  for (auto& [name, range] : sample.ranges) {
    const auto time = range.kernels.find(kernel);
    if (time == range.kernels.end()) continue;
    range.busy -= time->second * (1 - scale);
    time->second *= scale;
  }
}

double CorrectEachKernel(const Evidence& evidence, std::vector<Sample>& samples, ResidualBias& bias,
                         GpuDetails& gpu) {
  const std::map<std::string_view, Slowdown> shares = KernelShares(evidence);
  const double traced = Typical(samples, &Sample::gpu_time);
  const Seconds possible = TypicalOf(samples, [&](const Sample& call) {
    Seconds sum{};
    for (const Work& work : call.work) {
      if (const auto share = shares.find(work.key.name); share != shares.end())
        sum += work.time * share->second.possible;
    }
    return sum;
  });
  for (const auto& [kernel, share] : shares) {
    for (Sample& sample : samples) Scale(kernel, 1 - share.proven, sample);
    if (share.possible > kWorthDoubting)
      bias.kernel_share = std::max(bias.kernel_share, share.possible / (1 - share.proven));
  }
  if (possible.count() > kWorthDoubting * traced) bias.gpu_time = possible;

  const double corrected = Typical(samples, &Sample::gpu_time);
  const double bias_pct = std::max(0.0, 100 * (traced / corrected - 1));
  if (bias_pct >= kWorthMentioningPct) {
    gpu.notes.push_back(fmt::format(
        "Tracing slows this work by {}; the times are corrected from untraced launches.",
        Percent(bias_pct)));
  }
  return bias_pct;
}

double CorrectWholeCalls(const Evidence& evidence, std::vector<Sample>& samples, ResidualBias& bias,
                         GpuDetails& gpu) {
  constexpr double kLargestShare = 0.9;
  const Untraced& calls = evidence.untraced;
  if (calls.traced_whole_calls.empty()) return 0;

  const auto most = [&](const Sample& call) { return MostDelay(call, evidence.gpu); };
  const auto most_in_kernels = [&](const Sample& call) {
    return MostKernelBias(call, evidence.gpu);
  };
  const Slowdown slowdown = FindSlowdown(calls.traced_whole_calls, calls.whole_calls,
                                         kWholeCallResolution, TypicalOf(samples, most));
  const double busy = Typical(samples, &Sample::gpu_time);
  const double span = Typical(samples, &Sample::span_time);
  const double gaps = std::clamp(
      span - busy, 0.0, static_cast<double>(samples.front().activities()) * kWidestGap.count());
  // Tracing can also delay the first activity, as when it prepares each node of a large graph.
  const double overhead = evidence.calibration.whole_call_overhead.count();
  const double outside = std::max(0.0, MiddleMean(calls.traced_whole_calls) - overhead - span);

  // The busy time cannot be longer than the whole untraced call.
  const double untraced = MiddleMean(calls.whole_calls);
  const double ceiling = kLargestShare * busy;
  std::vector<double> on_device = calls.whole_calls;
  for (double& time : on_device) time -= overhead;
  const double no_cycle = MostThatIsNoCycle(TimesOf(evidence.compared()), on_device);
  const double removed =
      std::clamp(busy - (untraced - overhead), 0.0, std::min({slowdown.proven, ceiling, no_cycle}));
  const double in_work = std::clamp(slowdown.proven - gaps - outside, removed, ceiling);
  // Where a graph's records leave no gaps, they also hold what stays slower without tracing.
  const double lasting = std::max(0.0, TypicalOf(samples, MostLastingInGraph).count() - gaps);
  // The gaps may be just as wide without tracing, so all of the slowdown may be in the kernels.
  const double unproven =
      std::min(slowdown.proven + slowdown.possible, TypicalOf(samples, most_in_kernels).count());
  double at_most = std::min(std::max(unproven, in_work) + lasting, ceiling);
  if (at_most - in_work < kWorthDoubting * busy) at_most = in_work;
  for (Sample& sample : samples) sample.gpu_time *= 1 - removed / busy;
  bias.gpu_time = Seconds(at_most - removed);
  bias.kernel_share = at_most / busy;

  // At the ceiling the work's own share is unknown, so that of the whole call is given.
  const double bias_pct =
      100 * (in_work < ceiling ? in_work / (busy - in_work) : slowdown.proven / untraced);
  if (bias_pct >= kWorthMentioningPct) {
    gpu.warnings.push_back(fmt::format(
        "Tracing slows this work by {}, and kernels in a graph or on several streams cannot be "
        "timed without it: kernel_time and the breakdown include the bias. Untraced calls took "
        "{} off gpu_time. For exact times, measure the kernels on one stream and outside a graph.",
        Percent(bias_pct), Format(Seconds(removed))));
  }
  return bias_pct;
}

// What has been taken off gpu_time.
double RemovedFromWork(const Evidence& evidence, const std::vector<Sample>& corrected) {
  return Typical(evidence.samples, &Sample::gpu_time) - Typical(corrected, &Sample::gpu_time);
}

// The part of the host's proven slowdown that lies within the span. Where the host works on after
// the GPU, host_time does not show what tracing adds there, so more is possible.
Slowdown FindSlowdownOfSpan(const Evidence& evidence, const std::vector<Sample>& samples,
                            double on_host, const ResidualBias& bias) {
  const double in_work = RemovedFromWork(evidence, samples);
  const double gaps =
      Typical(samples, &Sample::span_time) - Typical(samples, &Sample::gpu_time) - in_work;
  const double widest_gaps =
      TypicalOf(samples, [](const Sample& call) { return kWidestGap * call.activities(); }).count();
  const double proven = std::max(on_host - evidence.calibration.first_launch_delay.count(),
                                 gaps < widest_gaps ? in_work : 0);
  const auto host_overrun = [](const Sample& call) {
    return call.idle.queueing - 0.7 * call.idle.accounted;
  };
  if (TypicalOf(samples, host_overrun) <= 0s) return {proven, 0};
  return {proven,
          std::max(0.0, in_work + bias.gpu_time.count() + std::min(gaps, widest_gaps) - proven)};
}

// Slower launches let streams overlap less.
void DoubtOverlap(const Evidence& evidence, const std::vector<Sample>& samples, double most_delay,
                  ResidualBias& bias) {
  const double busy = Typical(samples, &Sample::gpu_time);
  const double in_work = RemovedFromWork(evidence, samples);
  const double lost =
      std::min(most_delay - in_work, busy - Typical(samples, &Sample::busiest_stream) + in_work);
  const auto on_other_streams = [](const Sample& call) {
    return call.gpu_time - call.busiest_stream;
  };
  if (TypicalOf(evidence.samples, on_other_streams) > 0s && lost > kWorthDoubting * busy)
    bias.gpu_time = std::min(bias.gpu_time + Seconds(lost), Seconds(busy));
}

// CUPTI holds each new thread up at its first call, which can make work meet that otherwise would
// not.
Seconds ChanceOverlap(const std::vector<Sample>& samples) {
  return TypicalOf(samples, [](const Sample& call) {
    Seconds one_by_one{};
    for (const Work& work : call.work) one_by_one += work.time;
    return call.new_threads > 0 && !call.sequential
               ? std::max(Seconds(), one_by_one - call.gpu_time)
               : Seconds();
  });
}

// Tracing delays a call by what it may have added to the kernels, and by a little in each CUDA
// call. A larger difference shows that the host did other work in the untraced calls, as in the
// light part of a cycle. The correction then fades to what was taken off the kernels.
Slowdown FindSlowdownOfHost(const Evidence& evidence, const std::vector<Sample>& samples,
                            const ResidualBias& bias) {
  const auto most = [&](const Sample& call) { return MostDelay(call, evidence.gpu); };
  const Slowdown found =
      FindSlowdown(TimesOf(evidence.compared(), &Sample::host_time), evidence.untraced.host_times,
                   {}, TypicalOf(evidence.compared(), most));
  const double in_work = RemovedFromWork(evidence, samples);
  const double explained =
      in_work + (bias.gpu_time + TypicalOf(evidence.compared(), MostDelayInCalls)).count();
  const double proven = std::min(found.proven, std::max(in_work, 2 * explained - found.proven));
  return {proven, found.possible + found.proven - proven};
}

// Brings host_time and span_time down to what the untraced calls took. gpu_time is already
// corrected.
void CorrectElapsed(const Evidence& evidence, std::vector<Sample>& samples, ResidualBias& bias) {
  const Slowdown slowdown = FindSlowdownOfHost(evidence, samples, bias);
  const double busy = Typical(samples, &Sample::gpu_time);
  const double span = Typical(samples, &Sample::span_time);
  const double host = Typical(samples, &Sample::host_time);
  const Slowdown in_span = FindSlowdownOfSpan(evidence, samples, slowdown.proven, bias);
  Shorten(samples, &Sample::span_time, in_span.proven, &Sample::gpu_time);
  Shorten(samples, &Sample::host_time, slowdown.proven, &Sample::gpu_time);
  for (Sample& sample : samples) {
    // A lone activity has no gaps, whatever the host's noise says.
    if (sample.activities() == 1) sample.span_time = sample.gpu_time;
    sample.span_time = std::min(sample.span_time, sample.host_time);
  }

  const double unproven = slowdown.possible + TypicalOf(samples, MostLastingDelay).count();
  DoubtOverlap(evidence, samples, slowdown.proven + unproven, bias);

  const double least_busy = busy - bias.gpu_time.count();
  const auto doubt = [&](double traced, Seconds Sample::*time, double unseen) {
    const double now = Typical(samples, time);
    const double not_removed = std::max(0.0, slowdown.proven - (traced - now));
    return Seconds(
        std::clamp(unproven + std::max(not_removed, unseen), 0.0, std::max(0.0, now - least_busy)));
  };
  bias.host_time = doubt(host, &Sample::host_time, 0);
  bias.span_time = doubt(span, &Sample::span_time, in_span.possible);
}

ResidualBias TheWorst(const std::vector<Sample>& samples) {
  const Metric kernel_time("kernel_time");
  const Seconds in_kernels = TypicalOf(
      samples, [&](const Sample& call) { return kernel_time.definition().OfLines(call.work); });
  const Seconds busy = std::min(in_kernels, Seconds(Typical(samples, &Sample::gpu_time)));
  // Loading kernels and taking call stacks can be nearly all of the time that elapsed.
  const Seconds elapsed(Typical(samples, &Sample::host_time));
  return {BiasCheck::kImpossible, kLargestBiasShare * busy, elapsed, elapsed, kLargestBiasShare};
}

}  // namespace

std::set<std::string_view> KernelsAtRisk(const Sample& call, const GpuInfo& gpu) {
  constexpr double kNoticeable = 0.002;
  std::set<std::string_view> names;
  for (const Work& work : call.work) {
    if (MostBias(work, gpu) > std::max(kWorthChecking * work.count, kNoticeable * work.time))
      names.insert(work.key.name);
  }
  return names;
}

BiasCheck ChooseCheck(const std::vector<Sample>& samples, const GpuInfo& gpu,
                      std::set<std::string_view>& at_risk) {
  bool overlaps = false;
  for (const Sample& sample : samples) {
    at_risk.merge(KernelsAtRisk(sample, gpu));
    for (const Work& work : sample.work)
      overlaps = overlaps || (work.key.kind == ActivityKind::kKernel && !sample.sequential);
  }
  return overlaps          ? BiasCheck::kWholeCall
         : at_risk.empty() ? BiasCheck::kNotNeeded
                           : BiasCheck::kEachKernel;
}

Slowdown LargestKernelBias(const Evidence& evidence) {
  double proven = 0;
  double in_all = 0;
  for (const auto& [kernel, share] : KernelShares(evidence)) {
    proven = std::max(proven, share.proven);
    in_all = std::max(in_all, share.proven + share.possible);
  }
  return {proven, in_all - proven};
}

double RemoveBias(const Evidence& evidence, std::vector<Sample>& samples, GpuDetails& gpu) {
  if (evidence.sampling != Sampling::kRepeated) {
    gpu.bias = TheWorst(samples);
    return 0;
  }
  ResidualBias bias{evidence.bias_check};
  double bias_pct = 0;
  if (bias.check == BiasCheck::kEachKernel)
    bias_pct = CorrectEachKernel(evidence, samples, bias, gpu);
  if (bias.check == BiasCheck::kWholeCall)
    bias_pct = CorrectWholeCalls(evidence, samples, bias, gpu);
  CorrectElapsed(evidence, samples, bias);
  bias.chance_overlap = ChanceOverlap(samples);
  gpu.bias = bias;
  return bias_pct;
}

}  // namespace kernelgate::internal
