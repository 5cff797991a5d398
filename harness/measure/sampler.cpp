#include "measure/sampler.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "measure/call_runner.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

constexpr double kRelativePrecision = 0.002;
constexpr Seconds kAbsolutePrecision = 10ns;
constexpr std::size_t kSampleFloor = 20;  // Precision is not trusted on fewer.
// The tracer's own overhead moves between levels every few hundred launches.
constexpr Seconds kTimeFloor = 15ms;

constexpr int kFewestInRound = 3;  // Holds even against the cap.
constexpr int kMostInRound = 256;

constexpr Seconds kLongestToExplain = 100ms;

// A warm-up of this length is meant to bring the GPU to its power limit.
bool IsSustained(const Plan& plan) { return plan.warm_up > 40ms; }

// The GPU rests between rounds. After a long warm-up they are long too, or a GPU at its power limit
// would recover in those rests.
Seconds RoundTime(const Plan& plan) { return std::clamp<Seconds>(plan.warm_up / 10, 4ms, 300ms); }

Seconds DefaultCap(Seconds call, Seconds round) {
  return std::clamp<Seconds>(std::max(100 * call, 4 * round), 35ms, 1s);
}

bool IsPrecise(const std::vector<Sample>& samples) {
  const std::vector<double> times = TimesOf(samples);
  return StandardError(times) <=
         std::max(kRelativePrecision * MiddleMean(times), kAbsolutePrecision.count());
}

int CallsIn(Seconds time, Seconds call, int fewest) {
  return static_cast<int>(std::clamp<double>(std::floor(time / call), fewest, kMostInRound));
}

void Append(const std::vector<double>& more, std::vector<double>& values) {
  values.insert(values.end(), more.begin(), more.end());
}

class Sampler {
 public:
  Sampler(Device& device, Tracer& tracer, const Body& body, const Plan& plan)
      : device_(device), tracer_(tracer), plan_(plan), runner_(device, tracer, body, plan) {}

  Evidence Run() {
    evidence_.cache = plan_.cache;
    runner_.set_scrutiny(Scrutiny::kWatchful);
    WarmUp();
    runner_.set_scrutiny(Scrutiny::kLean);
    start_ = Now();
    do {
      SampleRound();
      CheckRound();
    } while (!IsDone());
    Explain();
    evidence_.Observe(device_);
    return std::move(evidence_);
  }

 private:
  Seconds Now() { return tracer_.Now().steady; }
  Seconds Elapsed() { return Now() - start_; }

  Seconds Cap() const {
    return plan_.max_time.value_or(plan_.samples ? Seconds::max() : DefaultCap(call_, round_time_));
  }

  // After a change of mode the first call is slow to launch and finds cold instruction caches.
  int LeadCalls() const { return call_ < 4ms ? 1 : 0; }

  // What a round costs for each of its samples, in calls.
  double CostPerSample() const { return evidence_.bias_check == BiasCheck::kNotNeeded ? 1 : 2; }

  Batch TimedTrace(int unmeasured, int measured) {
    Batch batch = runner_.Trace(TraceMode::kConcurrent, unmeasured, measured);
    const Seconds time = batch.windows.back().begin.steady - batch.windows.front().begin.steady;
    call_ = std::max<Seconds>(time / (unmeasured + measured), 1us);
    return batch;
  }

  // The check only ever moves on to a more general one, and then starts afresh.
  void ChooseCheck(const std::vector<Sample>& samples) {
    if (IsSustained(plan_)) return;
    for (const Sample& sample : samples) {
      const bool has_kernels =
          std::any_of(sample.work.begin(), sample.work.end(),
                      [](const Work& work) { return work.key.kind == ActivityKind::kKernel; });
      if (!has_kernels) continue;
      evidence_.bias_check = std::max(
          evidence_.bias_check, sample.sequential ? BiasCheck::kSerialised : BiasCheck::kWholeCall);
    }
  }

  void WarmUp() {
    // The first call loads and compiles, so only its time on the device counts as warming up. Nor
    // does it choose the check, as it may set things up on other streams.
    Seconds warmed = Attribute(TimedTrace(0, 1)).samples.front().gpu_time;
    for (int most = 1; warmed < plan_.warm_up; most = std::min(most * 4, kMostInRound)) {
      const Seconds begin = Now();
      ChooseCheck(
          Attribute(TimedTrace(0, std::min(most, CallsIn(plan_.warm_up - warmed, call_, 1))))
              .samples);
      warmed += Now() - begin;
    }
  }

  void SampleRound() {
    const Seconds share = (Cap() - Elapsed()) / CostPerSample() - LeadCalls() * call_;
    round_size_ = CallsIn(std::min(round_time_, share), call_, kFewestInRound);
    if (plan_.samples) {
      round_size_ =
          std::min(round_size_, *plan_.samples - static_cast<int>(evidence_.samples.size()));
    }
    InBatches(round_size_, [&](int calls) { return TimedTrace(LeadCalls(), calls); });
    evidence_.sm_clocks.push_back(runner_.sm_clock());
    ChooseCheck(evidence_.samples);
    // Counts that vary may mean a refused launch, so watch every call from here on.
    const Sample& fullest = evidence_.samples[evidence_.fullest];
    if (!std::all_of(evidence_.samples.begin(), evidence_.samples.end(),
                     [&](const Sample& sample) { return sample.CountsEqual(fullest); })) {
      runner_.set_scrutiny(Scrutiny::kWatchful);
    }
  }

