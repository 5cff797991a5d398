// A registration cannot be told to run briefly and then as before, so this file sets three of its
// private members. It is compiled without access control; they are alike from 1.7 to 1.9.

#include "frontends/attach/passes.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "frontends/benchmark/rates.hpp"
#include "kernelgate/detail/imports.hpp"

namespace kernelgate::internal {
namespace {

constexpr const char* kIterations = "/iterations:";

std::atomic<std::int64_t> iterations_of_latest_loop = 1;
std::atomic<bool> saw_reported_time = false;

// For a scope, a registration runs one repetition of so many iterations.
class IterationOverride {
 public:
  IterationOverride(Registration& registration, std::int64_t iterations)
      : iterations_(registration.iterations_, iterations),
        repetitions_(registration.repetitions_, 1),
        warm_up_(registration.min_warmup_time_, 0) {}

 private:
  Override<decltype(Registration::iterations_)> iterations_;
  Override<int> repetitions_;
  Override<double> warm_up_;
};

// One benchmark with one set of arguments. Under an override, its name has the iterations in the
// middle.
struct Instance {
  Registration* registration = nullptr;
  std::string name_before;
  std::string name_after;
};

struct Registry {
  std::vector<Registration*> registrations;
  std::vector<Instance> instances;  // In the order of FullNames; empty until they are needed.
};

// Benchmarks register before main, in any order.
Registry& TheRegistry() {
  static auto& registry = *new Registry;
  return registry;
}

// A name does not tell its registration, so all are listed with their number as their iterations.
std::vector<Instance> FindInstances(const std::vector<Registration*>& registrations) {
  constexpr std::int64_t kFirstMark = 987'000'000'000;
  std::deque<IterationOverride> marks;
  for (Registration* registration : registrations)
    marks.emplace_back(*registration, kFirstMark + static_cast<std::int64_t>(marks.size()));
  std::vector<Instance> instances;
  for (const std::string& name : FullNames()) {
    Instance& instance = instances.emplace_back();
    const std::size_t at = name.rfind(kIterations);
    if (at == std::string::npos) continue;
    char* rest = nullptr;
    const auto place = static_cast<std::size_t>(
        std::strtoll(&name[at + std::strlen(kIterations)], &rest, 10) - kFirstMark);
    if (place < registrations.size()) instance = {registrations[place], name.substr(0, at), rest};
  }
  return instances;
}

class LastRun final : public SilentReporter {
 public:
  void ReportRuns(const std::vector<Run>& runs) override {
    if (!runs.empty() && runs.front().run_type == Run::RT_Iteration) run = runs.front();
  }

