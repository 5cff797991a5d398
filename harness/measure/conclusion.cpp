#include "measure/conclusion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/bias.hpp"
#include "measure/summary.hpp"
#include "measure/warnings.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

std::optional<std::string> WhyTimesAreInvalid(const Evidence& evidence, IdleProcesses idle) {
  if (evidence.sampling != Sampling::kRepeated && evidence.samples.front().work.empty()) {
    return "No kernel, copy or memset ran, so there is no time. Limit a count instead.";
  }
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
  if (Quantile(TimesOf(evidence.samples), 0.5) == 0) {
    return "Most calls of the body did no GPU work, so it has no typical time. If it keeps a "
           "result from call to call, clear that with Options::Reset.";
  }
  return std::nullopt;
}

}  // namespace

Measurement Conclude(const Evidence& evidence, IdleProcesses idle) {
  const bool is_repeated = evidence.sampling == Sampling::kRepeated;
  const bool did_work = std::any_of(evidence.samples.begin(), evidence.samples.end(),
                                    [](const Sample& sample) { return !sample.work.empty(); });
  if (is_repeated && !did_work) {
    return NotMeasured(Invalid(
        "The body did no GPU work: no kernel, copy or memset ran in any measured call. Launch the "
        "work inside the body, on every call; capturing a graph does not run it."));
  }

  Measurement measurement;
  ObservationData& seen = measurement.seen;
  GpuDetails& gpu = seen.gpu.emplace(evidence.Details());
  seen.calls_are_processes = evidence.sampling == Sampling::kProgram;
  seen.why_untimed = WhyTimesAreInvalid(evidence, idle).value_or("");

  std::vector<Sample> samples = evidence.samples;
  if (seen.why_untimed.empty()) {
    const double bias_pct = RemoveBias(evidence, samples, gpu);
    if (is_repeated) {
      seen.values = {{"trace_bias_pct", bias_pct}, {"sm_clock", MiddleMean(evidence.sm_clocks)}};
    }
    AddTimeWarnings(evidence, TimesOf(samples), gpu.warnings);
    gpu.timeline = SpansOf(evidence.log.steps);
    StartAtZero(gpu.timeline);
  } else if (!is_repeated && did_work) {
    // Such a row passes on its counts, so nothing else would tell why it has no times.
    gpu.warnings.push_back(seen.why_untimed);
  }
  Summarise(samples, gpu, seen);
  if (const std::optional<std::string> warning = CountWarning(seen))
    gpu.warnings.push_back(*warning);
  measurement.fullest = std::move(samples.at(evidence.fullest));
  measurement.log = evidence.log;
  return measurement;
}

}  // namespace kernelgate::internal