  // Call stacks would distort the times, so a further call takes them, if that is cheap.
  void Explain() {
    if (call_ > kLongestToExplain) return;
    runner_.set_scrutiny(Scrutiny::kExplaining);
    Attribution explained = Attribute(runner_.Trace(TraceMode::kConcurrent, 0, 1));
    if (explained.samples.front().CountsEqual(evidence_.samples[evidence_.fullest])) {
      evidence_.log = std::move(explained.log);
    }
  }

  void CheckRound() {
    const Seconds left = Cap() - Elapsed() - LeadCalls() * call_;
    const int calls = std::min(round_size_, CallsIn(left, call_, 1));
    if (evidence_.bias_check == BiasCheck::kSerialised) {
      InBatches(calls,
                [&](int n) { return runner_.Trace(TraceMode::kSerialised, LeadCalls(), n); });
    } else if (evidence_.bias_check == BiasCheck::kWholeCall) {
      const int each = std::max(1, calls / 4);
      Append(runner_.TimeWholeCalls(TraceMode::kConcurrent, 0, each), evidence_.whole_call_traced);
      Append(runner_.TimeWholeCalls(TraceMode::kOff, LeadCalls(), each),
             evidence_.whole_call_untraced);
    }
  }

  // A long call may hold a million launches, so its records are not left to pile up.
  void InBatches(int calls, const std::function<Batch(int)>& trace) {
    const int batch_size = call_ < round_time_ ? calls : 1;
    for (int taken = 0; taken < calls; taken += batch_size) evidence_.Add(trace(batch_size));
  }

  bool IsDone() {
    const std::size_t taken = evidence_.samples.size();
    if (plan_.samples && taken >= static_cast<std::size_t>(*plan_.samples)) return true;
    const Seconds elapsed = Elapsed();
    const Seconds smallest_round = (kFewestInRound + LeadCalls()) * CostPerSample() * call_;
    if (elapsed + smallest_round > Cap()) return true;
    if (plan_.samples || taken < kSampleFloor || elapsed < kTimeFloor) return false;
    return IsPrecise(evidence_.samples) &&
           (evidence_.bias_check != BiasCheck::kSerialised || IsPrecise(evidence_.serialised));
  }

  Device& device_;
  Tracer& tracer_;
  const Plan& plan_;
  const Seconds round_time_ = RoundTime(plan_);
  CallRunner runner_;
  Evidence evidence_;
  Seconds start_{};
  Seconds call_{};  // The wall time of one call, with its Reset and flush.
  int round_size_ = 0;
};

}  // namespace

Calibration Calibrate(Device& device, Tracer& tracer) {
  Plan plan;
  plan.cache = CacheMode::kHot;
  CallRunner empty_kernel(
      device, tracer, [&] { device.LaunchEmpty(); }, plan);
  const auto time_in = [&](TraceMode mode, int calls) {
    return Seconds(MiddleMean(TimesOf(Attribute(empty_kernel.Trace(mode, 1, calls)).samples)));
  };
  Calibration calibration;
  calibration.serialised_overhead =
      time_in(TraceMode::kSerialised, 256) - time_in(TraceMode::kConcurrent, 1024);
  CallRunner nothing(
      device, tracer, [] {}, plan);
  calibration.whole_call_overhead =
      Seconds(MiddleMean(nothing.TimeWholeCalls(TraceMode::kOff, 1, 16)));
  return calibration;
}

Evidence TraceOnce(Device& device, Tracer& tracer, const Body& body, const Plan& plan) {
  CallRunner runner(device, tracer, body, plan);
  runner.set_scrutiny(Scrutiny::kExplaining);
  Evidence evidence;
  evidence.cache = plan.cache;
  evidence.sampling = Sampling::kOnce;
  evidence.Add(runner.Trace(TraceMode::kConcurrent, 0, 1));
  evidence.sm_clocks.push_back(runner.sm_clock());
  evidence.Observe(device);
  return evidence;
}

Evidence CollectEvidence(Device& device, Tracer& tracer, const Body& body, const Plan& plan) {
  if (!IsSustained(plan)) return Sampler(device, tracer, body, plan).Run();

  // At the power limit the clock swings by more than most bias, so that is checked beforehand.
  Plan brief = plan;
  brief.warm_up = Plan().warm_up;
  brief.samples.reset();
  Evidence check = Sampler(device, tracer, body, brief).Run();
  Evidence evidence = Sampler(device, tracer, body, plan).Run();
  evidence.bias_check = check.bias_check;
  evidence.checked = std::move(check.samples);
  evidence.serialised = std::move(check.serialised);
  evidence.whole_call_traced = std::move(check.whole_call_traced);
  evidence.whole_call_untraced = std::move(check.whole_call_untraced);
  return evidence;
}

}  // namespace kernelgate::internal
