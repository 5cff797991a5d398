#include "session/meter.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "counters/counter_passes.hpp"
#include "counters/explanation.hpp"
#include "gpu/memory_sources.hpp"
#include "gpu/nvtx.hpp"
#include "measure/attached_loop.hpp"
#include "measure/calibration.hpp"
#include "measure/call_runner.hpp"
#include "measure/conclusion.hpp"
#include "measure/faults.hpp"
#include "measure/memory_metrics.hpp"
#include "session/planning.hpp"
#include "session/progress.hpp"

namespace kernelgate::internal {
namespace {

void WaitForEarlierWork(Device& device) {
  try {
    device.Synchronize();
  } catch (const GpuFault& fault) {
    throw GpuFault(fmt::format("{}, in work launched before this measurement", fault.what()));
  }
}

// A loop that only waits or allocates keeps its framework's time, and gains those counts.
Measurement OfLoopOnHost(const Evidence& evidence, const Loop& loop) {
  const Sample& most = evidence.samples.front();
  if (most.waits + most.allocations == 0) return {};
  Measurement measurement;
  ObservationData& seen = measurement.seen;
  seen.timer = Timer::kBenchmark;
  seen.times = {loop.time, loop.cpu_time};
  seen.values["suite_time"] = loop.time.count();
  for (const char* count : {"sync_count", "alloc_count", "alloc_bytes"})
    seen.values[count] = Metric(count).definition().of_call(most);
  return measurement;
}

void HoldRatesToGpuTime(Seconds rate_time, bool are_trusted, Measurement& measurement) {
  ObservationData& seen = measurement.seen;
  if (!seen.times || !seen.gpu) return;
  const double share = std::min(1.0, rate_time / seen.times->real);
  if (!are_trusted) measurement.rate_share = share;
  if (share > 0.98) return;
  seen.gpu->messages.push_back(
      Say(are_trusted ? MessageKind::kRatesOfPart : MessageKind::kRatesOverGpuTime, seen.origin(),
          {Format(rate_time)}));
}

Measurement Guarded(const std::function<Measurement()>& measure) {
  try {
    return measure();
  } catch (const GpuFault& fault) {
    return NotMeasured({Failure::Kind::kFault, ExplainFault(fault.what(), "--gpu_trace=off")});
  } catch (const std::exception&) {
    return NotMeasured(CaughtFailure());
  }
}

}  // namespace

std::optional<Failure> Meter::Obstacle() {
  try {
    if (const std::optional<std::string> cause = gpu_.WhyAbsent()) {
      return Skip(fmt::format("There is no GPU: {}. Run on a machine with one", *cause));
    }
    if (settings_.device && !device_selected_) {
      gpu_.SelectDevice(*settings_.device);
      device_selected_ = true;
    }
    return std::nullopt;
  } catch (const Error&) {
    return CaughtFailure();
  }
}

Failure Meter::Skip(const std::string& cause) const {
  if (!settings_.required) return {Failure::Kind::kNotTraced, cause + "."};
  return Invalid(cause + ", or drop --required, --gpu_required or KERNELGATE_REQUIRED to skip.");
}

Measurement Meter::Exclusively(const std::function<Measurement()>& measure) {
  if (open_.exchange(true)) {
    return NotMeasured(
        Invalid("Another measurement is open, in this thread or another, and their work "
                "could not be told apart. Measure one body at a time."));
  }
  const std::unique_ptr<Meter, void (*)(Meter*)> closer(this, [](Meter* self) {
    self->GiveUpIdleTracer();
    self->open_ = false;
  });
  Measurement measurement = Guarded(measure);
  if (const std::optional<std::string> tool = OtherNvtxTool(); tool && measurement.seen.gpu)
    measurement.seen.absent["range_time"] = *tool;
  return measurement;
}

void Meter::ShareTracer() {
  shares_tracer_ = true;
  GiveUpIdleTracer();
}

bool Meter::HoldsTracer() const {
  return (open_ && settings_.trace) || TracesWhole() || ProcessLedger().is_watching();
}

bool Meter::TracesWhole() const {
  return std::any_of(wholes_.begin(), wholes_.end(),
                     [](const Whole& whole) { return whole.trace.has_value(); });
}

void Meter::GiveUpIdleTracer() {
  if (TracesWhole() || ProcessLedger().is_watching()) return;
  // The callbacks for memory outlast a measurement's last call.
  if (std::exchange(follows_memory_, false)) {
    Guarded([&] {
      gpu_.tracer().SetMode(TraceMode::kOff);
      return Measurement();
    });
  }
  if (shares_tracer_) gpu_.Detach();
}

WholeTrace* Meter::Enclosing() {
  for (auto whole = wholes_.rbegin(); whole != wholes_.rend(); ++whole) {
    if (whole->is_aside) break;
    if (std::optional<WholeTrace>& trace = whole->trace) return &*trace;
  }
  return nullptr;
}

Measurement Meter::Take(const Body& body, const Options::Values& options, const std::string& name,
                        Origin origin) {
  return Exclusively([&] {
    WholeTrace* const around = Enclosing();
    if (around != nullptr) around->Pause();
    Measurement measurement = Guarded([&] { return Run(body, options, name, origin); });
    if (around != nullptr) around->Resume(measurement);
    return measurement;
  });
}

Measurement Meter::TakeWithoutRow(const Body& body, const Options::Values& options) {
  const int aside = BeginAside();
  Measurement measurement =
      Exclusively([&] { return Run(body, options, options.name, Origin::kMeasure, Row::kNone); });
  EndWhole(aside);
  return measurement;
}

Measurement Meter::TakeLoop(const Loop& loop, const std::string& name) {
  return Exclusively([&] { return RunLoop(loop, name); });
}

int Meter::BeginWhole(const Options::Values& options, MemoryWatch::Of of) {
  WholeTrace* const around = Enclosing();
  Whole& whole = wholes_.emplace_back();
  whole.number = ++wholes_begun_;
  whole.options = options;
  whole.obstacle = Exclusively([&] {
    if (around != nullptr) around->Pause();
    Measurement obstacle = Guarded([&] { return Open(whole, of); });
    if (around != nullptr && !whole.trace) around->Resume(obstacle);
    return obstacle;
  });
  return whole.number;
}

int Meter::BeginAside() {
  // Within a measurement, the trace around is already paused.
  WholeTrace* const around = Enclosing();
  Whole& whole = wholes_.emplace_back();
  whole.number = ++wholes_begun_;
  Exclusively([&] {
    whole.is_aside = true;
    if (around != nullptr) around->Pause();
    return Measurement();
  });
  return whole.number;
}

int Meter::BeginFirstCall(bool of_rival, const Options::Values& options) {
  const int number = BeginAside();
  if (!settings_.trace) return number;
  std::shared_ptr<MemoryWatch>& memory = wholes_.back().memory;
  memory = WatchMemory(MemoryWatch::Of::kCalls);
  wholes_.back().is_of_rival = of_rival;
  // A failure to listen comes up again in the measurement.
  Guarded([&] {
    const bool is_explained = !of_rival && settings_.explain.value_or(options.explain);
    gpu_.tracer().SetMode(is_explained ? TraceMode::kConcurrent : TraceMode::kOff,
                          CallbackLevel::kNone);
    return Measurement();
  });
  memory->Enter(true);
  return number;
}

void Meter::DropFirstCalls() {
  first_calls_ = {};
  if (!open_) GiveUpIdleTracer();
}

std::shared_ptr<MemoryWatch> Meter::WatchMemory(MemoryWatch::Of of) {
  follows_memory_ = true;
  return std::make_shared<MemoryWatch>(of);
}

Measurement Meter::Open(Whole& whole, MemoryWatch::Of of) {
  Validate([] {}, whole.options, Origin::kTrace);
  if (const std::optional<Failure> obstacle = Obstacle()) return NotMeasured(*obstacle);
  if (!settings_.trace) return NotMeasured(Skip("Nothing was traced. Run without --gpu_trace=off"));
  Tracer& tracer = gpu_.tracer();
  WaitForEarlierWork(gpu_.device());
  whole.watch.emplace(gpu_);
  whole.memory = WatchMemory(of);
  whole.trace.emplace(gpu_.device(), tracer);
  whole.memory->Enter(true);
  return {};
}

Measurement Meter::EndWhole(int number) {
  const auto whole = std::find_if(wholes_.begin(), wholes_.end(),
                                  [&](const Whole& one) { return one.number == number; });
  if (whole == wholes_.end()) return NotMeasured(Invalid("No trace was begun for it."));
  if (!whole->trace && !whole->is_aside) {
    Measurement obstacle = std::move(whole->obstacle);
    wholes_.erase(whole);
    return obstacle;
  }
  return Exclusively([&] {
    if (std::any_of(std::next(whole), wholes_.end(),
                    [](const Whole& inner) { return inner.trace || inner.is_aside; })) {
      for (Whole& one : wholes_) {
        one.trace.reset();
        one.obstacle = NotMeasured(
            Invalid("A trace ended before one that had begun within it, so their work cannot be "
                    "told apart. End traces in the reverse order of their beginning."));
      }
    }
    Measurement measurement = Guarded([&] { return Close(*whole); });
    const bool was_aside = whole->is_aside;
    wholes_.erase(whole);
    WholeTrace* const around = Enclosing();
    if (around != nullptr && was_aside) gpu_.AwaitStartedWork();
    if (around != nullptr) around->Resume(measurement);
    past_first_row_ = past_first_row_ || (around == nullptr && measurement.seen.gpu);
    return measurement;
  });
}

Measurement Meter::Close(Whole& whole) {
  if (whole.is_aside && whole.memory) {
    whole.memory->Leave();
    whole.memory->EndCall();
    first_calls_.at(whole.is_of_rival ? 1 : 0) = whole.memory;
    gpu_.tracer().SetMode(TraceMode::kOff);
  }
  if (!whole.trace || !whole.watch) return whole.obstacle;
  Evidence evidence = whole.trace->Finish();
  Complete(whole.watch->Finish(), evidence);
  Measurement measurement = Conclude(evidence, settings_.idle);
  if (std::optional<GpuDetails>& details = measurement.seen.gpu)
    details->host.ran_first = !past_first_row_;
  AddMemory({whole.memory->Finish()}, measurement.seen);
  measurement.Apply(whole.options);
  if (settings_.explain.value_or(whole.options.explain))
    AddExplanation({}, measurement.log, measurement.seen);
  return measurement;
}

Measurement Meter::Run(const Body& body, const Options::Values& options, const std::string& name,
                       Origin origin, Row row) {
  Validate(body, options, origin);
  if (const std::optional<Failure> obstacle = Obstacle()) return NotMeasured(*obstacle);
  if (!settings_.trace) return RunUntraced(body, options);

  Progress progress(name.empty() ? "a benchmark" : name);
  Plan plan = MakePlan(options, settings_);
  plan.needs_only_gpu_time = row == Row::kNone;
  plan.is_explained = row == Row::kOwn && settings_.explain.value_or(options.explain);
  plan.on_progress = [&] { progress.OnCall(); };

  if (row == Row::kOwn) AdaptToGate(options, settings_, name, gpu_.Devices(), plan);

  std::array<std::shared_ptr<MemoryWatch>, 2> memory;
  if (row == Row::kOwn) {
    memory = std::exchange(first_calls_, {});
    if (!memory[0]) memory[0] = WatchMemory(MemoryWatch::Of::kCalls);
    if (!memory[1] && plan.rival) memory[1] = WatchMemory(MemoryWatch::Of::kCalls);
    plan.memory = memory[0].get();
    plan.rivals_memory = memory[1].get();
  }

  const VersusEvidence both = Gather(body, plan, origin);
  const Evidence& evidence = both.own;
  if (row == Row::kNone && !DidWork(evidence.samples)) {
    // An autotuner also times empty inputs, and no limit could pass by that.
    Measurement idle;
    idle.seen.values["gpu_time"] = 0;
    return idle;
  }
  Measurement measurement = Conclude(evidence, settings_.idle);

  const bool repeats = origin == Origin::kMeasure;
  const CounterRequest wanted =
      row == Row::kNone ? CounterRequest()
                        : CounterRequest{WantedCounters(options, settings_, name, evidence.gpu),
                                         settings_.explain.value_or(options.explain)};
  CountsByKernel counts;
  if (repeats && measurement.HasCounts() && (wanted.explain || !wanted.counters.empty())) {
    CallRunner runner(gpu_.device(), gpu_.tracer(), body, plan);
    counts = AddHardwareCounters(wanted, gpu_, runner, evidence, measurement.seen);
    runner.CheckOutput(AfterCall::kLast);
  }
  if (repeats || plan.cache == CacheMode::kCold) {
    gpu_.device().UnpinCache();
    gpu_.device().Synchronize();
  }
  if (std::optional<GpuDetails>& details = measurement.seen.gpu) {
    // Rows within the first test are as early as that test.
    if (!repeats) details->host.ran_first = !past_first_row_;
    past_first_row_ = past_first_row_ || Enclosing() == nullptr;
  }
  measurement.Apply(options);
  if (memory[0]) ConcludeMemory(memory[0]->Finish(), name, measurement);
  if (plan.rival && both.rival) {
    Measurement rival = Conclude(*both.rival, settings_.idle);
    if (memory[1]) AddMemory({memory[1]->Finish()}, rival.seen);
    measurement.HoldAgainst(plan.rival->name, std::move(rival), options);
  }
  if (wanted.explain) AddExplanation(counts, measurement.log, measurement.seen);
  if (std::optional<GpuDetails>& details = measurement.seen.gpu;
      details && details->LacksLineInfo() && !std::exchange(told_of_line_info_, true))
    details->messages.push_back(Say(MessageKind::kNoLineInfo, origin));
  return measurement;
}

// Work that keeps leaking fails, unless a limit says how much it may.
void Meter::ConcludeMemory(const MemoryUse& use, const std::string& name,
                           Measurement& measurement) const {
  AddMemory({use}, measurement.seen);
  if (!use.keeps_leaking || !measurement.HasCounts()) return;
  ObservationData named = measurement.seen;
  named.name = name;
  std::vector<const Limit*> limits = settings_.gate.LimitsFor(named);
  for (const Limit& own : measurement.limits) limits.push_back(&own);
  if (std::none_of(limits.begin(), limits.end(),
                   [](const Limit* limit) { return limit->metric.text() == "leaked_bytes"; }))
    measurement.limits.push_back(ParseLimit("leaked_bytes == 0"));
}

Measurement Meter::RunLoop(const Loop& loop, const std::string& name) {
  if (const std::optional<Failure> obstacle = Obstacle()) return NotMeasured(*obstacle);
  if (!settings_.trace) return NotMeasured(Skip("Nothing was traced. Run without --gpu_trace=off"));
  Tracer& tracer = gpu_.tracer();
  gpu_.device().Synchronize();  // A fault is that of the framework's own run.
  NeighbourWatch watch(gpu_);
  watch.Look();
  const std::shared_ptr<MemoryWatch> memory = WatchMemory(MemoryWatch::Of::kLoops);
  Plan plan = MakePlan({}, settings_);
  plan.memory = memory.get();
  LoopEvidence found = SampleLoop(gpu_.device(), tracer, loop, plan);
  Evidence& evidence = found.evidence;
  if (!DidWork(evidence.samples)) return OfLoopOnHost(evidence, loop);
  Complete(watch.Finish(), evidence);

  Measurement measurement = Conclude(evidence, settings_.idle);
  ObservationData& seen = measurement.seen;
  if (!seen.gpu) return measurement;
  for (const std::string& counter : WantedCounters({}, settings_, name, evidence.gpu)) {
    seen.absent[counter] =
        "A loop cannot be stopped between its iterations to read counters. Move this benchmark to "
        "Measure.";
    seen.gpu->messages.push_back(
        Say(MessageKind::kNoCounter, evidence.origin, {counter, seen.absent[counter]}));
  }
  measurement.Apply({});
  ConcludeMemory(memory->Finish(), name, measurement);
  if (seen.times) seen.values["suite_time"] = loop.time.count();
  if (loop.rate_time) HoldRatesToGpuTime(*loop.rate_time, found.reports_awaited_time, measurement);
  if (settings_.explain.value_or(false)) AddExplanation({}, measurement.log, seen);
  return measurement;
}

const Calibration& Meter::CalibrationOf(const GpuInfo& current) {
  Calibration& known = calibrations_[{current.name, gpu_.device().TimesWholeCallsOnHost()}];
  // Whatever kept an earlier one from timing its launches may have passed.
  if (!known.launch_timer_overhead) known = Calibrate(gpu_.device(), gpu_.tracer());
  return known;
}

VersusEvidence Meter::Gather(const Body& body, const Plan& plan, Origin origin) {
  Tracer& tracer = gpu_.tracer();
  Device& device = gpu_.device();
  WaitForEarlierWork(device);
  try {
    if (plan.is_explained && origin == Origin::kMeasure)
      CallRunner(device, tracer, body, plan).IntroduceKernels(gpu_.counters());
  } catch (const NoCounters&) {  // NOLINT(bugprone-empty-catch): reading them reports it.
  }
  const GpuInfo home = device.Prepare(CacheMode::kHot);
  NeighbourWatch watch(gpu_);
  if (origin == Origin::kMeasure) watch.Look();
  VersusEvidence both = origin == Origin::kMeasure
                            ? SampleBody(device, tracer, body, plan)
                            : VersusEvidence{TraceOnce(device, tracer, body, plan)};

  const std::map<std::string, GpuProcesses> holders = watch.Finish();
  both.own.gpu = home;
  Complete(holders, both.own);
  if (both.rival) Complete(holders, *both.rival);
  return both;
}

void Meter::Complete(std::map<std::string, GpuProcesses> holders, Evidence& evidence) {
  evidence.versions = gpu_.versions();
  if (IsSampled(evidence.origin)) evidence.calibration = CalibrationOf(evidence.gpu);
  // The work may have run on other devices than the current one.
  std::set<std::uint16_t> ordinals;
  for (const Sample& sample : evidence.samples)
    ordinals.insert(sample.devices.begin(), sample.devices.end());
  const std::vector<GpuInfo> used =
      ordinals.empty() ? std::vector{evidence.gpu} : DevicesAt(ordinals, gpu_);
  std::vector<unsigned> own = companions_;
  own.push_back(static_cast<unsigned>(getpid()));
  for (const GpuInfo& gpu : used) AddNeighbours(holders[gpu.uuid], gpu, own, evidence.conditions);
  evidence.gpu = Combined(used);
}

Measurement Meter::RunUntraced(const Body& body, const Options::Values& options) {
  Device& device = gpu_.device();
  WaitForEarlierWork(device);
  if (options.reset) CallUser(options.reset, "Reset");
  device.Synchronize();
  CallUser(body, "The body");
  device.Synchronize();
  RequireRightOutput(options.output_checks, AfterCall::kFirst);
  return NotMeasured(
      Skip("The body ran once, unmeasured. To check its limits, run without --gpu_trace=off"));
}

}  // namespace kernelgate::internal
