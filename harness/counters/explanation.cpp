#include "counters/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/units.hpp"
#include "counters/advice.hpp"
#include "counters/flaw_lines.hpp"
#include "counters/flaws.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

constexpr double kShareThatMatters = 0.1;
constexpr std::size_t kMostDiagnoses = 5;

// Where many share the time, those near the longest stand for them.
Seconds LeastThatMatters(Seconds total, Seconds longest) {
  return std::min(kShareThatMatters * total, longest / 2);
}

// Much of such a time is the start and end of the launch, whatever the work is.
bool IsManyShortLaunches(const Work& work) {
  return work.count >= 10 && work.time / work.count < 5us;
}

bool IsShort(const Suspect& suspect) {
  const Work& work = suspect.work;
  return IsManyShortLaunches(work) ||
         (work.time / work.count < 3us && suspect.Busiest() < kBusyEnough);
}

Diagnosis DiagnoseShortWork(const std::vector<const Work*>& lines) {
  Work all;
  for (const Work* line : lines) all.Add(*line);
  const std::string launches = fmt::format("{} launch{}", all.count, all.count == 1 ? "" : "es");
  const Flaw flaw = {
      Flaw::Kind::kLaunchCost,
      fmt::format("{} of {}, where an empty kernel takes up to 1 us", launches,
                  Format(all.time / all.count)),
      all.count == 1
          ? "Give it more work, or fuse it with the work before or after it."
          : "Fuse them into fewer kernels. A graph at least closes the gaps between them."};
  return {lines.size() == 1 ? Label(lines.front()->key) : "the short work",
          Bound::kLaunching,
          "bound by launching",
          {flaw}};
}

Diagnosis DiagnoseTransfer(const Work& work, const GpuInfo& gpu) {
  const bool is_memset = work.key.kind == ActivityKind::kMemset;
  const bool stays = is_memset || work.key.direction == Direction::kDeviceToDevice;
  const double rate = static_cast<double>(work.bytes) / work.time.count();
  Diagnosis diagnosis = {Label(work.key), stays ? Bound::kMemory : Bound::kLink,
                         stays ? "bound by memory" : "bound by the link to the GPU"};
  if (work.bytes > 0) diagnosis.summary += ", at " + Format({rate, Unit::kBytesPerSecond});
  if (work.bytes > 0 && stays && gpu.peak_bytes_per_second > 0) {
    diagnosis.summary +=
        fmt::format("; {} {} of DRAM's peak", is_memset ? "that is" : "read and written, that is",
                    Share((is_memset ? 1 : 2) * rate / gpu.peak_bytes_per_second));
  }
  if (work.key.pageable) {
    diagnosis.flaws.push_back({Flaw::Kind::kPageable,
                               fmt::format("{} pass through a buffer of the driver's",
                                           Format({static_cast<double>(work.bytes), Unit::kBytes})),
                               "Allocate the host's side with cudaMallocHost."});
  }
  return diagnosis;
}

struct Load {
  double share;
  const char* unit;
};

template <std::size_t Size>
Load Busiest(const std::array<Load, Size>& loads) {
  return *std::max_element(loads.begin(), loads.end(),
                           [](Load a, Load b) { return a.share < b.share; });
}

