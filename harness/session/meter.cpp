#include "session/meter.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <utility>

#include "measure/call_runner.hpp"
#include "measure/conclusion.hpp"
#include "measure/counter_passes.hpp"
#include "measure/faults.hpp"
#include "measure/sampler.hpp"
#include "measure/warnings.hpp"
#include "result/metrics.hpp"
#include "session/progress.hpp"

namespace kernelgate::internal {
namespace {

void Validate(const Body& body, const Options::Values& options, Sampling sampling) {
  if (!body) throw Error("The body is an empty function. Pass one that launches the work.");
  ParseLimits(options.limits);
  if (!ExpandCounters(options.counters).empty() && sampling == Sampling::kOnce) {
    throw Error(
        "Options::Counters needs further calls of the body. Use Measure in place of Trace.");
  }
  const Metric time_metric(options.time_metric);
  if (time_metric.kind() == Metric::Kind::kOwnCounter)
    throw Error(ExplainUnknownMetric(options.time_metric));
  if (time_metric.unit() != Unit::kSeconds) {
    throw Error(
        fmt::format("Options::Time was given {}, which is no time. Choose one such as "
                    "span_time.",
                    options.time_metric));
  }
  if (options.samples.value_or(1) < 1) throw Error("Options::Samples needs 1 or more.");
  for (const std::optional<Seconds>& time : {options.warm_up, options.max_time}) {
    if (time && !(std::isfinite(time->count()) && time->count() >= 0)) {
      throw Error("Options::WarmUp and MaxTime need a finite duration that is not negative.");
    }
  }
}

Plan MakePlan(const Options::Values& options, const Settings& settings) {
  Plan plan;
  plan.cache = settings.cache.value_or(options.hot_cache ? CacheMode::kHot : CacheMode::kCold);
  plan.warm_up = settings.warm_up.value_or(options.warm_up.value_or(plan.warm_up));
  plan.max_time = settings.max_time ? settings.max_time : options.max_time;
  plan.samples = settings.samples ? settings.samples : options.samples;
  plan.reset = options.reset;
  return plan;
}

std::set<std::string> WantedCounters(const Options::Values& options, const Settings& settings,
                                     const std::string& name, const GpuInfo& gpu) {
  std::set<std::string> counters = settings.counters.value_or(ExpandCounters(options.counters));
  const Gate own{ParseLimits(options.limits)};
  for (const Gate* gate : {&own, &settings.gate, &settings.unjudged})
    counters.merge(gate->CountersFor(name, gpu.name));
  return counters;
}

void WaitForEarlierWork(Device& device) {
  try {
    device.Synchronize();
  } catch (const GpuFault& fault) {
    throw GpuFault(fmt::format("{}, in work launched before this measurement", fault.what()));
  }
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
  return Invalid(cause + ", or drop --gpu_required (KERNELGATE_REQUIRED) to skip.");
}

Measurement Meter::Exclusively(const std::function<Measurement()>& measure) {
  if (open_.exchange(true)) {
    return NotMeasured(
        Invalid("Another measurement is open, in this thread or another, and their work "
                "could not be told apart. Measure one body at a time."));
  }
  const std::unique_ptr<Meter, void (*)(Meter*)> closer(this,
                                                        [](Meter* self) { self->open_ = false; });
  return Guarded(measure);
}

Measurement Meter::Take(const Body& body, const Options::Values& options, const std::string& name,
                        Sampling sampling) {
  return Exclusively([&] {
    if (whole_) whole_->Pause();
    Measurement measurement = Guarded([&] { return Run(body, options, name, sampling); });
    if (whole_) whole_->Resume(measurement);
    return measurement;
  });
}

void Meter::BeginWhole() {
  whole_obstacle_ = Exclusively([&] {
    if (const std::optional<Failure> obstacle = Obstacle()) return NotMeasured(*obstacle);
    if (!settings_.trace)
      return NotMeasured(Skip("Nothing was traced. Run without --gpu_trace=off"));
    Tracer& tracer = gpu_.tracer();
    WaitForEarlierWork(gpu_.device());
    whole_watch_.emplace(gpu_);
    whole_.emplace(gpu_.device(), tracer);
    return Measurement();
  });
}

Measurement Meter::EndWhole() {
  return Exclusively([&] {
    Measurement measurement = Guarded([&] {
      if (!whole_ || !whole_watch_) return whole_obstacle_;
      Evidence evidence = whole_->Finish();
      AddDevicesUsed(*whole_watch_, evidence);
      return Conclude(evidence, settings_.idle);
    });
    if (std::optional<GpuDetails>& details = measurement.seen.gpu)
      details->host.ran_first = !std::exchange(past_first_row_, true);
    whole_.reset();
    whole_watch_.reset();
    measurement.ChooseTime("gpu_time");
    return measurement;
  });
}

Measurement Meter::Run(const Body& body, const Options::Values& options, const std::string& name,
                       Sampling sampling) {
  Validate(body, options, sampling);
  if (const std::optional<Failure> obstacle = Obstacle()) return NotMeasured(*obstacle);
  if (!settings_.trace) return RunUntraced(body, options);

  Progress progress(name.empty() ? "a benchmark" : name);
  Plan plan = MakePlan(options, settings_);
  plan.on_progress = [&] { progress.OnCall(); };

  Tracer& tracer = gpu_.tracer();
  Device& device = gpu_.device();
  WaitForEarlierWork(device);
  const GpuInfo home = device.Prepare(plan.cache);
  const bool repeats = sampling == Sampling::kRepeated;
  NeighbourWatch watch(gpu_);
  if (repeats) watch.Look();
  if (repeats && calibrations_.count(home.name) == 0)
    calibrations_[home.name] = Calibrate(device, tracer);
  Evidence evidence = (repeats ? CollectEvidence : TraceOnce)(device, tracer, body, plan);
  evidence.gpu = home;
  // Under method 1, lines that an earlier row had pinned made later ones quicker too.
  if (evidence.pinned_share < 0.9) pinned_share_ = std::min(pinned_share_, evidence.pinned_share);
  if (plan.cache == CacheMode::kCold)
    evidence.pinned_share = std::min(evidence.pinned_share, pinned_share_);
  if (repeats) evidence.calibration = calibrations_.at(home.name);
  AddDevicesUsed(watch, evidence);

  Measurement measurement = Conclude(evidence, settings_.idle);
  const std::set<std::string> counters = WantedCounters(options, settings_, name, evidence.gpu);
  if (repeats && !counters.empty() && measurement.HasCounts()) {
    CallRunner runner(device, tracer, body, plan);
    AddHardwareCounters(counters, gpu_, runner, evidence.samples, measurement.seen);
  }
  if (repeats || plan.cache == CacheMode::kCold) device.UnpinCache();
  if (std::optional<GpuDetails>& details = measurement.seen.gpu) {
    // Rows within the first test are as early as that test.
    if (!repeats) details->host.ran_first = !past_first_row_;
    past_first_row_ = past_first_row_ || !whole_;
    for (const std::string& warning : SetUpWarnings(gpu_.versions()))
      details->warnings.push_back(warning);
  }
  measurement.limits = ParseLimits(options.limits);
  measurement.ChooseTime(options.time_metric);
  return measurement;
}

// The work may have run on other devices than the current one.
void Meter::AddDevicesUsed(NeighbourWatch& watch, Evidence& evidence) {
  std::set<std::uint16_t> ordinals;
  for (const Sample& sample : evidence.samples)
    ordinals.insert(sample.devices.begin(), sample.devices.end());
  const std::vector<GpuInfo> used =
      ordinals.empty() ? std::vector{evidence.gpu} : DevicesAt(ordinals, gpu_);
  std::map<std::string, Tenants> tenants = watch.Finish();
  for (const GpuInfo& gpu : used)
    AddNeighbours(tenants[gpu.uuid], gpu, {static_cast<unsigned>(getpid())}, evidence.conditions);
  evidence.gpu = Combined(used);
}

Measurement Meter::RunUntraced(const Body& body, const Options::Values& options) {
  Device& device = gpu_.device();
  WaitForEarlierWork(device);
  if (options.reset) CallUser(options.reset, "Reset");
  device.Synchronize();
  CallUser(body, "The body");
  device.Synchronize();
  return NotMeasured(
      Skip("The body ran once, unmeasured. To check its limits, run without --gpu_trace=off"));
}

}  // namespace kernelgate::internal
