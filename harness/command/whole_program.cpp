#include "command/whole_program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "command/program.hpp"
#include "counters/explanation.hpp"
#include "gpu/nvtx.hpp"
#include "measure/conclusion.hpp"
#include "measure/memory_metrics.hpp"
#include "measure/summary.hpp"
#include "session/meter.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kLoaderFailed = 127;

std::optional<std::string> WhyUntrusted(const ExitStatus& status,
                                        const std::vector<Profile>& profiles) {
  std::vector<std::string> sentences;
  for (const Profile& profile : profiles) {
    if (sentences.empty() && !profile.problem.empty()) sentences.push_back(profile.problem);
  }
  if (!status.succeeded()) sentences.push_back(status.Describe());
  // A program that profiles itself fails once we hold CUPTI. We cannot tell that, so it is a hint.
  if (status.kind == ExitStatus::Kind::kExited && status.code != 0 && !profiles.empty() &&
      sentences.size() == 1) {
    sentences.emplace_back(
        "If it complains of CUPTI, turn its own profiling off: a process can have only one "
        "client.");
  }
  if (std::any_of(profiles.begin(), profiles.end(), [](const Profile& p) { return !p.complete; })) {
    sentences.emplace_back(
        status.kind != ExitStatus::Kind::kExited
            ? "The profile is incomplete."
            : "The profile is incomplete: a process that used CUDA ended by exec or a "
              "signal, or could not finish its records in time. Let it return from main or call "
              "exit.");
  }
  if (sentences.empty()) return std::nullopt;
  return fmt::to_string(fmt::join(sentences, " "));
}

// Processes take turns on a GPU, and each one's kernels then seem to run through the others' turns.
bool TookTurns(const std::vector<Profile>& profiles) {
  std::map<std::string, std::vector<Period>> by_gpu;
  for (const Profile& profile : profiles) {
    for (const GpuInfo& gpu : profile.gpus)
      by_gpu[gpu.uuid].insert(by_gpu[gpu.uuid].end(), profile.busy.begin(), profile.busy.end());
  }
  return std::any_of(by_gpu.begin(), by_gpu.end(), [](auto& entry) {
    std::vector<Period>& periods = entry.second;
    std::sort(periods.begin(), periods.end(), [](Period a, Period b) { return a.start < b.start; });
    const auto overlap = [](Period a, Period b) { return b.start < a.end; };
    return std::adjacent_find(periods.begin(), periods.end(), overlap) != periods.end();
  });
}

// Processes that live side by side may peak together.
MemoryUse MemoryOfProcesses(const std::vector<Profile>& profiles) {
  MemoryUse all;
  for (const Profile& profile : profiles) {
    MemoryUse together = profile.memory;
    for (const Profile& other : profiles) {
      if (&other != &profile && other.born <= profile.born && profile.born <= other.posted)
        together.peak += other.memory.peak;
    }
    together.leaked += all.leaked;
    KeepLarger(together, all);
  }
  return all;
}

}  // namespace

WholeProgram::WholeProgram(std::filesystem::path file, Gpu& gpu, const Settings& settings)
    : file_(std::move(file)), gpu_(gpu), settings_(settings) {
  evidence_.origin = Origin::kProgram;
}

void WholeProgram::AddRun(const ExitStatus& status, const std::vector<Profile>& profiles) {
  AddWork(status, profiles);
  memory_.push_back(MemoryOfProcesses(profiles));
  AddRanges(profiles);
  AddGpus(profiles);
  if (status.left_running > 0 && evidence_.messages.empty())
    evidence_.Say(MessageKind::kProcessesLeft, {std::to_string(status.left_running)});
  if (!failure_) failure_ = FindFailure(status, profiles);
}