  std::optional<Run> run;
};

std::int64_t RunBriefly(const Instance& instance, std::int64_t iterations, LoopListener& listener) {
  // The filter must not also choose another benchmark of the same name and iterations.
  std::deque<IterationOverride> others;
  for (Registration* other : TheRegistry().registrations) {
    if (other != instance.registration && other->iterations_ == iterations)
      others.emplace_back(*other, iterations + 1);
  }
  const IterationOverride overridden(*instance.registration, iterations);
  const Override no_file(::benchmark::FLAGS_benchmark_out, "");
  const Override no_warm_up(::benchmark::FLAGS_benchmark_min_warmup_time, 0);
  const Override listening(loop_listener, &listener);
  const Override watching(timer_watch, {});
  const std::string name =
      instance.name_before + kIterations + std::to_string(iterations) + instance.name_after;
  LastRun reporter;
  saw_reported_time = false;
  missed_timer_call = false;
  try {
    ::benchmark::RunSpecifiedBenchmarks(&reporter, nullptr, "^" + EscapeForFilter(name) + "$");
  } catch (...) {
    throw TypedError(CaughtFromUser("Run again to be traced, the benchmark"));
  }
  if (!reporter.run || Skip::Stopped(*reporter.run)) {
    throw Error("Run again with " + std::to_string(iterations) +
                " iterations to be traced, it stopped: " +
                (reporter.run ? Skip::Message(*reporter.run) : "it was not found") +
                ". Let it run with any number, or move it to Measure.");
  }
  if (missed_timer_call) {
    throw Error(
        "PauseTiming, ResumeTiming or SetIterationTime was called by another thread, so it is not "
        "known which work was timed. Make these calls in the loop's own thread.");
  }
  // The watch ends with the loop, and a time may be reported after it.
  const bool missed_reported_time =
      reporter.run->run_name.time_type.find("manual_time") != std::string::npos &&
      reporter.run->real_accumulated_time > 0 && reporter.run->threads == 1 && !saw_reported_time;
  if (timer_watch.changed_unseen || missed_reported_time) {
    throw Error(
        "Attaching did not take: PauseTiming, ResumeTiming or SetIterationTime was called unseen, "
        "so untimed work would count. Make these calls in the executable, not in a shared library, "
        "and use a Google Benchmark that was compiled without LTO.");
  }
  return reporter.run->iterations / reporter.run->threads;
}

// The linker redirects only the executable's calls. Which benchmark makes the others is not known.
std::optional<Failure> CheckForUnseenTiming() {
  std::string calls;
  for (const auto& [name, symbol] :
       {std::pair("PauseTiming", "_ZN9benchmark5State11PauseTimingEv"),
        std::pair("ResumeTiming", "_ZN9benchmark5State12ResumeTimingEv"),
        std::pair("SetIterationTime", "_ZN9benchmark5State16SetIterationTimeEd")}) {
    VisitImports(symbol, [&calls, function = name](const Import& caller) {
      if (!caller.library.empty())
        calls += std::string(caller.library) + " calls " + function + ". ";
    });
  }
  if (calls.empty()) return std::nullopt;
  return Invalid("Attaching did not take: " + calls +
                 "Such calls in a shared library cannot be seen, so untimed work would count. Link "
                 "that code into the executable, as a STATIC or OBJECT library.");
}

}  // namespace

void NoteRegistration(Registration* registration) {
  TheRegistry().registrations.push_back(registration);
}

void NoteLoop(std::int64_t iterations) { iterations_of_latest_loop = iterations; }

void NoteReportedTime() { saw_reported_time = true; }

void ForgetRegistrations() { TheRegistry() = {}; }
void ForgetInstances() { TheRegistry().instances.clear(); }

std::optional<CaseOutcome> MeasureOwnLoop(const Registered& registered, const Run& run) {
  Registry& registry = TheRegistry();
  if (registry.instances.empty()) registry.instances = FindInstances(registry.registrations);
  const Instance& instance = registry.instances.at(registered.place);
  if (instance.registration == nullptr) {
    return Invalid(
        "Attaching did not take: the benchmark was registered unseen. Link kernelgate::attach to "
        "the executable that holds the benchmark's code, not to a shared library, and use a Google "
        "Benchmark that was compiled without LTO.");
  }
  // Hidden repetitions come as their mean, whose iterations are their number.
  const std::int64_t own_iterations =
      run.aggregate_name.empty() ? run.iterations / run.threads : iterations_of_latest_loop.load();
  const Loop loop = {[&](std::int64_t iterations, LoopListener& listener) {
                       return RunBriefly(instance, iterations, listener);
                     },
                     std::max<std::int64_t>(1, own_iterations),
                     Seconds(run.real_accumulated_time / static_cast<double>(run.iterations)),
                     Seconds(run.cpu_accumulated_time / static_cast<double>(run.iterations)),
                     RateTimeOf(run)};
  std::optional<Measured> measured = Session::Get().MeasureLoop(registered.name, loop);
  const bool is_refusable =
      !measured || !measured->failure || measured->failure->kind == Failure::Kind::kInvalid;
  // Also where no GPU work was found: an unseen ResumeTiming hides all of it.
  if (std::optional<Failure> unseen = CheckForUnseenTiming(); unseen && is_refusable)
    return std::move(*unseen);
  if (!measured) return std::nullopt;
  if (run.threads > 1 && is_refusable) {
    return Invalid(
        "With Threads(), several loops use the GPU at once, and their iterations cannot be told "
        "apart. Leave it out with --benchmark_filter=-threads, or move it to Measure and start the "
        "threads in the body.");
  }
  return std::move(*measured);
}

}  // namespace kernelgate::internal
