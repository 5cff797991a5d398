#include "command/whole_program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "command/program.hpp"
#include "measure/conclusion.hpp"
#include "session/meter.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kLoaderFailed = 127;

std::optional<std::string> WhyUntrusted(const Ending& ending,
                                        const std::vector<Profile>& profiles) {
  std::vector<std::string> sentences;
  for (const Profile& profile : profiles) {
    if (sentences.empty() && !profile.problem.empty()) sentences.push_back(profile.problem);
  }
  if (!ending.succeeded()) sentences.push_back(ending.Describe());
  // That the program was refused CUPTI cannot be seen from here.
  if (ending.kind == Ending::Kind::kExited && ending.code != 0 && !profiles.empty() &&
      sentences.size() == 1) {
    sentences.emplace_back(
        "If it complains of CUPTI, turn its own profiling off: a process can have only one "
        "client.");
  }
  if (std::any_of(profiles.begin(), profiles.end(), [](const Profile& p) { return !p.complete; })) {
    sentences.emplace_back(
        ending.kind != Ending::Kind::kExited
            ? "The profile is incomplete."
            : "The profile is incomplete: a process that used CUDA ended by _exit, exec or a "
              "signal. Let it return from main or call exit.");
  }
  if (sentences.empty()) return std::nullopt;
  return fmt::to_string(fmt::join(sentences, " "));
}

}  // namespace

WholeProgram::WholeProgram(std::filesystem::path file, Gpu& gpu, const Settings& settings)
    : file_(std::move(file)), gpu_(gpu), settings_(settings) {
  evidence_.single_call = true;
  evidence_.cache = CacheMode::kHot;
  evidence_.sm_clocks = {0};
}

bool WholeProgram::AddRun(const Ending& ending, const std::vector<Profile>& profiles) {
  AddWork(ending, profiles);
  left_running_ = std::max(left_running_, ending.left_running);
  if (!failure_) failure_ = FindFailure(ending, profiles);
  return !failure_;
}

void WholeProgram::AddWork(const Ending& ending, const std::vector<Profile>& profiles) {
  Sample& run = evidence_.samples.emplace_back();
  Nanoseconds first = Nanoseconds::max();
  Nanoseconds last{};
  std::map<std::string, GpuInfo> gpus;
  for (const Profile& profile : profiles) {
    run.Append(profile.total);
    if (evidence_.samples.size() == 1)
      timeline_.insert(timeline_.end(), profile.timeline.begin(), profile.timeline.end());
    for (const GpuInfo& gpu : profile.gpus) gpus[gpu.uuid] = gpu;
    if (profile.last_end == Nanoseconds()) continue;
    first = std::min(first, profile.first_start);
    last = std::max(last, profile.last_end);
  }
  StartAtZero(timeline_);
  run.span_time = last > first ? last - first : Nanoseconds();
  // Processes take turns on a GPU, and each one's kernels then seem to run through the others'.
  run.gpu_time = std::min(run.gpu_time, run.span_time);
  run.host_time = ending.wall;

  std::set<std::string> models;
  for (const auto& [uuid, gpu] : gpus) {
    evidence_.gpu = gpu;
    models.insert(gpu.name);
    const Conditions conditions = gpu_.ObserveFromOutside(uuid);
    if (evidence_.conditions.other_processes.empty()) evidence_.conditions = conditions;
  }
  if (!models.empty()) evidence_.gpu.name = fmt::to_string(fmt::join(models, " + "));
}

std::optional<Measurement> WholeProgram::FindFailure(const Ending& ending,
                                                     const std::vector<Profile>& profiles) {
  const auto invalid = [](std::string reason) {
    return NotMeasured(Outcome::kInvalid, std::move(reason));
  };
  const bool did_work = !evidence_.samples.back().work.empty();
  const bool we_ended_it = !ending.stall.empty();
  std::optional<std::string> loader;
  if (ending.kind == Ending::Kind::kExited &&
      (ending.code == kLoaderFailed || (ending.code == 1 && profiles.empty()))) {
    loader = FindLoaderProblem(file_);
  }
  // Without a GPU the driver's own library is missing too, and most programs fail.
  const bool lacks_other_library = loader && loader->find(": libcuda.so.1.") == std::string::npos;
  if (!did_work && !we_ended_it && !lacks_other_library) {
    // Only now, as starting CUDA here would delay every run.
    if (std::optional<Measurement> obstacle = Meter(gpu_, settings_).Obstacle()) {
      if (!ending.succeeded()) obstacle->reason += " " + ending.Describe();
      return obstacle;
    }
  }
  if (loader) return invalid(*loader);
  if (const std::optional<std::string> reason = WhyUntrusted(ending, profiles))
    return invalid(*reason);
  if (profiles.empty()) {
    return invalid(
        "The program never started CUDA. Check that these arguments lead to its GPU code, and that "
        "no wrapper such as sudo, env -i or docker drops CUDA_INJECTION64_PATH.");
  }
  if (did_work) return std::nullopt;
  return invalid(
      "The program started CUDA, but ran no kernel, copy or memset. Check that these arguments "
      "give it work, and that it does not fall back to the CPU.");
}

Measurement WholeProgram::Conclude() const {
  if (!failure_) {
    Measurement measurement = internal::Conclude(evidence_, settings_.idle);
    measurement.summary.of_program = true;
    measurement.summary.timeline = timeline_;
    if (left_running_ > 0) {
      measurement.summary.warnings.push_back(fmt::format(
          "The program left processes running ({}). Any GPU work that they start is missed; have "
          "it wait for them.",
          left_running_));
    }
    return measurement;
  }
  Measurement measurement = *failure_;
  measurement.summary.device = evidence_.gpu;
  measurement.summary.of_program = true;
  measurement.summary.timeline = timeline_;
  measurement.summary.breakdown = Breakdown({evidence_.samples.back()});
  measurement.summary.partial = !measurement.summary.breakdown.empty();
  return measurement;
}

}  // namespace kernelgate::internal