void WholeProgram::AddWork(const ExitStatus& status, const std::vector<Profile>& profiles) {
  Sample& run = evidence_.samples.emplace_back();
  Nanoseconds first = Nanoseconds::max();
  Nanoseconds last{};
  for (const Profile& profile : profiles) {
    run.Append(profile.total);
    if (evidence_.samples.size() == 1)
      timeline_.insert(timeline_.end(), profile.timeline.begin(), profile.timeline.end());
    if (profile.complete) evidence_.versions = profile.versions;
    if (profile.last_end == Nanoseconds()) continue;
    first = std::min(first, profile.first_start);
    last = std::max(last, profile.last_end);
  }
  StartAtZero(timeline_);
  run.span_time = last > first ? last - first : Nanoseconds();
  if (TookTurns(profiles)) run.traits.insert(Trait::kTurnsOnGpu);
  // Processes on different GPUs run side by side.
  run.gpu_time = std::min(run.gpu_time, run.span_time);
  run.host_time = status.wall;
}

void WholeProgram::AddRanges(const std::vector<Profile>& profiles) {
  SamplesByRange& run = ranges_.emplace_back();
  for (const Profile& profile : profiles) {
    has_process_without_range_ =
        has_process_without_range_ || (profile.ranges.empty() && !profile.total.work.empty());
    for (const auto& [name, more] : profile.ranges) {
      RangeSamples& range = run[name];
      range.was_left_open = range.was_left_open || more.was_left_open;
      KeepLarger(more.memory, range.memory);
      range.entries += more.entries;
      range.first_gpu_time += more.first_gpu_time;
      const auto fullness = [](const CallLog& log) {
        return std::pair(log.waits.size() + log.allocations.size(), log.items);
      };
      if (fullness(more.log) > fullness(range.log)) {
        range.fullest = range.samples.size() + more.fullest;
        range.log = more.log;
      }
      range.samples.insert(range.samples.end(), more.samples.begin(), more.samples.end());
    }
  }
  // These spoil the times of everything in the run.
  for (const Trait trait : {Trait::kTurnsOnGpu, Trait::kUnsteadyClock}) {
    if (evidence_.samples.back().traits.count(trait) == 0) continue;
    for (auto& [name, range] : run) range.samples.front().traits.insert(trait);
  }
}

void WholeProgram::AddGpus(const std::vector<Profile>& profiles) {
  std::map<std::string, GpuInfo> by_uuid;
  for (const Profile& profile : profiles) {
    std::vector<unsigned> family;  // The program's processes that this one may have seen.
    for (const Profile& other : profiles) {
      if (other.born <= profile.posted && profile.born <= other.posted)
        family.push_back(static_cast<unsigned>(other.pid));
    }
    for (const GpuInfo& gpu : profile.gpus) {
      by_uuid[gpu.uuid] = gpu;
      if (const auto seen = profile.holders.find(gpu.uuid); seen != profile.holders.end())
        AddNeighbours(seen->second, gpu, family, evidence_.conditions);
    }
  }
  std::vector<GpuInfo> used;
  for (const auto& [uuid, gpu] : by_uuid) {
    used.push_back(gpu);
    // The program has ended, so whoever is there now is a stranger, whatever ids a container shows.
    if (!gpu.under_mps) AddNeighbours(gpu_.ListProcesses(uuid), gpu, {}, evidence_.conditions);
  }
  if (!used.empty()) evidence_.gpu = Combined(used);
}

