#include "measure/conclusion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/bias.hpp"
#include "measure/gaps.hpp"
#include "measure/hidden_work.hpp"
#include "measure/summary.hpp"
#include "measure/traits.hpp"
#include "measure/warnings.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

std::optional<std::string> WhyNothingCouldBeTimed(const Evidence& evidence, IdleProcesses idle) {
  if (evidence.sampling != Sampling::kRepeated && !DidWork(evidence.samples)) {
    return "No kernel, copy or memset ran, so there is no time. Limit a count instead.";
  }
  if (evidence.why_untimed) return evidence.why_untimed;
  const std::set<unsigned>& others = evidence.conditions.other_processes;
  const std::string ids = others.empty() ? "" : fmt::format(" (pid {})", fmt::join(others, ", "));
  if (evidence.conditions.pause > 200us) {
    return fmt::format(
        "Another process{} is using the GPU: it interrupts kernels for {}. Times are invalid; "
        "counts still stand. Stop it, or choose a free GPU.",
        ids, Format(evidence.conditions.pause));
  }
  if (evidence.conditions.shared_through_mps || (!others.empty() && idle == IdleProcesses::kRefuse))
    return ExplainOtherProcesses(evidence.conditions);
  return std::nullopt;
}

std::optional<std::string> WhyTheWorkHasNoTimes(const Evidence& evidence) {
  if (std::optional<std::string> reason = WhyTraitsHideTimes(evidence.samples)) return reason;
  if (Quantile(TimesOf(evidence.samples), 0.5) == 0) {
    return "Most calls of the body did no GPU work, so it has no typical time. If it keeps a "
           "result from call to call, clear that with Options::Reset.";
  }
  return evidence.sampling == Sampling::kRepeated ? FindHiddenWork(evidence) : std::nullopt;
}

// Unless told to keep it, a pool returns its memory at each wait, and ours follows every call.
void DoubtEmptiedPool(const std::vector<Sample>& samples, GpuDetails& gpu) {
  if (!gpu.bias || !AnyHas(samples, Trait::kPoolFree) || !EndsLate(samples)) return;
  gpu.bias->host_time =
      Seconds(MiddleMean(TimesOf(samples, &Sample::host_time)) - MiddleMean(TimesOf(samples))) +
      gpu.bias->gpu_time;
  gpu.notes.emplace_back(
      "The wait after each call empties the memory pool, so host_time includes filling it again. "
      "Raise the pool's cudaMemPoolAttrReleaseThreshold to measure without that.");
}

// A test counts one call of each measurement in it, and should not gain that call's noise.
const Sample& TypicalLike(const Sample& fullest, const std::vector<Sample>& samples) {
  const Seconds typical(MiddleMean(TimesOf(samples)));
  const Sample* nearest = &fullest;
  for (const Sample& sample : samples) {
    if (sample.CountsEqual(fullest) &&
        std::chrono::abs(sample.gpu_time - typical) < std::chrono::abs(nearest->gpu_time - typical))
      nearest = &sample;
  }
  return *nearest;
}

}  // namespace

Measurement Conclude(const Evidence& evidence, IdleProcesses idle) {
  const bool is_repeated = evidence.sampling == Sampling::kRepeated;
  const bool did_work = DidWork(evidence.samples);
  if (is_repeated && !did_work) {
    return NotMeasured(Invalid(
        "The body did no GPU work: no kernel, copy or memset ran in any measured call. Launch the "
        "work inside the body, on every call; capturing a graph does not run it."));
  }

  Measurement measurement;
  ObservationData& seen = measurement.seen;
  GpuDetails& gpu = seen.gpu.emplace(evidence.Details());
  seen.calls_are_processes = evidence.sampling == Sampling::kProgram;
  const std::optional<std::string> obstacle = WhyNothingCouldBeTimed(evidence, idle);
  seen.why_untimed = obstacle ? *obstacle : WhyTheWorkHasNoTimes(evidence).value_or("");

  std::vector<Sample> samples = evidence.samples;
  if (seen.why_untimed.empty()) {
    const double bias_pct = RemoveBias(evidence, samples, gpu);
    if (is_repeated) {
      seen.values = {{"trace_bias_pct", bias_pct}, {"sm_clock", MiddleMean(evidence.sm_clocks)}};
      DoubtEmptiedPool(samples, gpu);
    }
    AddTimeWarnings(evidence, samples, gpu);
    gpu.gaps = TypicalGaps(samples);
    gpu.timeline = SpansOf(evidence.log.steps);
    StartAtZero(gpu.timeline);
  } else if (!is_repeated && did_work) {
    // Such a row passes on its counts, so nothing else would tell why it has no times.
    gpu.warnings.push_back(seen.why_untimed);
  }
  ApplyTraits(samples, seen);
  Summarise(samples, gpu, seen);
  if (const std::optional<std::string> warning = CountWarning(seen, evidence.has_reset))
    gpu.warnings.push_back(*warning);
  measurement.fullest = TypicalLike(samples.at(evidence.fullest), samples);
  measurement.log = evidence.log;
  return measurement;
}

}  // namespace kernelgate::internal