void FindBound(const Suspect& kernel, const KernelCounts& counts, Diagnosis& diagnosis) {
  const Load level = Busiest<3>({{{counts.dram, "DRAM"},
                                  {std::min(counts.l2, counts.memory), "L2"},
                                  {counts.l1, "L1 and shared memory"}}});
  const Load pipe =
      Busiest<6>({{{counts.fp32, "the fp32 pipe"},
                   {counts.integer, "the integer pipe"},
                   {counts.fp64, "the fp64 pipe"},
                   {counts.tensor, "the tensor cores"},
                   {counts.special, "the special-function pipe"},
                   {0.8 * counts.issue, "issuing instructions"}}});  // Any busy pipe needs it.
  // The SMs' own figure includes the unit that sends loads and stores.
  const bool is_memory = counts.memory >= counts.compute ||
                         (counts.compute < kBusyEnough && counts.l2 > counts.compute) ||
                         counts.load_store > std::max(pipe.share, counts.issue);
  diagnosis.bound = kernel.Busiest() < kBusyEnough ? Bound::kLatency
                    : is_memory                    ? Bound::kMemory
                                                   : Bound::kArithmetic;
  const std::string what = diagnosis.bound == Bound::kLatency ? "latency, as no unit is busy"
                           : is_memory && !counts.has_dram    ? "memory"
                           : is_memory ? fmt::format("memory ({})", level.unit)
                                       : fmt::format("arithmetic ({})", pipe.unit);
  diagnosis.summary = fmt::format("bound by {}; memory at {} of its peak, compute at {}", what,
                                  Share(counts.memory), Share(counts.compute));
  if (diagnosis.bound == Bound::kMemory && counts.memory < kBusyEnough &&
      counts.l2 > counts.memory + 0.05)
    diagnosis.summary += ", L2's links at " + Share(counts.l2);
  if (counts.tensor > 0.05) diagnosis.summary += ", tensor cores at " + Share(counts.tensor);
}

Diagnosis DiagnoseKernel(const Suspect& kernel, const CallLog& log) {
  Diagnosis diagnosis = {Label(kernel.work.key), Bound::kUnknown,
                         "no hardware counters, so only the shape of its launch is judged"};
  if (kernel.counts != nullptr) FindBound(kernel, *kernel.counts, diagnosis);
  diagnosis.flaws = FindFlaws(kernel, diagnosis.bound);
  const KernelProfile* const profile = kernel.counts != nullptr ? &kernel.counts->code : nullptr;
  if (profile != nullptr) AddSourceLines(*profile, diagnosis);
  const Language language = LanguageOf(kernel.work.key.name, profile, log);
  FitAdvice(language, diagnosis.flaws);
  diagnosis.lacks_line_info =
      language == Language::kCuda && diagnosis.cost.instructions > 0 && diagnosis.lines.empty();
  return diagnosis;
}

}  // namespace

bool NeedsCountersToExplain(const std::vector<Work>& breakdown) {
  Seconds total{};
  Seconds in_short_launches{};
  for (const Work& work : breakdown) {
    total += work.time;
    if (IsManyShortLaunches(work)) in_short_launches += work.time;
  }
  return std::any_of(breakdown.begin(), breakdown.end(), [&](const Work& work) {
    return work.key.kind == ActivityKind::kKernel && !IsManyShortLaunches(work) &&
           work.time >= LeastThatMatters(total, in_short_launches);
  });
}

void AddExplanation(const CountsByKernel& counts, const CallLog& log, ObservationData& seen) {
  if (!seen.times || !seen.gpu) return;
  GpuDetails& gpu = *seen.gpu;
  std::multimap<Seconds, Diagnosis, std::greater<>> by_time;
  std::vector<const Work*> short_lines;
  Seconds in_short_lines{};
  Seconds total{};
  for (const Work& work : gpu.breakdown) {
    total += work.time;
    const auto found = counts.find(work.key.name);
    const Suspect suspect = {work, gpu, found != counts.end() ? &found->second : nullptr};
    if (IsShort(suspect)) {
      short_lines.push_back(&work);
      in_short_lines += work.time;
    } else if (by_time.size() < kMostDiagnoses) {
      by_time.emplace(work.time, work.key.kind == ActivityKind::kKernel
                                     ? DiagnoseKernel(suspect, log)
                                     : DiagnoseTransfer(work, gpu.device));
    }
  }
  if (!short_lines.empty()) by_time.emplace(in_short_lines, DiagnoseShortWork(short_lines));
  for (auto& [time, diagnosis] : by_time) {
    if (time >= LeastThatMatters(total, by_time.begin()->first) &&
        gpu.explanation.size() < kMostDiagnoses)
      gpu.explanation.push_back(std::move(diagnosis));
  }
}

}  // namespace kernelgate::internal