std::optional<Failure> WholeProgram::FindFailure(const ExitStatus& status,
                                                 const std::vector<Profile>& profiles) {
  const bool did_work = !evidence_.samples.back().work.empty();
  const bool we_ended_it =
      status.kind == ExitStatus::Kind::kTimedOut || status.kind == ExitStatus::Kind::kInterrupted;
  std::optional<LoaderProblem> loader;
  if (status.kind == ExitStatus::Kind::kExited &&
      (status.code == kLoaderFailed || (status.code == 1 && profiles.empty()))) {
    loader = FindLoaderProblem(file_);
  }
  // Without a GPU the driver's own library is missing too, and most programs fail.
  const bool lacks_other_library = loader && !loader->is_only_driver;
  if (!did_work && !we_ended_it && !lacks_other_library) {
    // Only now, as starting CUDA here would delay every run.
    if (std::optional<Failure> obstacle = Meter(gpu_, settings_).Obstacle()) {
      if (!status.succeeded()) obstacle->message += " " + status.Describe();
      return obstacle;
    }
  }
  if (loader) return Invalid(loader->message);
  if (const std::optional<std::string> reason = WhyUntrusted(status, profiles))
    return Invalid(*reason);
  if (profiles.empty()) {
    return Invalid(
        "The program never started CUDA. Check that these arguments lead to its GPU code, and that "
        "no wrapper such as sudo, env -i or docker drops CUDA_INJECTION64_PATH.");
  }
  if (did_work) return std::nullopt;
  return Invalid(
      "The program started CUDA, but ran no kernel, copy or memset. Check that these arguments "
      "give it work, and that it does not fall back to the CPU.");
}

Measurement WholeProgram::Conclude() const {
  Measurement measurement =
      failure_ ? NotMeasured(*failure_) : internal::Conclude(evidence_, settings_.idle);
  GpuDetails gpu = measurement.seen.gpu.value_or(evidence_.Details());
  gpu.timeline = timeline_;
  if (failure_) {
    gpu.breakdown = Breakdown({evidence_.samples.back()});
    gpu.partial = true;
  }
  if (!failure_ || !gpu.breakdown.empty()) measurement.seen.gpu = std::move(gpu);
  if (!failure_) AddMemory(memory_, measurement.seen);
  return Finished(std::move(measurement));
}

std::vector<std::map<std::string, Measurement>> WholeProgram::ConcludeRanges() const {
  constexpr std::size_t kMostNames = 10;
  std::vector<std::map<std::string, Measurement>> runs;
  for (const SamplesByRange& ranges : ranges_) {
    if (std::none_of(ranges.begin(), ranges.end(),
                     [](const auto& range) { return DidWork(range.second.samples); })) {
      std::vector<std::string> names;
      for (const auto& range : evidence_.samples[runs.size()].ranges) {
        if (names.size() < kMostNames) names.push_back("'" + range.first + "'");
      }
      throw Error(fmt::format(
          "No NVTX range that --ranges matches holds any GPU work. {}",
          names.empty() ? OtherNvtxTool().value_or("Nor does any other: push one around the work.")
                        : fmt::format("A glob must match a whole name, such as {}.",
                                      fmt::join(names, ", "))));
    }
    std::map<std::string, Measurement>& run = runs.emplace_back();
    for (const auto& [name, range] : ranges) run[name] = ConcludeRange(range);
  }
  return runs;
}

Measurement WholeProgram::ConcludeRange(const RangeSamples& range) const {
  Evidence evidence = evidence_;
  evidence.origin = Origin::kRange;
  evidence.samples = range.samples;
  evidence.fullest = range.fullest;
  evidence.log = range.log;
  if (range.was_left_open) evidence.Say(MessageKind::kRangeLeftOpen);
  if (has_process_without_range_) evidence.Say(MessageKind::kWorkOutsideRanges);
  Measurement measurement = Finished(internal::Conclude(evidence, settings_.idle));
  ObservationData& seen = measurement.seen;
  AddMemory({range.memory}, seen);
  if (seen.gpu) seen.values["entry_count"] = static_cast<double>(range.entries);
  if (seen.times) seen.values["first_entry_time"] = range.first_gpu_time.count();
  return measurement;
}

Measurement WholeProgram::Finished(Measurement measurement) const {
  if (!measurement.seen.gpu) return measurement;
  measurement.Apply({});
  if (settings_.explain.value_or(false)) AddExplanation({}, measurement.log, measurement.seen);
  return measurement;
}

}  // namespace kernelgate::internal
